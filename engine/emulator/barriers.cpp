#include "engine/emulator/barriers.hpp"

#include <cstring>

#include "engine/emulator/scheduler.hpp"

namespace warpsmith::emulation {
namespace {

void finish_meeting(const Thread& asker) {
  Warp& warp = *asker.warp;
  const unsigned lanes = asker.mask & warp.alive;
  if ((warp.waiting & lanes) != lanes) return;
  for_each_lane(lanes, [&](unsigned lane) {
    if (warp.threads[lane].collective != asker.collective)
      fault("deadlock: the lanes of a warp wait for each other at different instructions", Status::timeout);
  });
  asker.collective(warp, lanes);
  warp.waiting &= ~lanes;
  wake(warp, lanes, lanes);
}

struct Exchange {
  const void* mine;
  void* all;
  unsigned bytes;
};

// What is read from a lane that takes no part is poison.
void exchange(Warp& warp, unsigned lanes) {
  static std::vector<unsigned char> values;
  const std::size_t bytes = warp.operands_of<Exchange>(static_cast<unsigned>(std::countr_zero(lanes))).bytes;
  values.assign(warp_size * bytes, running.launch.poison);
  for_each_lane(lanes, [&](unsigned lane) {
    const auto& own = warp.operands_of<Exchange>(lane);
    std::memcpy(&values[lane * bytes], own.mine, std::min<std::size_t>(own.bytes, bytes));
  });
  for_each_lane(lanes, [&](unsigned lane) {
    const auto& own = warp.operands_of<Exchange>(lane);
    std::memcpy(own.all, values.data(), warp_size * std::min<std::size_t>(own.bytes, bytes));
  });
}

struct Arrival {
  NamedBarrier* barrier;
  unsigned threads;
  /// How often the barrier had completed when the warp arrived.
  unsigned completions = 0;
};

// The hardware counts whole warps, however many of their lanes are left.
void arrive_as_warp(Warp& warp, unsigned lanes) {
  const auto& first = warp.operands_of<Arrival>(static_cast<unsigned>(std::countr_zero(lanes)));
  NamedBarrier& named = *first.barrier;
  for_each_lane(lanes,
                [&](unsigned lane) { warp.operands_of<Arrival>(lane).completions = named.completions; });
  named.arrived += warp_size;
  if (named.arrived < first.threads) return;
  named.arrived = 0;
  ++named.completions;
  wake(named.waiters);
}

void finish_barrier(Block& block) {
  if (block.alive == 0 || block.at_barrier != block.alive) return;
  block.at_barrier = 0;
  wake(block, std::exchange(block.votes, 0));
}

void finish_barrier(Cluster& cluster) {
  if (cluster.alive > 0 && cluster.at_barrier.size() == cluster.alive) wake(cluster.at_barrier);
}

}  // namespace

unsigned meet(unsigned mask, Collective collective, void* operands) {
  Thread& thread = *running.thread;
  thread.mask = mask | 1U << thread.lane;
  thread.collective = collective;
  thread.operands = operands;
  thread.warp->waiting |= 1U << thread.lane;
  finish_meeting(thread);
  suspend();
  return thread.answer;
}

unsigned gather(unsigned mask, const void* mine, unsigned bytes, void* all) {
  Exchange own{mine, all, bytes};
  return meet(mask, exchange, &own);
}

unsigned converged(const void* site) {
  Thread& thread = *running.thread;
  thread.site = site;
  wait_among(thread.block->cluster->converging);
  return thread.answer;
}

bool wake_converged(Cluster& cluster) {
  if (cluster.converging.empty()) return false;
  const Thread& first = *cluster.converging.front();
  unsigned lanes = 0;
  std::erase_if(cluster.converging, [&](const Thread* thread) {
    const bool together = thread->warp == first.warp && thread->site == first.site;
    if (together) lanes |= 1U << thread->lane;
    return together;
  });
  wake(*first.warp, lanes, lanes);
  return true;
}

int barrier(bool vote) {
  Thread& thread = *running.thread;
  thread.block->votes += vote ? 1 : 0;
  ++thread.block->at_barrier;
  finish_barrier(*thread.block);
  suspend();
  return static_cast<int>(thread.answer);
}

void named_barrier(unsigned name, unsigned threads, bool wait) {
  auto& barriers = running.thread->block->named_barriers;
  if (name >= barriers.size() || threads == 0 || threads % warp_size != 0)
    fault("a named barrier has a number from 0 to 15, and counts a multiple of 32 threads");
  Arrival arrival{&barriers[name], threads};
  meet(whole_warp, arrive_as_warp, &arrival);
  if (wait && barriers[name].completions == arrival.completions) wait_among(barriers[name].waiters);
}

void cluster_barrier() {
  Cluster& cluster = *running.thread->block->cluster;
  cluster.at_barrier.push_back(running.thread);
  finish_barrier(cluster);
  suspend();
}

// A block that moves registers is taken to start with as many as an SM can give it.
void set_registers(unsigned count) {
  constexpr std::int64_t registers_per_sm = 65536;
  constexpr std::int64_t most_per_thread = 248;
  Thread& thread = *running.thread;
  Block& block = *thread.block;
  const std::int64_t threads = std::ssize(block.threads);
  const std::int64_t at_start = std::min(most_per_thread, registers_per_sm / threads / 8 * 8);
  const std::int64_t added = count - (thread.registers == 0 ? at_start : thread.registers);
  while (at_start * threads + block.registers_added + added > registers_per_sm)
    wait_among(block.short_of_registers);
  block.registers_added += added;
  thread.registers = count;
  if (added < 0) wake(block.short_of_registers);
}

void leave_barriers() {
  const Thread& thread = *running.thread;
  Warp& warp = *thread.warp;
  warp.alive &= ~(1U << thread.lane);
  --thread.block->alive;
  --thread.block->cluster->alive;
  for (unsigned left = warp.waiting; left != 0; left &= (left - 1) & warp.waiting)
    finish_meeting(warp.threads[std::countr_zero(left)]);
  finish_barrier(*thread.block);
  finish_barrier(*thread.block->cluster);
}

}  // namespace warpsmith::emulation
