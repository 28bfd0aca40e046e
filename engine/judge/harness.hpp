// The host's side of the judge's kernels. Checks are queued, and their tallies read together.
#pragma once

#include "engine/device.hpp"
#include "engine/kernels/harness_abi.hpp"
#include "engine/watchdog.hpp"

namespace warpsmith {

/// The index of the worst fault or error in a tally.
inline std::uint64_t worst_index(const abi::Tally& tally) { return ~tally.worst & abi::index_mask; }
double worst_error(const abi::Tally& tally);

class Harness {
 public:
  /// `image` is kernels/harness.cu, compiled for the device.
  Harness(Device& device, Watchdog& watchdog, const std::string& image);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] Watchdog& watchdog() const { return watchdog_; }

  void generate(Address to, Type type, std::uint64_t count, std::uint64_t row, const abi::Recipe& recipe);

  void convert(Address to, Type to_type, Address from, Type from_type, std::uint64_t count);

  // Each of these adds one tally.
  void typical_sizes(Address reference, std::uint64_t count, std::uint64_t row, double largest,
                     abi::NotFinite allowed, Address typical);
  void compare(const abi::Comparison& comparison);
  void changes(Address memory, Address original, std::uint64_t bytes);
  void changes(Address memory, std::uint8_t pattern, std::uint64_t bytes);
  void checksum(const Buffer& buffer);

  /// Waits, and returns the tallies since the last call, in order.
  std::vector<abi::Tally> tallies();

  /// Numbers the runs of one candidate, so that the same candidate meets the same thread orders every time.
  std::uint64_t next_round() { return round_++; }
  void restart_rounds() { round_ = 0; }

  /// One element, as a double.
  double element(Address array, Type type, std::uint64_t index);

 private:
  Address next_tally();

  Device& device_;
  Watchdog& watchdog_;
  std::unique_ptr<Module> module_;
  Buffer tallies_;
  std::size_t used_ = 0;
  std::uint64_t round_ = 0;
};

}  // namespace warpsmith
