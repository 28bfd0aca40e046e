// Like devices that share one search. Each has a worker of its own, and a caller borrows whichever is free.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "app/tuning/bench/drift.hpp"
#include "engine/runner.hpp"

namespace warpsmith {

struct WatchedRunner : Runner {
  DriftWatch drift;

  /// Whether a time that was just taken is in doubt.
  bool disturbed() {
    return drift.disturbed(seconds_since({}), [this] { return control_us(); });
  }
};

class RunnerPool {
 public:
  /// Only before the pool is used.
  void add(Runner runner) { idle_.push_back(&runners_.emplace_back(WatchedRunner{std::move(runner), {}})); }

  [[nodiscard]] std::size_t size() const { return runners_.size(); }
  /// For what all of them share, and for work that no other thread does at the same time.
  [[nodiscard]] Runner& first() { return runners_.front(); }

  /// Waits for a free one, which is returned with the last copy of the pointer.
  std::shared_ptr<WatchedRunner> borrow() {
    std::unique_lock lock(mutex_);
    returned_.wait(lock, [this] { return !idle_.empty(); });
    WatchedRunner* runner = idle_.front();
    idle_.pop_front();
    return {runner, [this](WatchedRunner* done) {
              const std::scoped_lock returning(mutex_);
              idle_.push_front(done);
              returned_.notify_one();
            }};
  }

 private:
  std::deque<WatchedRunner> runners_;
  std::deque<WatchedRunner*> idle_;
  std::mutex mutex_;
  std::condition_variable returned_;
};

}  // namespace warpsmith
