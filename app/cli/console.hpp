// What a command has of the process around it: the terminal, signals, and the options that all share.
#pragma once

#include <mutex>
#include <thread>

#include "app/tuning/session.hpp"

namespace warpsmith {

class Console {
 public:
  explicit Console(Installation installation);
  ~Console();
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  [[nodiscard]] const Session& session() const { return session_; }

  /// From now on, Ctrl-C and SIGTERM ask the session to stop and save. A second one ends the process at once.
  void stop_on_signals();
  /// The one that has arrived, or 0.
  [[nodiscard]] static int signal();
  /// Clears the line of progress away.
  void end_progress();

  bool json = false;
  fs::path corpus = environment("WARPSMITH_CORPUS").value_or("warpsmith.db");

 private:
  void show(const Progress& progress);

  std::stop_source stop_;
  Session session_;
  std::mutex mutex_;
  bool terminal_;
  bool shown_ = false;
  Clock::time_point last_shown_;
  std::thread listener_;
};

}  // namespace warpsmith
