#include "engine/compile/pool.hpp"

#include <fmt/format.h>

#include "engine/wire.hpp"

namespace warpsmith {

std::unique_ptr<Child> CompilerPool::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return workers_.start(WorkerRole::compile);
  }
  auto child = std::move(idle_.back());
  idle_.pop_back();
  return child;
}

Reply CompilerPool::ask(const Request& request, double deadline_seconds) {
  const std::string bytes = encode(request);
  for (int attempt = 1;; ++attempt) {
    // What ended one compiler may have ended the idle ones too.
    auto child = attempt == 1 ? take() : workers_.start(WorkerRole::compile);
    const auto answer = child->ask(bytes, deadline_seconds);
    // On a busy machine, any compile can take that long.
    if (child->overran())
      return Fault{Status::timeout, fmt::format("the compiler took longer than {:g} s", deadline_seconds),
                   true};

    Reply reply =
        answer ? decode<Reply>(*answer) : death_of(*child, Status::compile_error, "the compiler died");
    const auto* fault = std::get_if<Fault>(&reply);
    if (fault == nullptr) {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(child));
    }
    if (fault == nullptr || !fault->inconclusive || attempt == worker_attempts) return reply;
  }
}

Binary CompilerPool::compile(Program program) {
  program.options = options_;
  Reply reply = ask(std::move(program), deadline_seconds_);
  const auto* fault = std::get_if<Fault>(&reply);
  if (fault == nullptr) return expect<Binary>(std::move(reply));
  return {.status = fault->status, .reason = fault->reason, .inconclusive = fault->inconclusive};
}

Toolchain CompilerPool::toolchain() {
  constexpr double patience_seconds = 120;
  return expect<Toolchain>(ask(Identify{}, patience_seconds));
}

}  // namespace warpsmith
