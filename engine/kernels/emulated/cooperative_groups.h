// The common part of the toolkit's header of this name, for the emulator: blocks, tiles of up to a warp,
// clusters, and the grid without its barrier.
#pragma once

namespace cooperative_groups {

inline unsigned ws_count(uint3 ws_sizes) { return ws_sizes.x * ws_sizes.y * ws_sizes.z; }
inline unsigned ws_number(uint3 ws_at, uint3 ws_sizes) {
  return (ws_at.z * ws_sizes.y + ws_at.y) * ws_sizes.x + ws_at.x;
}

struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return ws_number(threadIdx, blockDim); }
  static unsigned num_threads() { return ws_count(blockDim); }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

// `ws_parent` is the size of the group that was divided.
template <unsigned ws_Size, class ws_Parent = void>
struct thread_block_tile {
  static_assert(ws_Size <= 32, "the emulator has no tiles of more than a warp");
  unsigned ws_parent;

  static unsigned ws_first() { return ws::emulated::lane() / ws_Size * ws_Size; }
  static unsigned ws_mask() { return ~0u >> (32 - ws_Size) << ws_first(); }
  operator thread_block_tile<ws_Size>() const { return {ws_parent}; }

  static void sync() { __syncwarp(ws_mask()); }
  static unsigned thread_rank() { return ws::emulated::lane() % ws_Size; }
  static constexpr unsigned num_threads() { return ws_Size; }
  static constexpr unsigned size() { return ws_Size; }
  unsigned meta_group_rank() const { return thread_block::thread_rank() % ws_parent / ws_Size; }
  unsigned meta_group_size() const { return (ws_parent + ws_Size - 1) / ws_Size; }

  static auto shfl(auto ws_value, int ws_by) { return __shfl_sync(ws_mask(), ws_value, ws_by, ws_Size); }
  static auto shfl_up(auto ws_value, int ws_by) {
    return __shfl_up_sync(ws_mask(), ws_value, ws_by, ws_Size);
  }
  static auto shfl_down(auto ws_value, int ws_by) {
    return __shfl_down_sync(ws_mask(), ws_value, ws_by, ws_Size);
  }
  static auto shfl_xor(auto ws_value, int ws_by) {
    return __shfl_xor_sync(ws_mask(), ws_value, ws_by, ws_Size);
  }
  static int any(int ws_vote) { return __any_sync(ws_mask(), ws_vote); }
  static int all(int ws_vote) { return __all_sync(ws_mask(), ws_vote); }
  static unsigned ballot(int ws_vote) { return __ballot_sync(ws_mask(), ws_vote) >> ws_first(); }
};

struct cluster_group {
  static void sync() { WS_ASK(cluster_barrier)(); }
  static unsigned block_rank() { return ws::emulated::rank_in_cluster(); }
  static unsigned num_blocks() { return ws_count(dim_blocks()); }
  static dim3 dim_blocks() { return ws::emulated::cluster_size(); }
  static unsigned thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned size() { return num_threads(); }

  template <class ws_T>
  static ws_T* map_shared_rank(ws_T* ws_own, int ws_rank) {
    return static_cast<ws_T*>(WS_ASK(shared_pointer)(__cvta_generic_to_shared(ws_own), ws_rank));
  }
};

struct grid_group {
  static unsigned long long block_rank() { return ws_number(blockIdx, gridDim); }
  static unsigned long long num_blocks() { return ws_count(gridDim); }
  static unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
};

inline thread_block this_thread_block() { return {}; }
inline cluster_group this_cluster() { return {}; }
inline grid_group this_grid() { return {}; }

template <unsigned ws_Size, class ws_Parent>
thread_block_tile<ws_Size, ws_Parent> tiled_partition(const ws_Parent& ws_group) {
  return {ws_group.size()};
}

void sync(const auto& ws_group) { ws_group.sync(); }

}  // namespace cooperative_groups
