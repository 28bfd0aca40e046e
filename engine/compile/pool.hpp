// Compilers in long-lived processes, which scale better than threads and can be killed at a deadline.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "engine/protocol.hpp"
#include "engine/workers.hpp"

namespace warpsmith {

/// Safe to call from many threads. It grows to one process for each call in flight.
class CompilerPool {
 public:
  /// `options` replace the usual ones, to rebuild a stored result.
  explicit CompilerPool(Workers workers, std::string options = "", double deadline_seconds = 60)
      : workers_(std::move(workers)), options_(std::move(options)), deadline_seconds_(deadline_seconds) {}

  [[nodiscard]] const Workers& workers() const { return workers_; }

  Binary compile(Program program);
  Toolchain toolchain();

 private:
  std::unique_ptr<Child> take();
  Reply ask(const Request& request, double deadline_seconds);

  Workers workers_;
  std::string options_;
  double deadline_seconds_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Child>> idle_;
};

}  // namespace warpsmith
