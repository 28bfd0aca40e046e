// The instructions of the library's hopper.cuh, for the emulator. Fences do nothing: it has one view of
// memory.
#pragma once

namespace ws::ptx {

inline int rank_in_cluster() { return int(emulated::rank_in_cluster()); }
inline void sync_cluster() { WS_ASK(cluster_barrier)(); }

template <int Threads>
void sync_named_barrier(int name) {
  WS_ASK(named_barrier)(name, Threads, true);
}

template <int Threads>
void arrive_at_named_barrier(int name) {
  WS_ASK(named_barrier)(name, Threads, false);
}

template <int Count>
void lower_registers() {
  WS_ASK(set_registers)(Count);
}

template <int Count>
void raise_registers() {
  WS_ASK(set_registers)(Count);
}

inline void init_mbarrier(u32 barrier, int arrivals) { WS_ASK(init_mbarrier)(barrier, arrivals); }
inline void publish_mbarriers() {}
inline void arrive(u32 barrier) { WS_ASK(arrive)(barrier, rank_in_cluster(), 0); }
inline void arrive_if(bool wanted, u32 barrier) {
  if (wanted) arrive(barrier);
}
inline void arrive_expecting(u32 barrier, int bytes) { WS_ASK(arrive)(barrier, rank_in_cluster(), bytes); }
inline void arrive_in_block(u32 barrier, u32 rank) { WS_ASK(arrive)(barrier, rank, 0); }
inline void await_phase(u32 barrier, u32 parity) { WS_ASK(await_phase)(barrier, parity); }

inline void prefetch_map(const TensorMap&) {}

inline void multicast_box(u32 to, const TensorMap& map, int x, int y, u32 barrier, int blocks) {
  WS_ASK(load_box)(warpsmith::abi::Box{&map, to, 2, {x, y}}, barrier, u16(blocks));
}

inline void load_box(u32 to, const TensorMap& map, int x, int y, u32 barrier) {
  multicast_box(to, map, x, y, barrier, 1 << rank_in_cluster());
}

inline void load_box(u32 to, const TensorMap& map, int x, int y, int z, int w, u32 barrier) {
  WS_ASK(load_box)(warpsmith::abi::Box{&map, to, 4, {x, y, z, w}}, barrier, 1 << rank_in_cluster());
}

inline void multicast_box(u32 to, const TensorMap& map, int x, int y, int z, u32 barrier, int blocks) {
  WS_ASK(load_box)(warpsmith::abi::Box{&map, to, 3, {x, y, z}}, barrier, u16(blocks));
}

inline void load_box(u32 to, const TensorMap& map, int x, int y, int z, u32 barrier) {
  multicast_box(to, map, x, y, z, barrier, 1 << rank_in_cluster());
}

inline void publish_to_tma() {}

inline void store_box(const TensorMap& map, int x, int y, int z, u32 from) {
  WS_ASK(store_box)(warpsmith::abi::Box{&map, from, 3, {x, y, z}});
  WS_ASK(commit)(warpsmith::abi::Queue::stores);
}

inline void store_box(const TensorMap& map, int x, int y, u32 from) {
  WS_ASK(store_box)(warpsmith::abi::Box{&map, from, 2, {x, y}});
  WS_ASK(commit)(warpsmith::abi::Queue::stores);
}

inline void store_box(const TensorMap& map, int x, int y, int z, int w, u32 from) {
  WS_ASK(store_box)(warpsmith::abi::Box{&map, from, 4, {x, y, z, w}});
  WS_ASK(commit)(warpsmith::abi::Queue::stores);
}

template <int Pending>
void wait_until_boxes_are_read() {
  WS_ASK(wait)(warpsmith::abi::Queue::stores, Pending);
}

inline void store_matrices(u32 row, u32 a, u32 b, u32 c, u32 d) {
  const u32 words[] = {a, b, c, d};
  WS_ASK(store_matrices)(WS_ASK(shared_pointer)(row, rank_in_cluster()), words);
}

}  // namespace ws::ptx
