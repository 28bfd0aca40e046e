// Saves a launch's arguments and memory from inside the program that makes it.
#pragma once

#include <cuda.h>

#include <filesystem>
#include <set>

#include "engine/capture/snapshot.hpp"

namespace warpsmith::capturing {

struct LaunchCall {
  LaunchKind kind;
  CUfunction function = nullptr;
  CUstream stream = nullptr;
  void** parameters = nullptr;
  unsigned shared_bytes = 0;
  bool cooperative = false;
};

void save(const std::filesystem::path& path, std::string_view bytes);

/// One launch at a time: `after` follows each `before` that returned true.
class Recorder {
 public:
  Recorder(Settings settings, std::filesystem::path folder)
      : settings_(std::move(settings)), folder_(std::move(folder)) {}

  bool before(const LaunchCall& call);
  void after(bool launched);

 private:
  void read_parameters(const LaunchCall& call, CUfunction function);
  void find_arrays();
  void find_constants(CUfunction function);
  void save_inputs();
  [[nodiscard]] std::string download(std::size_t array) const;
  [[noreturn]] void refuse(const std::string& obstacle, std::int64_t parameter = -1);
  void finish() const;

  Settings settings_;
  std::filesystem::path folder_;
  std::set<LaunchKind> seen_;
  std::uint64_t saved_bytes_ = 0;

  Snapshot snapshot_;
  CUstream stream_ = nullptr;
  /// For each of the snapshot's arrays.
  std::vector<CUdeviceptr> addresses_;
  std::vector<std::string> inputs_;
};

}  // namespace warpsmith::capturing
