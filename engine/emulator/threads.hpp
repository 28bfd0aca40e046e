// The state of the emulated GPU: its threads, warps, blocks and clusters, and the work that they have in
// flight.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "engine/emulator/tensor_map.hpp"
#include "engine/kernels/emulator_abi.hpp"

namespace warpsmith::emulation {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned whole_warp = ~0U;

struct Block;
struct Cluster;
struct Fiber;
struct Thread;
struct Warp;

using Waiters = std::vector<Thread*>;
/// What some lanes of a warp do together, once all of them have come with their operands.
using Collective = void (*)(Warp& warp, unsigned lanes);

/// A thread's asynchronous work, in the groups that it has committed.
template <class Work>
class Groups {
 public:
  void add(const Work& work) { work_.push_back(work); }
  void commit() { ends_.push_back(work_.size()); }
  [[nodiscard]] bool empty() const { return work_.empty(); }

  /// The work of all but the last `pending` groups.
  [[nodiscard]] std::span<const Work> due(unsigned pending) const {
    return {work_.data(), ends_.size() > pending ? ends_[ends_.size() - 1 - pending] : 0};
  }

  void retire(unsigned pending) {
    const std::size_t done = due(pending).size();
    work_.erase(work_.begin(), work_.begin() + static_cast<std::ptrdiff_t>(done));
    if (ends_.size() > pending) ends_.erase(ends_.begin(), ends_.end() - pending);
    for (auto& end : ends_) end -= done;
  }

  void clear() {
    work_.clear();
    ends_.clear();
  }

 private:
  std::vector<Work> work_;
  std::vector<std::size_t> ends_;
};

struct AsyncCopy {
  void* to = nullptr;
  const void* from = nullptr;
};

struct Thread {
  /// None before it first runs.
  Fiber* fiber = nullptr;
  Block* block = nullptr;
  Warp* warp = nullptr;
  abi::Index index;
  unsigned lane = 0;
  /// Its last few loads, to tell a read-modify-write from a plain store.
  std::array<const void*, 4> loaded{};
  /// Since it last wrote to global memory or stood aside.
  unsigned polls = 0;
  // While it waits for its warp:
  unsigned mask = 0;
  Collective collective = nullptr;
  void* operands = nullptr;
  const void* site = nullptr;
  unsigned answer = 0;

  /// Zero until setmaxnreg changes it.
  unsigned registers = 0;
  Groups<AsyncCopy> copies;
  Groups<Transfer> stores;
  Groups<abi::Wgmma> wgmmas;
};

struct Warp {
  Thread* threads = nullptr;
  /// Counted over the cluster.
  unsigned number = 0;
  // Masks of lanes:
  unsigned alive = 0;
  unsigned waiting = 0;
  unsigned waking = 0;

  template <class Operands>
  [[nodiscard]] Operands& operands_of(unsigned lane) const {
    return *static_cast<Operands*>(threads[lane].operands);
  }
};

struct NamedBarrier {
  unsigned arrived = 0;
  unsigned completions = 0;
  Waiters waiters;
};

struct Mbarrier {
  unsigned arrivals = 0;
  unsigned arrivals_left = 0;
  /// Negative if bytes have come before they were expected.
  std::int64_t bytes_left = 0;
  unsigned parity = 0;
  Waiters waiters;
};

struct Block {
  Cluster* cluster = nullptr;
  abi::Index index;
  /// Counted over the grid.
  std::uint64_t number = 0;
  unsigned rank = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  unsigned alive = 0;

  unsigned at_barrier = 0;
  unsigned votes = 0;
  std::array<NamedBarrier, 16> named_barriers;
  std::deque<Mbarrier> mbarriers;
  /// What setmaxnreg has added to the block's registers, and the threads that wait for more.
  std::int64_t registers_added = 0;
  Waiters short_of_registers;

  /// Its dynamic shared memory, which lies in the middle of `surroundings`.
  unsigned char* shared = nullptr;
  std::shared_ptr<void> surroundings;
  /// Its `__shared__` variables, while another block's are in their place.
  std::vector<unsigned char> static_shared;
};

struct BoxLoad {
  Transfer transfer;
  Block* block = nullptr;
  Mbarrier* barrier = nullptr;
};

struct Cluster {
  std::vector<Block> blocks;
  unsigned alive = 0;
  /// The last runs first.
  std::deque<Thread*> ready;
  Waiters at_barrier;
  Waiters converging;
  Waiters spinning;
  /// Whether, for this cluster, the launch ahead has not ended yet; and the threads that wait for that.
  bool early = false;
  Waiters awaiting_earlier;
  /// In flight, the oldest first.
  std::deque<BoxLoad> loads;
};

template <class Act>
void for_each_lane(unsigned lanes, const Act& act) {
  for (; lanes != 0; lanes &= lanes - 1) act(static_cast<unsigned>(std::countr_zero(lanes)));
}

}  // namespace warpsmith::emulation
