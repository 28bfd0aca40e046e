// What the library that is injected into a program writes down, in a folder of each process's own.
#pragma once

#include <array>
#include <nlohmann/json.hpp>

namespace warpsmith::capturing {

/// The variable that has the library's `Settings`, as JSON.
inline constexpr const char* settings_variable = "WARPSMITH_CAPTURE";
inline constexpr const char* times_file = "times.json";
inline constexpr const char* failure_file = "failure.txt";
/// Of each `Snapshot`'s file.
inline constexpr const char* snapshot_ending = ".launch";

struct Settings {
  std::string folder;
  /// CUPTI's possible paths, in order.
  std::vector<std::string> cupti;
  std::uint64_t most_bytes = 0;
  /// The names of `__constant__` arrays.
  std::vector<std::string> constants;
};

/// Launches are alike if they have the same of these.
struct LaunchKind {
  std::string symbol;
  std::array<std::int64_t, 3> grid{};
  std::array<std::int64_t, 3> block{};

  auto operator<=>(const LaunchKind&) const = default;
};

struct Time {
  std::int64_t calls = 0;
  double microseconds = 0;
};

/// Device memory, from a pointer up to the next one that the launch has or the end of its allocation.
struct SavedArray {
  /// Of the pointer: its parameter, and its offset in that.
  std::size_t parameter = 0;
  std::size_t offset = 0;
  /// In place of those, for a `__constant__` array.
  std::string constant;
  std::uint64_t bytes = 0;
  /// Files in the folder. `after` is empty if the launch changed nothing.
  std::string before;
  std::string after;
};

/// A pointer that equals an earlier one, as when a kernel works in place.
struct SecondPointer {
  std::size_t parameter = 0;
  std::size_t offset = 0;
  /// Its place among the snapshot's arrays.
  std::size_t array = 0;
};

/// The first launch of its kind.
struct Snapshot {
  LaunchKind kind;
  std::int64_t shared_bytes = 0;
  bool cooperative = false;
  std::vector<std::vector<std::uint8_t>> parameters;
  std::vector<SavedArray> arrays;
  std::vector<SecondPointer> second_pointers;
  /// Why it cannot be replayed, if it cannot, and the parameter that this is about.
  std::string obstacle;
  std::int64_t blamed = -1;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Settings, folder, cupti, most_bytes, constants)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchKind, symbol, grid, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Time, calls, microseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedArray, parameter, offset, constant, bytes, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SecondPointer, parameter, offset, array)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Snapshot, kind, shared_bytes, cooperative, parameters, arrays,
                                   second_pointers, obstacle, blamed)

}  // namespace warpsmith::capturing
