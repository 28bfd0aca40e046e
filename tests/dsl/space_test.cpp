#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("counting and walking a space agree with trying every point") {
  for (const char* rule : {"A * B <= 12 && C != A", "A % B == 0 || C > 5", "(A + B + C) % 7 == 3",
                           "12 / (A - B) > C", "A > 3 ? B == 1 : C == 2"}) {
    INFO(rule);
    const Space space = lettered_space(3, 6, {rule});
    std::vector<Point> valid;
    for (std::uint16_t i = 0; i < 216; ++i) {
      const Point point{static_cast<std::uint16_t>(i / 36), static_cast<std::uint16_t>(i / 6 % 6),
                        static_cast<std::uint16_t>(i % 6)};
      if (space.valid(point)) valid.push_back(point);
    }
    std::vector<Point> walked;
    for (auto point = space.next(std::nullopt); point; point = space.next(point)) walked.push_back(*point);
    CHECK(walked == valid);
    CHECK(space.size().valid == static_cast<double>(valid.size()));
    CHECK(space.size().exact);
  }
}

TEST_CASE("a huge and sparse space is sampled and sized without being listed") {
  const Space space = lettered_space(12, 10, {"A == B", "C + D == 11", "E == F", "G + H == 11", "I == J"});
  CHECK_FALSE(space.size().exact);
  CHECK_FALSE(space.scattered());
  CHECK(near(space.size().valid, 1e7));
  Rng rng(1);
  PointSet seen;
  for (int i = 0; i < 100; ++i) {
    const Point point = space.sample(rng).value_or(Point(12));
    REQUIRE(space.valid(point));
    seen.insert(point);
  }
  CHECK(seen.size() > 95);
}

TEST_CASE("a space of divisors is sized within a factor of two") {
  const Space space = lettered_space(3, 4096, {"4096 % B == 0", "(4096 / B) % A == 0", "B % C == 0"});
  CHECK((space.size().valid > 455 / 2.0 && space.size().valid < 455 * 2));
  CHECK(space.size().most == 0);
}

TEST_CASE("a size that cannot be estimated is given as a range that holds it") {
  std::string sum = "0";
  for (char gene = 'A'; gene < 'A' + 20; ++gene) sum += std::string(" + ") + gene;
  const SpaceSize size = lettered_space(20, 512, {sum + " <= 600"}).size();
  double ways = 1;
  for (int i = 0; i < 20; ++i) ways *= (600.0 - i) / (i + 1);
  CHECK((size.least <= ways && ways <= size.most));
}

TEST_CASE("points that bounds cannot lead to are still sampled, repaired and counted") {
  const std::string sum = "(A + 11*B + 121*C + 1331*D + 4641*E + 1051*F + 1561*G + 7171*H + 8881*I + 7691*J)";
  for (const auto& rules : {std::vector<std::string>{sum + " % 100003 == 7"},
                            std::vector<std::string>{sum + " % 10007 == 7", "A + K == 11"}}) {
    INFO(rules.front());
    const Space space = lettered_space(12, 10, rules);
    REQUIRE(space.scattered());
    CHECK((space.size().valid > 2e6 && space.size().valid < 3e7));
    Rng rng(1);
    PointSet repaired;
    for (int i = 0; i < 20; ++i) {
      Point parent = space.sample(rng).value_or(Point(12));
      REQUIRE(space.valid(parent));
      parent[2] = static_cast<std::uint16_t>((parent[2] + 1) % 10);
      const auto child = space.repair(parent, rng, 2);
      if (!child) continue;
      CHECK(space.valid(*child));
      CHECK(((*child)[2] == parent[2] && (*child)[11] == parent[11]));
      repaired.insert(*child);
    }
    CHECK(repaired.size() >= 15);
  }
}

TEST_CASE("an empty space names the constraint that empties it") {
  CHECK(lettered_space(12, 10, {"A < B", "K * L > 100", "C > 0"}).culprit().value_or(Constraint{}).text ==
        "K * L > 100");
  CHECK(lettered_space(12, 10, {"K < L", "A > 0", "L < K"}).culprit().value_or(Constraint{}).text == "L < K");
  CHECK(lettered_space(12, 10, {"L % 11 == 0"}).culprit().has_value());
  CHECK_FALSE(lettered_space(2, 3, {"A > B"}).culprit().has_value());
}

TEST_CASE("repair keeps the pinned gene and moves the others least") {
  const Space space = lettered_space(3, 8, {"A * B <= 16"});
  Rng rng(1);
  CHECK(space.repair({7, 3, 5}, rng, 0) == Point{7, 1, 5});
  CHECK(space.repair({7, 3, 5}, rng, 1) == Point{3, 3, 5});
  CHECK(lettered_space(2, 8, {"A >= 3"}).origin() == Point{2, 0});
}

TEST_CASE("genes from another space move to the nearest values") {
  const Space space = lettered_space(2, 8);
  CHECK(space.closest({{"A", "100"}, {"Z", "1"}}) == Point{7, 0});
  CHECK_FALSE(space.point_of({{"A", "100"}, {"B", "1"}}).has_value());
  CHECK(space.point_of({{"A", "8"}, {"B", "2"}}) == Point{7, 1});
}

}  // namespace
}  // namespace warpsmith::test
