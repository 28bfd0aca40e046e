// A strategy on a recorded space. It sees only the rows that it has paid to evaluate.
#pragma once

#include "dsl/gene.hpp"

namespace warpsmith {

struct ReplayOptions {
  fs::path space;
  std::vector<fs::path> priors;
  std::string strategy = "auto";
  std::size_t budget = 100;
  std::size_t seeds = 1;
  std::uint64_t first_seed = 0;
  std::size_t jobs = 1;
};

struct ReplayRun {
  std::uint64_t seed = 0;
  std::vector<Genes> evaluated;
  /// After each evaluation: the optimum's time over the best found.
  std::vector<double> fraction;
};

struct ReplayReport {
  std::string strategy;
  std::size_t rows = 0;
  std::vector<ReplayRun> runs;
};
ReplayReport replay(const ReplayOptions& options);

}  // namespace warpsmith
