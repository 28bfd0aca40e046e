#include "app/cli/console.hpp"

#include <fmt/format.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <utility>

#include "base/format.hpp"

namespace warpsmith {
namespace {

// A handler may do little more than post a semaphore, so a thread passes the signal on.
sem_t wake_listener;
std::atomic<int> arrived_signal{0};

}  // namespace

Console::Console(Installation installation)
    : session_{std::move(installation), stop_.get_token(),
               [this](const Progress& progress) { show(progress); }},
      terminal_(isatty(STDERR_FILENO) != 0) {}

Console::~Console() {
  end_progress();
  if (!listener_.joinable()) return;
  sem_post(&wake_listener);
  listener_.join();
}

void Console::stop_on_signals() {
  sem_init(&wake_listener, 0, 0);
  listener_ = std::thread([this] {
    while (sem_wait(&wake_listener) != 0) {
    }
    stop_.request_stop();
  });

  struct sigaction action{};
  action.sa_handler = [](int signal) {
    if (arrived_signal.exchange(signal) != 0) _exit(128 + signal);
    sem_post(&wake_listener);
  };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

int Console::signal() { return arrived_signal; }

void Console::end_progress() {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

// A terminal rewrites one line; a log gets a line now and then.
void Console::show(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  if (progress.kind == Progress::Kind::tick && seconds_since(last_shown_) < (terminal_ ? 0.1 : 5)) return;
  const bool stays = progress.kind == Progress::Kind::note;
  if (!stays) last_shown_ = Clock::now();
  const char* wipe = shown_ ? "\r\x1b[K" : "";
  shown_ = terminal_ && !stays;
  fmt::print(stderr, "{}{}{}", wipe, printable(progress.line), shown_ ? "" : "\n");
}

}  // namespace warpsmith
