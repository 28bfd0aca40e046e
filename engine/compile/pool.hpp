// Compilers in long-lived processes, which scale better than threads and can be killed at a deadline.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/compile/program.hpp"
#include "engine/process.hpp"

namespace warpsmith {

/// Safe to call from many threads. It grows to one process for each call in flight.
class CompilerPool {
 public:
  static constexpr double usual_deadline_seconds = 60;

  /// `options` replace the usual ones, to rebuild a stored result.
  explicit CompilerPool(double deadline_seconds = usual_deadline_seconds, std::string options = "")
      : deadline_seconds_(deadline_seconds), options_(std::move(options)) {}

  Binary compile(Program program);
  Toolchain toolchain();

 private:
  std::unique_ptr<Child> take();
  void give_back(std::unique_ptr<Child> child);

  double deadline_seconds_;
  std::string options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Child>> idle_;
};

}  // namespace warpsmith
