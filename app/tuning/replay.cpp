#include "app/tuning/replay.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/tuning/threads.hpp"
#include "base/text.hpp"
#include "corpus/recording.hpp"
#include "search/search.hpp"

namespace warpsmith {
namespace {

Performance performance_of(const RecordedRow& row) {
  return row.status == Status::ok ? Performance{row.time_us, row.error} : Performance{};
}

std::shared_ptr<const Prior> read_prior(const fs::path& path, const Space& space) {
  const Recording recording = read_recording(path);
  // Tuners differ in how they spell the same parameter.
  const auto names = names_of(space.genes());
  std::map<std::string, std::string> spelling;
  for (const auto& column : recording.columns) {
    if (const auto index = find_name(names, column)) spelling[column] = names[*index];
  }
  if (spelling.empty())
    fail({}, fmt::format("the prior {} has no parameter in common with the space", path.string()));
  std::vector<std::pair<Genes, double>> times;
  for (const auto& row : recording.rows) {
    Genes& genes = times.emplace_back(Genes{}, performance_of(row).time).first;
    for (const auto& [column, value] : row.genes) {
      if (spelling.contains(column)) genes[spelling.at(column)] = value;
    }
  }
  return std::make_shared<const Prior>(space, times);
}

}  // namespace

ReplayReport replay(const ReplayOptions& options) {
  const Word name{options.strategy, {}};
  const StrategyKind& strategy = strategy_named(name);
  const Recording recording = read_recording(options.space);
  std::vector<Point> points;
  const std::vector<Space> spaces{recording.space(points)};
  Priors priors;
  for (const auto& path : options.priors) priors.push_back(read_prior(path, spaces.front()));

  std::unordered_map<Point, const RecordedRow*, PointHash> rows;
  double optimum = Performance{}.time;
  for (std::size_t i = 0; i < points.size(); ++i) {
    rows[points[i]] = &recording.rows[i];
    optimum = std::min(optimum, performance_of(recording.rows[i]).time);
  }

  ReplayReport report{strategy.name, recording.rows.size(), std::vector<ReplayRun>(options.seeds)};
  for_each_index(options.seeds, options.jobs, [&](std::size_t i) {
    ReplayRun& run = report.runs[i];
    run.seed = options.first_seed + i;
    Search search(spaces, strategy, {.seed = run.seed, .priors = {priors}});
    double fraction = 0;
    while (run.evaluated.size() < options.budget) {
      const auto variant = search.propose();
      if (!variant) break;
      const RecordedRow& row = *rows.at(variant->point);
      search.observe(*variant, performance_of(row));
      if (row.status == Status::ok) fraction = std::max(fraction, optimum / row.time_us);
      run.evaluated.push_back(row.genes);
      run.fraction.push_back(fraction);
    }
  });
  return report;
}

}  // namespace warpsmith
