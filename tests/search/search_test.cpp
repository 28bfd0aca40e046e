#include "search/search.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "app/tuning/replay.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

using Landscape = std::function<Performance(const Variant&)>;

// Fastest, at 1, where gene i has its value number i + 1.
Performance bowl(const Variant& variant) {
  double time = 1;
  for (std::size_t i = 0; i < variant.point.size(); ++i)
    time += std::abs(variant.point[i] - static_cast<double>(i + 1)) / 4;
  return {time};
}

// Keeps `window` proposals in flight.
std::vector<Variant> run(Search& search, const Landscape& landscape, std::size_t budget,
                         std::size_t window = 1) {
  std::vector<Variant> tried;
  for (std::size_t told = 0;; ++told) {
    while (tried.size() < std::min(budget, told + window)) {
      auto variant = search.propose();
      if (!variant) break;
      tried.push_back(std::move(*variant));
    }
    if (told == tried.size()) return tried;
    search.observe(tried[told], landscape(tried[told]));
  }
}

double mean_best(const std::string& strategy, std::size_t budget, const Priors& priors = {},
                 const std::string& estimate = "0") {
  const std::vector<Space> spaces{lettered_space(6, 8, {}, estimate)};
  double total = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Search search(spaces, strategy_named({strategy, {}}), {.seed = seed, .priors = {priors}});
    run(search, bowl, budget);
    total += search.frontier().points().front().time;
  }
  return total / 10;
}

TEST_CASE("every strategy tries each valid variant once and then ends") {
  const std::vector<Space> spaces{lettered_space(3, 5, {"A <= B"}, "9 / (B - A) - C"),
                                  lettered_space(1, 2, {"A > 9"}), lettered_space(0, 0)};
  for (const auto& strategy : strategies()) {
    INFO(strategy.name);
    Search search(spaces, strategy, {});
    const auto tried = run(
        search,
        [](const Variant& variant) {
          return variant.point.size() == 3 && variant.point[2] == 0 ? Performance{} : bowl(variant);
        },
        1000, 7);
    CHECK(tried.size() == 76);
    CHECK(std::set(tried.begin(), tried.end()).size() == 76);
    CHECK(std::ranges::all_of(
        tried, [&](const Variant& variant) { return spaces[variant.space].valid(variant.point); }));
  }
}

TEST_CASE("the strategies that learn beat random") {
  const double random = mean_best("random", 100);
  for (const char* strategy : {"auto", "genetic", "bandit"}) CHECK(mean_best(strategy, 100) < 0.75 * random);
}

TEST_CASE("the better template gets most of the budget") {
  const std::vector<Space> spaces{lettered_space(4, 8), lettered_space(4, 8)};
  Search search(spaces, strategy_named({"auto", {}}), {});
  const auto tried = run(
      search,
      [](const Variant& variant) { return Performance{bowl(variant).time * (variant.space == 0 ? 3 : 1)}; },
      150);
  CHECK(std::ranges::count(tried, 1U, &Variant::space) > 120);
}

TEST_CASE("the slow and accurate end of the front is searched too") {
  const std::vector<Space> spaces{lettered_space(4, 8)};
  Search search(spaces, strategy_named({"auto", {}}), {});
  run(
      search,
      [](const Variant& variant) {
        return variant.point[0] == 7 ? Performance{10 * bowl(variant).time, 1e-7}
                                     : Performance{bowl(variant).time, 1e-3};
      },
      200);
  CHECK(search.frontier().regret({25, 1e-7}) == 1);
  CHECK(search.frontier().regret({1, 1e-3}) == 1);
}

TEST_CASE("auto stops once nothing improves") {
  const std::vector<Space> spaces{lettered_space(6, 8)};
  Search search(spaces, strategy_named({"auto", {}}), {});
  Rng rng(1);
  for (int i = 0; i < 2100; ++i) search.observe({0, spaces[0].sample(rng).value_or(Point{})}, {1});
  CHECK(search.converged());
  CHECK_FALSE(search.propose().has_value());
}

TEST_CASE("a good prior speeds the search and a reversed one does little harm") {
  const Space space = lettered_space(6, 8);
  const auto prior = [&](double power) {
    Rng rng(2);
    std::vector<std::pair<Genes, double>> times;
    for (int i = 0; i < 3000; ++i) {
      const Point point = space.sample(rng).value_or(Point{});
      times.emplace_back(space.genes_at(point), std::pow(bowl({0, point}).time, power));
    }
    return Priors{std::make_shared<const Prior>(space, times)};
  };
  CHECK(mean_best("auto", 15, prior(1)) < 0.7 * mean_best("auto", 15));
  CHECK(mean_best("auto", 100, prior(-1)) < 1.1 * mean_best("auto", 100));
}

TEST_CASE("a good estimate speeds the search and a reversed one does little harm") {
  const std::string four_of_six =
      "max(B - 3, 3 - B) + max(C - 4, 4 - C) + max(E - 6, 6 - E) + max(F - 7, 7 - F)";
  CHECK(mean_best("auto", 15, {}, four_of_six) < 0.7 * mean_best("auto", 15));
  CHECK(mean_best("auto", 100, {}, "-(" + four_of_six + ")") < 1.1 * mean_best("auto", 100));
  CHECK(mean_best("random", 15, {}, four_of_six) == mean_best("random", 15));
}

TEST_CASE("the lowest estimate goes first, with the best variant's other genes") {
  const std::vector<Space> spaces{lettered_space(12, 10, {"A + B <= 13"}, "-A * B")};
  Search search(spaces, strategy_named({"auto", {}}), {});
  search.observe({0, Point(12, 2)}, {1});
  Point first = search.propose().value_or(Variant{}).point;
  REQUIRE(first.size() == 12);
  std::sort(first.begin(), first.begin() + 2);
  CHECK(first == Point{5, 6, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2});
}

TEST_CASE("on real recorded spaces auto leads Kernel Tuner's best at 50 evaluations") {
  const auto spaces = shared_data("spaces");
  if (!spaces) return;
  double total = 0;
  for (const char* name :
       {"convolution_a/a100", "convolution_a/a4000", "convolution_a/mi250x", "convolution_a/w7800",
        "gemm_a/rtx2080ti", "gemm_a/rtx3090", "pnpoly_a/rtx3090", "pnpoly_b/rtx2080ti"}) {
    for (const auto& one :
         replay({.space = *spaces / (std::string(name) + ".csv.gz"), .budget = 50, .seeds = 20, .jobs = 2})
             .runs)
      total += one.fraction.back();
  }
  CHECK(total / 160 > 0.87);  // Kernel Tuner's best strategy has 0.837
}

TEST_CASE("a cure steers the gene of its kind in its direction") {
  const auto values = lettered_space(1, 9).genes().front().values;
  const std::vector<Space> spaces{
      Space({{"T", GeneKind::tile, values, {}}, {"U", GeneKind::unroll, values, {}}}, {})};
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    Search search(spaces, strategy_named({"auto", {}}), {.seed = seed, .steer = true});
    search.observe({0, {4, 4}}, {10, 0}, {{GeneKind::unroll, -1}});
    CHECK(search.propose().value_or(Variant{}).point == Point{4, 3});
  }
}

}  // namespace
}  // namespace warpsmith::test
