// Child processes that exchange frames with their parent, and can be killed at a deadline.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "dsl/files.hpp"

namespace warpsmith {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}
inline Clock::time_point after(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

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

struct Streams {
  fs::path input;
  fs::path output;
  fs::path errors;
};

/// Children get no variable with this name, nor any whose name ends in API_KEY, unless they are given the
/// secrets.
void withhold_from_children(const std::string& variable);

/// A program that was started with `exec`, with a channel to it and no terminal. It is killed with this
/// object.
class Child {
 public:
  enum class Secrets : std::uint8_t { withheld, given };

  /// With `own_group`, Ctrl-C does not reach it, and its own children die with it. Throws MachineError.
  explicit Child(const std::vector<std::string>& arguments, bool own_group = true,
                 const fs::path& output = "/dev/null")
      : Child(arguments, own_group, {"/dev/null", output, output}, Secrets::withheld) {}
  Child(const std::vector<std::string>& arguments, bool own_group, const Streams& streams, Secrets secrets);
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
  std::string stop();

 private:
  pid_t pid_ = 0;
  bool own_group_;
  bool overran_ = false;
  std::optional<int> status_;
  std::optional<Channel> channel_;
};

/// The program that compiles and runs candidates.
fs::path worker_program();

/// The Python in which PyTorch is looked for.
inline std::string python_program() { return environment("WARPSMITH_PYTHON").value_or("python3"); }

/// The cores that this process may use.
int core_count();

}  // namespace warpsmith
