// The arguments and results of the harness kernels, as the host and the device both see them.
#pragma once

namespace warpsmith::abi {

/// A recipe for input values: a draw from the law, then the changes below, in order.
struct Recipe {
  double first = 0;   // the mean, or the low end
  double second = 1;  // the deviation, or the high end
  unsigned long long seed = 0;
  bool uniform = false;
  /// Draws one element in 97 anew.
  bool nudged = false;
  /// Takes the absolute value.
  bool folded = false;
  /// Makes 7 of 8 elements zero.
  bool sparse = false;
  double scale = 1;
  double shift = 0;
  /// Scales each row by its own factor, from 1 / unevenness to unevenness.
  double unevenness = 1;
  /// Moves each element by about one f32 rounding error. Each number from 1 to 60 picks other directions.
  int wobble = 0;
  /// Makes each row -infinity outside one random stretch.
  bool masked = false;
  /// Is added to the first `offset_run` elements of every `offset_period`.
  double offset = 0;
  unsigned long long offset_run = 0;
  unsigned long long offset_period = 1;
};

/// The bits of a reference's element that was left out of the sample: a NaN that no arithmetic makes.
inline constexpr unsigned long long unsampled = 0xfff5a5a5a5a5a5a5ULL;

/// The sample of an axis: one in every few runs of indices, and the last two runs. A temp holds only those.
struct Sample {
  static constexpr int run = 32;
  /// A prime, so that the sample falls on every part of a tile.
  static constexpr int period = 61;

  int extent = 0;

  [[nodiscard]] constexpr int tail() const { return (extent - 1) / run - 1; }
  [[nodiscard]] constexpr int spaced() const { return (extent - 1) / run / period + 1; }
  [[nodiscard]] constexpr int slots() const { return (spaced() + 2) * run; }

  /// Negative for an index that is left out.
  [[nodiscard]] constexpr int slot_of(int index) const {
    const int number = index / run;
    if (number >= tail()) return (spaced() + number - tail()) * run + index % run;
    return number % period == 0 ? number / period * run + index % run : -1;
  }

  /// May lie outside the axis, for a slot that is not used.
  [[nodiscard]] constexpr int index_at(int slot) const {
    const int number = slot / run;
    return (number < spaced() ? number * period : tail() + number - spaced()) * run + slot % run;
  }
};

/// The values that are not finite, and are right answers all the same.
enum class NotFinite : unsigned char { none, infinities, any };

/// Values to compare with a reference.
struct Comparison {
  /// With a stride of 0, one value stands for all.
  unsigned long long values = 0;
  unsigned long long stride = 1;
  int type = 0;
  /// The output's own type, which an exact comparison rounds the reference to.
  int rounding = 0;
  unsigned long long reference = 0;
  unsigned long long typical = 0;
  unsigned long long count = 0;
  unsigned long long row = 1;
  double tolerance = 0;
  double negligible = 0;
};

inline constexpr int index_bits = 40;
inline constexpr unsigned long long index_mask = (1ULL << index_bits) - 1;

struct Tally {
  unsigned long long faults = 0;
  /// The top 24 bits of the worst error as an f32, above the complement of its index: the largest wins, then
  /// the first.
  unsigned long long worst = 0;
  double squared_error = 0;
  double squared_size = 0;
};

}  // namespace warpsmith::abi
