// Runs a cluster's threads as fibers, in an order that is chosen to expose races. The thread on top of the
// ready stack runs until it blocks, so one warp gets as far ahead as its barriers allow.
#pragma once

#include "base/random.hpp"
#include "engine/emulator/launch.hpp"
#include "engine/emulator/threads.hpp"

namespace warpsmith::emulation {

/// The launch in progress.
struct Running {
  EmulatedLaunch launch;
  abi::Emulator services;
  Rng rng{0};
  /// None between the turns of clusters.
  Thread* thread = nullptr;
  /// The accesses that this thread may still make before it gives way.
  unsigned slice = 0;
  /// The block whose `__shared__` variables are in place.
  Block* block = nullptr;
  bool shuffled = false;
};
extern Running running;

/// Puts items in this launch's order.
template <class T>
void arrange(std::vector<T>& items) {
  if (running.launch.round % 3 == 1) std::ranges::reverse(items);
  if (running.shuffled) running.rng.shuffle(items);
}

/// Runs threads until none of the cluster's is ready. `body` is the whole life of one.
void run_ready(Cluster& cluster, void (*body)());

/// Ends the launch with a DeviceFault.
[[noreturn]] void fault(const std::string& cause, Status status = Status::crash);

/// Stops the running thread until it is woken.
void suspend();
void wait_among(Waiters& waiters);
/// Lets every other thread that is ready run first.
void give_way();

/// Each of the lanes finds `answer` in its Thread.
void wake(Warp& warp, unsigned lanes, unsigned answer = 0);
/// Empties the list.
void wake(Waiters& waiters);
void wake(Block& block, unsigned answer = 0);

}  // namespace warpsmith::emulation
