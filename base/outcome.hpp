// What became of one variant. The engine makes outcomes, the corpus keeps them, and the search learns from
// them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>
#include "base/names.hpp"
#include "base/shape.hpp"

namespace warpsmith {

enum class Status : std::uint8_t { ok, compile_error, wrong, crash, timeout, skipped };

constexpr auto enum_names(Status /*tag*/) {
  return std::array{"ok", "compile_error", "wrong", "crash", "timeout", "skipped"};
}

/// Errors within this factor of each other are a tie, and so are times.
inline constexpr double error_tie = 1.25;
inline constexpr double time_tie = 1.01;

/// From the compiler's report: the largest over a variant's launches.
struct Resources {
  std::int64_t registers = 0;
  std::int64_t spill_bytes = 0;
  std::int64_t shared_bytes = 0;
  /// Of the launch with the most threads.
  std::int64_t blocks = 0;
  std::int64_t threads = 0;
};

/// Hardware counts for one run, by the names in docs/explain.md.
using Counters = std::map<std::string, double>;

/// The evidence that a variant is right.
struct Checks {
  /// Whether it went through the whole battery, not only the checks at the timed shape.
  bool full = false;
  int runs = 0;
  int shapes = 0;
  int distributions = 0;
  /// Whether sizes far above the tuned one were tried; and the largest value of each dim that then passed, if
  /// any did.
  bool stretched = false;
  Shape largest;
  /// The most that an export serves of each dim, where the checks stopped short of an `int`'s overflow.
  Shape limits;
  /// At the timed shape, the reference was computed for only a sample of the elements.
  bool sampled = false;
};

struct Outcome {
  Status status = Status::ok;
  std::string reason;
  /// The median of `samples` runs with a cold cache. 0 if it was not timed.
  double time_us = 0;
  int samples = 0;
  /// Relative L2 distance from the reference, at the timed shape.
  double error = 0;
  /// The largest error of one element there, in the tolerance's terms.
  double worst = 0;
  Checks checks;
  /// It ran faster than the hardware should allow, and passed the battery all the same.
  bool below_floor = false;
  Resources resources;
  /// Identifies the machine code and launch plan.
  std::string code_hash;
  /// Of the inputs.
  std::uint64_t seed = 0;
  Counters counters;
  /// A control kernel ran slower than usual when this was timed, so the time may be too long.
  bool disturbed = false;
  /// The failure may be the machine's: a signal, a lack of memory, an impatient limit. It says nothing of the
  /// variant, which a later run tries again.
  bool inconclusive = false;

  [[nodiscard]] bool ok() const { return status == Status::ok; }
  /// It was seen to go wrong, which no later pass undoes: a race may well hide.
  [[nodiscard]] bool condemned() const {
    return !inconclusive && (status == Status::wrong || status == Status::crash);
  }
  static Outcome failure(Status status, std::string reason) {
    return {.status = status, .reason = std::move(reason)};
  }
};

}  // namespace warpsmith
