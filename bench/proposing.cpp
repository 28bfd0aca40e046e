// warpsmith-proposing: how quickly a search starts in a huge, sparse space, and proposes when much is known.
// The times that it learns from are a made-up function, since only the search's own speed is measured.
#include <fmt/format.h>
#include <sys/resource.h>

#include <cmath>

#include "base/process.hpp"
#include "dsl/parse.hpp"
#include "search/search.hpp"

namespace warpsmith {
namespace {

// Twelve genes with the values 1 to 10.
Space space_with(const std::vector<std::string>& rules) {
  std::vector<Gene> genes;
  Bindings slots;
  for (const char name : std::string("ABCDEFGHIJKL")) {
    slots[{name}] = Expr::slot(genes.size());
    Gene& gene = genes.emplace_back(Gene{{name}, GeneKind::tile, {}, {}});
    for (int value = 1; value <= 10; ++value) gene.values.push_back({value, ""});
  }
  std::vector<Constraint> constraints;
  constraints.reserve(rules.size());
  for (const auto& rule : rules)
    constraints.push_back(
        {parse_expression({make_source("rule", rule), 0, rule.size()}).substitute(slots), rule, {}});
  return {std::move(genes), std::move(constraints)};
}

Performance made_up(const Point& point) {
  double time = 10;
  for (std::size_t i = 0; i < point.size(); ++i)
    time += std::sin(static_cast<double>((point[i] + 1U) * (i + 1) + point[(i + 1) % point.size()])) / 2;
  return {time};
}

void measure(const char* name, const std::vector<std::string>& rules) {
  constexpr std::size_t known = 50'000;
  constexpr int proposals = 300;
  auto start = Clock::now();
  const std::vector<Space> spaces{space_with(rules)};
  const SpaceSize size = spaces.front().size();
  Search search(spaces, strategy_named({"auto", {}}), {});
  const auto step = [&] {
    const auto variant = search.propose();
    if (!variant) throw std::runtime_error("the search ended early");
    search.observe(*variant, made_up(variant->point));
  };
  for (int i = 0; i < 10; ++i) step();
  const double start_seconds = seconds_since(start);

  // As outcomes come from a corpus: slowest first.
  Rng rng(1);
  std::multimap<double, Point, std::greater<>> stored;
  while (stored.size() < known) {
    if (const auto point = spaces.front().sample(rng); point && search.claim({0, *point}))
      stored.emplace(made_up(*point).time, *point);
  }
  for (const auto& [time, point] : stored) search.observe({0, point}, {time});
  start = Clock::now();
  for (int i = 0; i < proposals; ++i) step();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print("| {} | {:.2g} | {:.2f} | {} | {:.0f} | {} |\n", name, size.valid, start_seconds, known,
             proposals / seconds_since(start), usage.ru_maxrss / 1024);
}

}  // namespace
}  // namespace warpsmith

int main() {
  try {
    fmt::print(
        "| 10^12 points, with | valid (estimate) | seconds to 10 proposals | known | proposals a second | "
        "peak MiB |\n|---|---|---|---|---|---|\n");
    warpsmith::measure("five equalities", {"A == B", "C + D == 11", "E == F", "G + H == 11", "I == J"});
    warpsmith::measure("one bound on a sum", {"A + B + C + D + E + F + G + H + I + J + K + L <= 26"});
    warpsmith::measure("one remainder of all genes",
                       {"(A + 11*B + 121*C + 1331*D + 14641*E + 61051*F + 71561*G + 87171*H + 58881*I + "
                        "47691*J + 24601*K + 70611*L) % 100000 == 7"});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
