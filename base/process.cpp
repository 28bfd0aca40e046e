#include "base/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "base/errors.hpp"

namespace warpsmith {

namespace {

std::vector<char*> environment_for(const ChildOptions& options) {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view name(*variable, std::strcspn(*variable, "="));
    const bool key = name.ends_with("API_KEY") || std::ranges::count(options.key_variables, name) > 0;
    if (options.with_keys || !key) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

Channel::~Channel() { close(descriptor_); }

void Channel::send(std::string_view frame) const {
  const std::uint64_t size = frame.size();
  for (std::string_view part : {std::string_view(reinterpret_cast<const char*>(&size), sizeof size), frame}) {
    while (!part.empty()) {
      const ssize_t sent = ::send(descriptor_, part.data(), part.size(), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) return;
      if (sent > 0) part.remove_prefix(static_cast<std::size_t>(sent));
    }
  }
}

bool Channel::read(char* bytes, std::size_t count, Clock::time_point deadline) const {
  constexpr std::chrono::milliseconds longest_poll{60'000};
  while (count > 0) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    if (left.count() <= 0) return false;
    pollfd waiting{descriptor_, POLLIN, 0};
    if (poll(&waiting, 1, static_cast<int>(std::min(left, longest_poll).count())) <= 0) continue;
    const ssize_t got = recv(descriptor_, bytes, count, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return false;
    bytes += got;
    count -= static_cast<std::size_t>(got);
  }
  return true;
}

std::optional<std::string> Channel::receive(Clock::time_point deadline) const {
  constexpr std::uint64_t largest_frame = 1U << 30U;
  std::uint64_t size = 0;
  if (!read(reinterpret_cast<char*>(&size), sizeof size, deadline) || size > largest_frame)
    return std::nullopt;
  std::string frame(size, '\0');
  return read(frame.data(), size, deadline) ? std::optional(std::move(frame)) : std::nullopt;
}

void Channel::wait_for_hangup() const {
  pollfd waiting{descriptor_, POLLRDHUP, 0};
  while (poll(&waiting, 1, -1) <= 0) {
  }
}

Child::Child(const std::vector<std::string>& arguments, const ChildOptions& options)
    : own_group_(options.own_group) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw MachineError(fmt::format("cannot make a socket: {}", std::strerror(errno)));
  }
  channel_.emplace(ends[0]);
  const Channel theirs(ends[1]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], Channel::inherited);
  if (!options.input.empty())
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options.input.c_str(), O_RDONLY, 0);
  for (const auto& [descriptor, path] :
       {std::pair(STDOUT_FILENO, &options.output), std::pair(STDERR_FILENO, &options.errors)}) {
    if (path->empty()) continue;
    posix_spawn_file_actions_addopen(&actions, descriptor, path->c_str(), O_WRONLY | O_CREAT | O_APPEND,
                                     S_IRUSR | S_IWUSR);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (own_group_) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> owned = arguments;
  std::vector<char*> argv;
  argv.reserve(owned.size() + 1);
  for (auto& argument : owned) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const int error =
      posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environment_for(options).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw MachineError(fmt::format("cannot start {}: {}", arguments[0], std::strerror(error)));
}

Child::~Child() { stop(); }

std::optional<std::string> Child::ask(std::string_view request, double seconds) {
  if (!channel_) return std::nullopt;
  const auto deadline = after(seconds);
  channel_->send(request);
  auto answer = channel_->receive(deadline);
  overran_ = !answer && Clock::now() >= deadline;
  return answer;
}

bool Child::ended() const {
  siginfo_t report{};
  return status_ || (waitid(P_PID, static_cast<id_t>(pid_), &report, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                     report.si_pid != 0);
}

int Child::wait() {
  int status = 0;
  while (!status_ && waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = status_.value_or(status);
  return *status_;
}

Ending Child::stop() {
  if (!status_) kill(own_group_ ? -pid_ : pid_, SIGKILL);
  const int status = wait();
  channel_.reset();
  if (!WIFSIGNALED(status)) return {fmt::format("exit code {}", WEXITSTATUS(status))};
  constexpr std::array own_faults{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
  return {strsignal(WTERMSIG(status)), std::ranges::count(own_faults, WTERMSIG(status)) == 0};
}

int core_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace warpsmith
