// What a long command says on standard error while it works: one line that a terminal rewrites, or a line now
// and then in a log.
#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include "app/output/format.hpp"
#include "engine/process.hpp"

namespace warpsmith {

class Progress {
 public:
  ~Progress() { clear(); }

  [[nodiscard]] bool due() const { return seconds_since(last_) >= (terminal_ ? 0.1 : 5); }

  void show(const std::string& line) {
    last_ = Clock::now();
    shown_ = terminal_;
    fmt::print(stderr, "{}{}{}", terminal_ ? "\r" : "", printable(line), terminal_ ? "\x1b[K" : "\n");
  }

  /// A line that stays.
  void say(const std::string& line) {
    clear();
    fmt::print(stderr, "{}\n", printable(line));
  }

 private:
  void clear() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
    shown_ = false;
  }

  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point last_;
};

}  // namespace warpsmith
