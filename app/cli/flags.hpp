// How a command declares its arguments and options. The parser's own header is heavy, and stays behind this
// one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace warpsmith {

/// Fails, naming the flag, unless the text is a whole number in this range.
std::int64_t whole_number(const std::string& flag, const std::string& text, std::int64_t least,
                          std::int64_t most);

class Flag {
 public:
  explicit Flag(CLI::Option& option) : option_(&option) {}

  void required() const;
  void excludes(const Flag& other) const;

 private:
  CLI::Option* option_;
};

/// A name without a leading dash is a positional argument. `value` is what the help calls what follows the
/// name.
class Flags {
 public:
  using Text = const std::string&;

  explicit Flags(CLI::App& command) : command_(command) {}

  Flag parsed(Text name, Text value, Text help, const std::function<void(Text)>& set);
  Flag text(Text name, Text value, Text help, std::string& target);
  Flag path(Text name, Text value, Text help, fs::path& target);
  Flag count(Text name, Text help, std::size_t& target, std::int64_t most);
  Flag toggle(Text name, Text help, bool& target);
  /// It may be given several times, or with its values between separators.
  Flag list(Text name, Text value, Text help, std::vector<std::string>& target, char separator = '\0');

  // Options that mean the same to every command that has them.
  void device(std::optional<int>& target);
  void seed(std::optional<std::uint64_t>& target);
  void jobs(std::size_t& target);
  void timeout(std::optional<double>& target);
  void no_torch(bool& target);
  void no_counters(bool& target);

 private:
  CLI::App& command_;
};

}  // namespace warpsmith
