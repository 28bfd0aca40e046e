// The circumstances of a time: the card, the compiler, the operator and its shape.
#pragma once

#include "base/names.hpp"
#include "base/source.hpp"
#include "base/target.hpp"

namespace warpsmith {

enum class Provenance : std::uint8_t { measured, replayed, imported };
constexpr auto enum_names(Provenance /*tag*/) { return std::array{"measured", "replayed", "imported"}; }

/// The resource that sets an operator's floor.
enum class Bound : std::uint8_t { none, memory, tensor, fma };
constexpr auto enum_names(Bound /*tag*/) { return std::array{"", "memory", "tensor", "fma"}; }

/// One call after the cache was emptied; or calls back to back in a graph, as a program makes them.
enum class Timing : std::uint8_t { cold, graph };
constexpr auto enum_names(Timing /*tag*/) { return std::array{"cold", "graph"}; }

/// A floor is measured, so a kernel may pass it by a little. Below this share of it, a time is suspect.
inline constexpr double suspect_below = 0.9;

/// What an operator must do at a shape, and the rates at which the device was measured to do it.
struct Roofline {
  double bytes = 0;
  double flops = 0;
  /// Bytes and flops a second.
  double bandwidth = 0;
  double peak_flops = 0;
  /// Above 1 where the peak is that of TF32: how many times its work f32's accuracy takes.
  double most_passes = 1;
};

/// Where times came from and what they are times of. Outcomes are comparable only within one setting.
struct Setting {
  Provenance source = Provenance::measured;
  std::string device;
  Target target;
  std::string compiler;
  std::string options;
  /// A hash of the judge's kernels; for replayed outcomes, of the recording.
  std::string runtime;
  std::string operator_name;
  SourceFile op;
  Shape shape;
  // These are kept from the first run in the setting, and do not tell settings apart.
  std::string driver;
  /// At the least accuracy that the operator admits.
  double floor_us = 0;
  Bound bound = Bound::none;
  Roofline roofline;
  /// This does tell them apart.
  Timing timing = Timing::cold;

  [[nodiscard]] std::string key() const;
  /// The floor of a kernel with this error.
  [[nodiscard]] double floor_at(double error) const;
  [[nodiscard]] double efficiency(double time_us, double error) const { return floor_at(error) / time_us; }
  [[nodiscard]] bool measured() const { return source == Provenance::measured; }
  /// The device, marked if its times were not measured here.
  [[nodiscard]] std::string card() const;
};

}  // namespace warpsmith
