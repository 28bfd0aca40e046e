#include "app/jobs/plain/python.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

python::Node parsed(const std::string& text) {
  return python::parse({make_source("t1", text), 0, text.size()});
}

std::string shown(const std::string& text) {
  const python::Value value = python::evaluate(parsed(text), {});
  std::vector<std::string> parts;
  for (const auto& item : value.items()) parts.push_back(item.text());
  return value.is_list() ? join(parts, " ") : value.text();
}

TEST_CASE("Python's expressions have Python's values") {
  CHECK(shown("[1, 2] + list(range(8, 2, -3)) + [2**i for i in range(4) if i != 1]") == "1 2 8 5 1 4 8");
  CHECK(shown("(-7 // 2, -7 % 2, 7 / 2, -2**2, 2**-1, 2**3**2)") == "-4 1 3.5 -4 0.5 512");
  CHECK(shown("[1 < 2 < 2, 3 not in (1, 2), 0 or 5, not 1 == 2, 'a' if False else \"b\"]") == "0 1 5 1 b");
  CHECK(shown("[max([3, 9, 4]), min(2, 1.5), math.ceil(1e-3), [4, 5][-1], 6 / 3]") == "9 1.5 1 5 2.0");
}

TEST_CASE("Python's expressions are bounded, and reach nothing else") {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"range(10**12)", "more than 100000 items"},
           {"[[0 for i in range(9999)] for j in range(9999)]", "steps"},
           {"9**9**9", "has no value"},
           {"range(1, 2, 0)", "never ends"},
           {"1 // 0", "divides by zero"},
           {"__import__('os')", "unknown function"},
           {"os.system", "expected a value"},
           {std::string(500, '(') + "1", "nested too deeply"},
           {"[1, 2", "t1:1:6: error: expected ','"}}) {
    CHECK_CONTAINS(input_error([&] { shown(text); }), cause);
  }
}

TEST_CASE("a translated condition agrees with Python at every value of the genes") {
  Rng rng(6);
  const std::function<std::string(int)> random = [&](int depth) {
    static const std::vector<std::string> operators{"+", "-", "*", "//", "%", "<", ">=", "==", "and", "or"};
    static const std::vector<std::string> leaves{"a", "b", "3", "0.5", "a / 4", "-b"};
    return depth == 0
               ? rng.pick(leaves)
               : fmt::format("(({}) {} ({}))", random(depth - 1), rng.pick(operators), random(depth - 1));
  };
  const python::Value values = python::evaluate(parsed("[-3, 1, 2, 5]"), {});
  for (int i = 0; i < 150; ++i) {
    const std::string text = random(2) + " > 1";
    for (const auto& a : values.items()) {
      for (const auto& b : values.items()) {
        bool wanted = false;
        if (input_error([&] { wanted = python::evaluate(parsed(text), {{"a", a}, {"b", b}}).truth(); }) !=
            "no error")
          continue;
        Expr translated;
        // A part without genes is evaluated at once, even where Python would not have reached it.
        if (contains(input_error([&] {
                       translated =
                           python::translate(parsed(text), {{"a", values}, {"b", values}}, {"a", "b"});
                     }),
                     "by zero"))
          continue;
        INFO(text << " at a=" << a.text() << " b=" << b.text());
        REQUIRE(translated.at({{"a", a.whole({})}, {"b", b.whole({})}}) == (wanted ? 1 : 0));
      }
    }
  }
}

}  // namespace
}  // namespace warpsmith::test
