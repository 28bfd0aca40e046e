#include "engine/emulator/scheduler.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/fixedsize_stack.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>
#include <optional>

namespace warpsmith::emulation {

namespace context = boost::context;

Running running;

struct Fiber {
  context::fiber context;
  const void* stack = nullptr;
};

namespace {

constexpr std::size_t stack_bytes = 512U << 10U;
// A thread that spins on memory gives way after so many accesses.
constexpr unsigned time_slice = 20'000;

// Fibers are never destroyed: that would unwind them through kernels, which are compiled without exceptions.
std::size_t fibers_made = 0;
std::vector<Fiber*> idle_fibers;
Fiber* const main_fiber = new Fiber;
Fiber* current_fiber = main_fiber;
Fiber* previous_fiber = nullptr;

Cluster* current_cluster = nullptr;
void (*thread_body)() = nullptr;
std::optional<DeviceFault> pending_fault;

void switch_to(Fiber* next) {
  if (next == current_fiber) return;
  previous_fiber = std::exchange(current_fiber, next);
  context::fiber resumer = std::move(next->context).resume();
  previous_fiber->context = std::move(resumer);
}

[[gnu::noinline]] void run_threads(Fiber& fiber) {
  for (;;) {
    fiber.stack = running.services.stack = __builtin_frame_address(0);
    thread_body();
    idle_fibers.push_back(&fiber);
    suspend();
  }
}

Fiber* make_fiber() {
  // A guard page costs a mapping, and Linux gives a process 65,530.
  constexpr std::size_t most_guarded = 8192;
  // Stacks that started at one offset in their pages would compete for the same sets of the cache.
  const std::size_t stagger = fibers_made % 32 * 128 + 16;
  auto* const fiber = new Fiber;
  const auto start = [fiber, stagger](context::fiber&& resumer) -> context::fiber {
    previous_fiber->context = std::move(resumer);
    *static_cast<volatile char*>(__builtin_alloca(stagger)) = 0;
    run_threads(*fiber);
    return {};
  };
  if (++fibers_made <= most_guarded) {
    fiber->context = {std::allocator_arg, context::protected_fixedsize_stack(stack_bytes), start};
  } else {
    fiber->context = {std::allocator_arg, context::fixedsize_stack(stack_bytes), start};
  }
  return fiber;
}

Fiber* take_fiber() {
  if (idle_fibers.empty()) return make_fiber();
  Fiber* const fiber = idle_fibers.back();
  idle_fibers.pop_back();
  return fiber;
}

// A kernel's `__shared__` variables have one address, so blocks take turns in it.
void enter(Block& block) {
  const auto place = running.launch.static_shared;
  if (running.block != nullptr) std::ranges::copy(place, running.block->static_shared.begin());
  std::ranges::copy(block.static_shared, place.begin());
  running.block = &block;
  running.services.block = block.index;
  running.services.rank_in_cluster = block.rank;
  running.services.shared = block.shared;
}

// Wakes each warp's `waking` lanes. The warps come in ascending order.
void wake_warps(std::vector<Warp*>& warps, unsigned answer) {
  std::ranges::reverse(warps);
  arrange(warps);
  for (Warp* warp : warps) wake(*warp, std::exchange(warp->waking, 0), answer);
}

}  // namespace

void suspend() {
  auto& ready = current_cluster->ready;
  if (ready.empty()) {
    running.thread = nullptr;
    switch_to(main_fiber);
    return;
  }
  Thread& next = *ready.back();
  ready.pop_back();
  if (next.fiber == nullptr) next.fiber = take_fiber();
  if (next.block != running.block) enter(*next.block);
  running.thread = &next;
  running.slice = time_slice;
  running.services.thread = next.index;
  running.services.lane = next.lane;
  running.services.stack = next.fiber->stack;
  switch_to(next.fiber);
}

void run_ready(Cluster& cluster, void (*body)()) {
  current_cluster = &cluster;
  thread_body = body;
  suspend();
  if (pending_fault) throw DeviceFault(*pending_fault);
}

void fault(const std::string& cause, Status status) {
  if (current_fiber == main_fiber) throw DeviceFault(cause, status);
  pending_fault.emplace(cause, status);
  switch_to(main_fiber);
  std::abort();
}

void wait_among(Waiters& waiters) {
  waiters.push_back(running.thread);
  suspend();
}

void give_way() {
  current_cluster->ready.push_front(running.thread);
  suspend();
}

void wake(Warp& warp, unsigned lanes, unsigned answer) {
  static std::vector<Thread*> order;
  order.clear();
  for_each_lane(lanes, [&](unsigned lane) { order.push_back(&warp.threads[lane]); });
  arrange(order);
  auto& ready = warp.threads->block->cluster->ready;
  for (std::size_t i = order.size(); i-- > 0;) {
    order[i]->answer = answer;
    order[i]->loaded = {};
    ready.push_back(order[i]);
  }
}

void wake(Waiters& waiters) {
  std::vector<Warp*> warps;
  for (const Thread* thread : waiters) {
    if (thread->warp->waking == 0) warps.push_back(thread->warp);
    thread->warp->waking |= 1U << thread->lane;
  }
  waiters.clear();
  std::ranges::sort(warps, {}, &Warp::number);
  wake_warps(warps, 0);
}

void wake(Block& block, unsigned answer) {
  static std::vector<Warp*> warps;
  warps.clear();
  for (Warp& warp : block.warps) {
    warp.waking = warp.alive;
    warps.push_back(&warp);
  }
  wake_warps(warps, answer);
}

}  // namespace warpsmith::emulation
