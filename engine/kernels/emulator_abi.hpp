// What a kernel that was compiled for the CPU asks of the emulator that runs it.
#pragma once

namespace warpsmith::abi {

struct Index {
  unsigned x = 0, y = 0, z = 0;
};

/// What a tensor core multiplies. Of two types, the first is the left operand's.
enum class Factors : unsigned char { bf16, f16, tf32, e4m3, e4m3_e5m2, e5m2_e4m3, e5m2 };

/// One thread's part of a wgmma.
struct Wgmma {
  float* sums = nullptr;
  unsigned columns = 0;
  Factors factors = Factors::bf16;
  bool add = true;
  /// Whether `a_words` stands in for the descriptor `a`.
  bool from_registers = false;
  /// Whether the rows of `b` run along the sum.
  bool transposed = false;
  unsigned long long a = 0, b = 0;
  unsigned a_words[4] = {};  // NOLINT(modernize-avoid-c-arrays): kernels see no standard header
};

/// A box of a tensor, and its place in shared memory.
struct Box {
  const void* map = nullptr;
  unsigned shared = 0;
  unsigned rank = 0;
  /// Innermost axis first.
  int corner[5] = {};  // NOLINT(modernize-avoid-c-arrays)
};

/// Work that a thread starts, commits in groups, and waits for later.
enum class Queue : unsigned char { copies, stores, wgmmas };

struct Emulator {
  /// Of the thread that is running.
  Index thread, block, block_size, grid_size, cluster_size;
  unsigned lane = 0;
  unsigned rank_in_cluster = 0;
  unsigned char* shared = nullptr;
  /// The end of its stack. What lies between there and the current frame is its own.
  const void* stack = nullptr;

  /// Waits for the whole block, and counts the threads whose `vote` was true.
  int (*barrier)(bool vote) = nullptr;
  /// Waits for the lanes in `mask`, and fills `all` with each lane's `bytes`. Returns the lanes that took
  /// part.
  unsigned (*gather)(unsigned mask, const void* mine, unsigned bytes, void* all) = nullptr;
  /// The lanes that are at the same `site`, once the others can go no further.
  unsigned (*converged)(const void* site) = nullptr;
  /// bar.sync, or without `wait` bar.arrive.
  void (*named_barrier)(unsigned name, unsigned threads, bool wait) = nullptr;
  void (*cluster_barrier)() = nullptr;
  /// griddepcontrol.wait
  void (*await_earlier_launches)() = nullptr;
  /// setmaxnreg
  void (*set_registers)(unsigned count) = nullptr;

  /// Told before each load and store.
  void (*access)(const void* address, unsigned bytes, bool store) = nullptr;
  /// Told before each atomic operation, and with no address before each fence.
  void (*ordering)(const void* address) = nullptr;
  /// Told of what a spin is made of: a volatile load, a fence, a sleep, or an atomic that changed nothing.
  void (*poll)() = nullptr;
  /// Does not return.
  void (*trap)() = nullptr;
  unsigned (*shared_address)(const void* pointer) = nullptr;
  /// Where a shared address lies in the block of this rank.
  void* (*shared_pointer)(unsigned address, unsigned rank) = nullptr;

  /// An mbarrier is named by its shared address.
  void (*init_mbarrier)(unsigned barrier, unsigned arrivals) = nullptr;
  /// Arrives in the block of this rank, and expects `bytes` more in this phase.
  void (*arrive)(unsigned barrier, unsigned rank, unsigned bytes) = nullptr;
  void (*await_phase)(unsigned barrier, unsigned parity) = nullptr;

  /// cp.async of 16 bytes, which are zeros if there is no `from`.
  void (*copy_async)(void* to, const void* from) = nullptr;
  /// Into each block whose rank is a bit of `blocks`.
  void (*load_box)(const Box& box, unsigned barrier, unsigned blocks) = nullptr;
  void (*store_box)(const Box& box) = nullptr;
  void (*wgmma)(const Wgmma& product) = nullptr;
  void (*commit)(Queue queue) = nullptr;
  /// Completes all but the last `pending` groups.
  void (*wait)(Queue queue, unsigned pending) = nullptr;

  /// ldmatrix and stmatrix of four matrices, and mma.sync of 16 by 8. The whole warp must call them.
  void (*load_matrices)(unsigned* words, const void* row, bool transposed) = nullptr;
  void (*store_matrices)(void* row, const unsigned* words) = nullptr;
  void (*mma)(Factors factors, float* sums, const unsigned* a, unsigned b0, unsigned b1) = nullptr;
};

using Entry = void (*)(void** arguments);

}  // namespace warpsmith::abi
