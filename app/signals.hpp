// Ctrl-C and SIGTERM ask the work to stop and save. A second one ends the process at once.
#pragma once

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace warpsmith {

/// The signal that has arrived, or 0.
inline std::atomic<int> stop_signal{0};

inline void stop_gracefully_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int signal) {
    if (stop_signal.exchange(signal) != 0) _exit(128 + signal);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace warpsmith
