#include "dsl/interval.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

Expr random_expression(Rng& rng, int depth) {
  if (depth == 0)
    return rng.chance(0.6) ? Expr::named({rng.chance(0.5) ? "A" : "B", {}})
                           : Expr(static_cast<std::int64_t>(rng.below(9)) - 3);
  const auto op = static_cast<Op>(static_cast<std::size_t>(Op::negate) + rng.below(25));
  const int count = 1 + (op > Op::bit_not ? 1 : 0) + (op == Op::select ? 1 : 0);
  std::vector<Expr> operands(static_cast<std::size_t>(count));
  for (auto& operand : operands) operand = random_expression(rng, depth - 1);
  return Expr::apply(op, operands);
}

TEST_CASE("expressions have C's precedence and rounding") {
  const std::vector<std::pair<std::string, std::int64_t>> cases{
      {"1 + 2 * 3", 7},    {"(1 + 2) * 3", 9},       {"10 - 3 - 2", 5},
      {"1 << 2 + 1", 8},   {"1 | 2 & 4 ^ 3", 3},     {"1 < 2 == 1", 1},
      {"-7 / 2", -3},      {"-7 % 2", -1},           {"cdiv(7, 2)", 4},
      {"cdiv(-7, 2)", -3}, {"cdiv(8, 2)", 4},        {"min(3, 1, 2) + max(4, 5)", 6},
      {"!0 + ~0", 0},      {"0 ? 1 : 0 ? 2 : 3", 3}, {"0x10 /* sixteen */ + 1", 17},
      {"1 || 1 / 0", 1},   {"0 && 1 / 0", 0},        {"2 - -1", 3}};
  for (const auto& [text, value] : cases) {
    INFO(text);
    CHECK(expression(text).evaluate() == value);
  }
}

TEST_CASE("overflow and division by zero give no value") {
  for (const char* text : {"1 / 0", "1 % 0", "cdiv(1, 0)", "1 << 64", "1 << -1", "9223372036854775807 + 1",
                           "(-9223372036854775807 - 1) / -1"}) {
    INFO(text);
    CHECK_FALSE(expression(text).evaluate().has_value());
  }
}

TEST_CASE("runaway expressions are refused") {
  CHECK_CONTAINS(input_error([] { expression(std::string(100'000, '(')); }), "nested too deeply");
  CHECK_CONTAINS(input_error([] { expression(std::string(100'000, '-') + "1"); }), "nested too deeply");
  std::string chain = "A";
  for (int i = 0; i < 5000; ++i) chain += "+A";
  CHECK_CONTAINS(input_error([&] { expression(chain); }), "too large");
  CHECK_CONTAINS(input_error([] { expression("99999999999999999999"); }), "below 2^63");
}

TEST_CASE("an expression's text reads back as the same expression and its bounds hold its values") {
  Rng rng(1);
  const std::vector<Interval> ranges{{-2, 5}, {1, 4}};
  int compared = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const Expr expr = random_expression(rng, 3);
    const Interval range = bounds(expr.substitute({{"A", Expr::slot(0)}, {"B", Expr::slot(1)}}), ranges);
    const Shape at{{"A", static_cast<std::int64_t>(rng.below(8)) - 2},
                   {"B", static_cast<std::int64_t>(rng.below(4)) + 1}};
    INFO(expr.text() << " at " << describe(at));
    const auto value = expr.at(at);
    REQUIRE(expression(expr.text()).at(at) == value);
    if (!value) continue;
    ++compared;
    REQUIRE((range.low <= static_cast<double>(*value) && static_cast<double>(*value) <= range.high));
  }
  CHECK(compared > 700);
}

TEST_CASE("evaluating many points at once agrees with evaluating each") {
  const std::vector<Column> columns{{-2, 0, 5},
                                    {0, 0, 0, 3, 3, 3, -1, -1, -1, INT64_MAX, INT64_MAX, INT64_MAX}};
  Rng rng(2);
  int compared = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Expr expr = random_expression(rng, 3).substitute({{"A", Expr::slot(0)}, {"B", Expr::slot(1)}});
    const Column all = expr.evaluate_all(columns);
    INFO(expr.text());
    for (std::size_t i = 0; i < columns[1].size(); ++i) {
      const auto value = expr.evaluate(std::array{columns[0][i % 3], columns[1][i]});
      if (!value) continue;
      ++compared;
      REQUIRE(all[i % all.size()] == *value);
    }
  }
  CHECK(compared > 5000);
}

}  // namespace
}  // namespace warpsmith::test
