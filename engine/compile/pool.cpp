#include "engine/compile/pool.hpp"

#include <fmt/format.h>

#include "engine/wire.hpp"

namespace warpsmith {

std::unique_ptr<Child> CompilerPool::take() {
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      auto child = std::move(idle_.back());
      idle_.pop_back();
      return child;
    }
  }
  return std::make_unique<Child>(std::vector<std::string>{worker_program(), "compile"});
}

void CompilerPool::give_back(std::unique_ptr<Child> child) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(child));
}

Binary CompilerPool::compile(Program program) {
  program.options = options_;
  auto child = take();
  const auto answer = child->ask(encode(Request(std::move(program))), deadline_seconds_);
  if (child->overran())
    return {Status::timeout, fmt::format("the compiler took longer than {:g} s", deadline_seconds_)};
  if (!answer) return {Status::compile_error, "the compiler died: " + child->stop()};
  give_back(std::move(child));
  return expect<Binary>(decode<Reply>(*answer));
}

Toolchain CompilerPool::toolchain() {
  constexpr double patience_seconds = 120;
  auto child = take();
  const auto answer = child->ask(encode(Request(Identify{})), patience_seconds);
  if (!answer) throw MachineError("the compiler's process died: " + child->stop());
  give_back(std::move(child));
  return expect<Toolchain>(decode<Reply>(*answer));
}

}  // namespace warpsmith
