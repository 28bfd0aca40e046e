#include "app/tuning/llm/archive.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "dsl/cuda/host_code.hpp"

namespace warpsmith {

Structure structure_of(const Template& kernel) {
  Structure structure{.several_launches = kernel.launches.size() > 1,
                      .stages = std::ranges::count(kernel.genes, GeneKind::stages, &Gene::kind) > 0,
                      .tma = !kernel.maps.empty(),
                      .scratch = !kernel.scratch.empty()};
  for (const auto& launch : kernel.launches) {
    structure.shared_memory = structure.shared_memory || !launch.shared.empty();
    structure.clusters = structure.clusters || !launch.cluster.empty();
  }
  for (const auto& include : kernel.includes) structure.helpers.insert(include.name.text);
  if (kernel.plain) {
    const std::string source = kernel.plain->source.text();
    structure.shared_memory = mentions(source, "__shared__");
    for (auto& header : included_headers(source)) {
      if (!is_standard_header(header)) structure.helpers.insert(std::move(header));
    }
  }
  return structure;
}

std::vector<Elite> archive_of(const std::vector<TimedVariant>& variants,
                              const std::vector<Structure>& structures, double max_error) {
  constexpr double least_promise_on_front = 0.3;
  std::vector<Performance> points;
  points.reserve(variants.size());
  for (const auto& variant : variants) points.push_back(variant.performance);
  const auto front = pareto_front(points, max_error);
  std::vector<std::size_t> order(variants.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return rank_of(points[i], max_error); });

  std::vector<Elite> elites;
  std::set<std::size_t> kept;
  std::vector<Structure> kinds;
  for (const std::size_t i : order) {
    const std::size_t kernel = variants[i].kernel;
    if (!points[i].ok() || kept.contains(kernel)) continue;
    const bool on_front = std::ranges::count(front, i) > 0;
    if (!on_front && std::ranges::count(kinds, structures[kernel]) > 0) continue;
    kept.insert(kernel);
    kinds.push_back(structures[kernel]);
    // One that is faster than the leader is over the limit on the error.
    const double speed = points[order.front()].time / points[i].time;
    elites.push_back({i, std::max(speed > 1 ? 0 : speed * speed, on_front ? least_promise_on_front : 0)});
  }
  return elites;
}

}  // namespace warpsmith
