// A deadline on work that cannot be interrupted, such as a kernel that never ends.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/process.hpp"
#include "engine/protocol.hpp"

namespace warpsmith {

class Watchdog {
 public:
  /// `overran` is called on another thread, and must end the process.
  explicit Watchdog(std::function<void(const Reply&)> overran)
      : thread_([this, overran = std::move(overran)](const std::stop_token& stop) {
          std::unique_lock lock(mutex_);
          while (!stop.stop_requested()) {
            changed_.wait_for(lock, stop, std::chrono::milliseconds(20), [] { return false; });
            if (last_words_ && Clock::now() > deadline_) overran(*last_words_);
          }
        }) {}

  /// While it lives, the deadline holds.
  class Watch {
   public:
    Watch(Watchdog& dog, double seconds, Reply last_words) : dog_(dog) {
      dog_.set(after(seconds), std::move(last_words));
    }
    ~Watch() { dog_.set({}, std::nullopt); }
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

   private:
    Watchdog& dog_;
  };

 private:
  void set(Clock::time_point deadline, std::optional<Reply> last_words) {
    const std::scoped_lock lock(mutex_);
    deadline_ = deadline;
    last_words_ = std::move(last_words);
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  Clock::time_point deadline_;
  std::optional<Reply> last_words_;
  std::jthread thread_;
};

}  // namespace warpsmith
