// Child processes that exchange frames with their parent, and can be killed at a deadline.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"

namespace warpsmith {

/// One end of a socket that carries frames: a 64-bit length, then that many bytes.
class Channel {
 public:
  /// Where a child finds its end.
  static constexpr int inherited = 3;

  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Does nothing if the other end is gone; the next `receive` tells.
  void send(std::string_view frame) const;
  /// Empty if the other end is gone, or at the deadline.
  [[nodiscard]] std::optional<std::string> receive(
      Clock::time_point deadline = Clock::time_point::max()) const;
  /// Blocks until the other end is gone.
  void wait_for_hangup() const;

 private:
  bool read(char* bytes, std::size_t count, Clock::time_point deadline) const;

  int descriptor_;
};

struct ChildOptions {
  /// Ctrl-C then does not reach it, and its own children die with it.
  bool own_group = true;
  /// An empty path leaves it this program's own stream.
  fs::path input = "/dev/null";
  fs::path output = "/dev/null";
  fs::path errors = "/dev/null";
  /// Without this, it gets no variable whose name ends in API_KEY or is among `key_variables`.
  bool with_keys = false;
  std::vector<std::string> key_variables;
};

struct Ending {
  /// "Killed", or "exit code 1".
  std::string text;
  /// By a signal that no fault of its own raises: one from a user, a batch system or the out-of-memory
  /// killer.
  bool from_outside = false;
};

/// A program that was started with `exec`, with a channel to it and no terminal. It is killed with this
/// object.
class Child {
 public:
  /// Throws MachineError.
  explicit Child(const std::vector<std::string>& arguments, const ChildOptions& options = {});
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The answer, or nothing if the child died or took longer than `seconds`.
  std::optional<std::string> ask(std::string_view request, double seconds);
  [[nodiscard]] bool overran() const { return overran_; }

  /// Does not wait.
  [[nodiscard]] bool ended() const;
  /// Waits for it to end, and returns what `waitpid` reports.
  int wait();
  /// Kills it if it still runs, and says how it ended.
  Ending stop();

 private:
  pid_t pid_ = 0;
  bool own_group_;
  bool overran_ = false;
  std::optional<int> status_;
  std::optional<Channel> channel_;
};

/// The cores that this process may use.
int core_count();

}  // namespace warpsmith
