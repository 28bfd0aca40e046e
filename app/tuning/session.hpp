// All that tuning knows of the program around it. It has no signals, terminal or globals of its own, so that
// any program can run it, and run it several times at once.
#pragma once

#include <functional>
#include <stop_token>

#include "app/jobs/job.hpp"
#include "engine/workers.hpp"

namespace warpsmith {

struct Progress {
  enum class Kind : std::uint8_t {
    /// One of many, which may be left out.
    tick,
    /// What is being done now, until the next line.
    step,
    /// A line that stays.
    note,
  };
  Kind kind = Kind::note;
  std::string line;
};

struct Session {
  Installation installation;
  /// Asks the work to save what it has, and to return.
  std::stop_token stop;
  /// It may be called on any thread, and on several at once.
  std::function<void(const Progress&)> progress;

  [[nodiscard]] bool stopped() const { return stop.stop_requested(); }
  [[nodiscard]] Library library() const { return Library(installation.templates()); }
  /// For these jobs, whose keys they do not get.
  [[nodiscard]] Workers workers(std::span<const Job> jobs = {}) const {
    return {installation, key_variables(jobs)};
  }

  void tell(Progress::Kind kind, std::string line) const {
    if (progress) progress({kind, std::move(line)});
  }
};

}  // namespace warpsmith
