#include "search/front.hpp"
#include "search/allocator.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

using Front = std::vector<std::size_t>;

TEST_CASE("the front has what nothing beats beyond noise") {
  CHECK(pareto_front({{300, 1e-7}, {100, 1e-3}, {400, 1e-5}, {200, 1e-5}, {}}) == Front{1, 3, 0});
  CHECK(pareto_front({{100, 1.1e-3}, {150, 1e-3}}) == Front{0});
  CHECK(pareto_front({{100, 1e-3}, {100.5, 1e-6}}) == Front{1});
  CHECK(pareto_front({{100, 0}, {90, 0}}) == Front{1});
}

TEST_CASE("no tie hides the only point within max_error") {
  CHECK(pareto_front({{100, 1.1e-3}, {150, 1e-3}}, 1.05e-3) == Front{0, 1});
}

TEST_CASE("regret is measured within a level of error") {
  Frontier frontier;
  frontier.add({100, 1e-3});
  frontier.add({400, 1e-7});
  CHECK(frontier.regret({400, 1e-7}) == 1);
  CHECK(frontier.regret({400, 1e-3}) == 4);
  CHECK(frontier.add({200, 1e-7}) == 0.5);
  CHECK(frontier.points().size() == 2);
}

TEST_CASE("the budget goes where the time is and moves on when progress dries up") {
  const auto first_share = [](std::vector<Prospect> prospects) {
    for (int slice = 0; slice < 1000; ++slice) prospects[next_slice(prospects).value_or(0)].spent += 1;
    return prospects[0].spent / 1000;
  };
  const Prospect easy{.weight = 3, .best_us = 10, .floor_us = 1};
  CHECK(first_share({{.weight = 1, .best_us = 900, .floor_us = 600}, easy}) > 0.9);
  CHECK(first_share({{.weight = 1, .best_us = 900, .floor_us = 600, .stale = 30'000}, easy}) < 0.2);
  CHECK(first_share({{.weight = 1, .best_us = 900, .floor_us = 600, .finished = true}, easy}) == 0);
  CHECK_FALSE(next_slice({{.finished = true}}).has_value());
}

TEST_CASE("a range's entries promise alike, and together as much as before") {
  std::vector<Prospect> prospects{{.weight = 0.1, .best_us = 10, .floor_us = 9},
                                  {.weight = 0.01, .best_us = 100, .floor_us = 50},
                                  {.floor_us = 7},
                                  {.weight = 0.1, .best_us = 10, .floor_us = 8}};
  level_gaps(prospects, {0, 1, 2});
  for (const std::size_t i : {0U, 1U}) CHECK(std::abs(promise(prospects[i]) - 0.3) < 1e-9);
  CHECK((prospects[2].floor_us == 7 && prospects[3].floor_us == 8));
}

}  // namespace
}  // namespace warpsmith::test
