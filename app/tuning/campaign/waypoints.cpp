#include "app/tuning/campaign/waypoints.hpp"

#include <bit>

#include "app/tuning/threads.hpp"
#include "base/clock.hpp"
#include "base/statistics.hpp"

namespace warpsmith {
namespace {

// The first, where tiles that suit `below` begin to spill over. Then sixteen to each doubling, but no closer
// together than the smallest tiles are long.
std::vector<Shape> shapes_between(const Entry& entry, const std::string& dim, std::int64_t below) {
  const auto next = [](std::int64_t value) {
    const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)));
    const std::int64_t step = std::max<std::int64_t>(16, power / 16);
    return (value / step + 1) * step;
  };
  std::vector<Shape> shapes;
  Shape shape = entry.shape;
  for (std::int64_t& value = shape[dim] = below + 1; value < entry.shape.at(dim); value = next(value)) {
    if (entry.op.admits(shape)) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace

std::vector<Casualty> time_waypoints(Campaign& campaign, const std::string& dim, std::int64_t below,
                                     const std::vector<Variant>& variants, std::size_t compilers) {
  const Entry& entry = campaign.entry();
  const auto shapes = shapes_between(entry, dim, below);
  if (shapes.empty() || variants.size() < 2) return {};
  std::vector<Built> built(variants.size());
  for_each_index(variants.size(), compilers, [&](std::size_t i) { built[i] = campaign.build(variants[i]); });

  std::vector<Casualty> casualties;
  // No budget pays for this, so slow kernels get fewer waypoints.
  constexpr double enough_seconds = 2;
  const auto start = Clock::now();
  for (const Shape& shape : shapes) {
    if (campaign.evaluator().setting().measured() && seconds_since(start) > enough_seconds) break;
    std::vector<Finalist> finalists;
    std::vector<Candidate> candidates;
    for (std::size_t i = 0; i < variants.size(); ++i) {
      if (!built[i].outcome.ok() || obstacle_to(built[i].candidate.plan, entry.op.signature(), shape,
                                                campaign.evaluator().setting().target))
        continue;
      finalists.push_back(campaign.ledger().finalist(variants[i]));
      candidates.push_back(built[i].candidate);
    }
    if (finalists.size() < 2) continue;
    const auto standings = campaign.evaluator().contest_at(shape, finalists, std::move(candidates));
    if (!standings) throw MachineError("a variant crashed at " + describe(shape));
    Waypoint waypoint{shape, {}};
    for (std::size_t i = 0; i < standings->entrants.size(); ++i) {
      const Entrant& entrant = standings->entrants[i];
      if (!entrant.failure.empty()) {
        casualties.push_back({finalists[i], entrant.failure});
      } else if (!entrant.samples_us.empty()) {
        waypoint.times_us[Waypoint::key(finalists[i].kernel->hash(), finalists[i].genes)] =
            median(entrant.samples_us);
      }
    }
    if (!waypoint.times_us.empty()) campaign.add_waypoint(std::move(waypoint));
  }
  return casualties;
}

}  // namespace warpsmith
