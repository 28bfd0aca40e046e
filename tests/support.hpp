// What the tests share: scratch files, and ways to run warpsmith.
#pragma once

#include <functional>

#include "base/installation.hpp"
#include "dsl/library.hpp"
#include "dsl/space.hpp"
#include "engine/workers.hpp"
#include "tests/catch.hpp"

namespace warpsmith::test {

inline fs::path source_folder() { return WARPSMITH_SOURCE; }

inline Installation installation() { return {WARPSMITH_BUILD}; }
inline Library library() { return Library(installation().templates()); }
inline Workers workers() { return {installation()}; }

/// A path in the folder of shared data beside the checkout. If it is absent, says that the test is skipped.
std::optional<fs::path> shared_data(const fs::path& path);

class Scratch : public TemporaryFolder {
 public:
  fs::path write(const std::string& name, const std::string& bytes) const;  // NOLINT(modernize-use-nodiscard)
  fs::path operator/(const std::string& name) const { return path() / name; }
};

/// The message of the InputError that `action` throws, or "no error".
std::string input_error(const std::function<void()>& action);

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}
inline bool near(double value, double wanted) { return std::abs(value - wanted) <= 1e-6 * std::abs(wanted); }

Expr expression(const std::string& text);

/// Genes named A, B, ... with the values 1 to `values`.
Space lettered_space(int genes, int values, const std::vector<std::string>& rules = {},
                     const std::string& estimate = "0");

struct Finished {
  int code = 0;
  /// Standard output and standard error.
  std::string output;
};
Finished run_warpsmith(std::vector<std::string> arguments);

/// y = 3x, as the text of an operator named `triple`, and a template for it with these declarations and
/// statements.
std::string triple_operator();
std::string triple_template(const std::string& declarations, const std::string& statements = "");

}  // namespace warpsmith::test

#define CHECK_CONTAINS(text, part)                       \
  do {                                                   \
    const std::string actual_text = (text);              \
    INFO(actual_text);                                   \
    CHECK(warpsmith::test::contains(actual_text, part)); \
  } while (false)
