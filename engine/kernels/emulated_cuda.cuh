// CUDA's keywords, built-in variables, barriers, shuffles and atomics, for a kernel that is compiled for the
// CPU.
#pragma once

#include "emulator_abi.hpp"

#define __CUDACC__ 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition)
// Thread-local storage is where the emulator can find these arrays, to poison them and to keep each block's.
#define __shared__ thread_local

#define WS_EXPORT extern "C" __attribute__((visibility("default")))
// The emulator is not told of the loads and stores in such a function, so no other thread can run in its
// middle.
#define WS_UNTRACED __attribute__((no_sanitize("thread"), noinline))

#include "emulated_math.cuh"

extern "C" {
__attribute__((visibility("default"))) warpsmith::abi::Emulator* ws_emulator;
int printf(const char*, ...);
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}

namespace ws::emulated {

#define WS_INDEX(name, field)                                                  \
  WS_UNTRACED __attribute__((const)) inline uint3 name() {                     \
    return {ws_emulator->field.x, ws_emulator->field.y, ws_emulator->field.z}; \
  }
WS_INDEX(thread_index, thread)
WS_INDEX(block_index, block)
WS_INDEX(block_size, block_size)
WS_INDEX(grid_size, grid_size)
WS_INDEX(cluster_size, cluster_size)

WS_UNTRACED __attribute__((const)) inline int lane() { return int(ws_emulator->lane); }
WS_UNTRACED __attribute__((const)) inline unsigned rank_in_cluster() { return ws_emulator->rank_in_cluster; }

// Calls one of the emulator's functions, with no trace of the loads that find it.
template <auto Service, class... Argument>
WS_UNTRACED auto ask(Argument... arguments) {
  return (ws_emulator->*Service)(arguments...);
}
#define WS_ASK(service) ws::emulated::ask<&warpsmith::abi::Emulator::service>

template <class T>
struct Lanes {
  T of[32];
  unsigned present;
};

template <class T>
WS_UNTRACED Lanes<T> gather(unsigned mask, T mine) {
  Lanes<T> all;
  all.present = ws_emulator->gather(mask, &mine, sizeof(T), all.of);
  return all;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const Lanes<T> all = gather(mask, value);
  for (int i = 0; i < 32; ++i)
    value = (all.present >> i & 1) && i != lane() ? combine(value, all.of[i]) : value;
  return value;
}

// A lane whose source lies outside its group of `width` keeps its own value.
template <class T>
WS_UNTRACED T shuffle(unsigned mask, T value, int source, int width) {
  const Lanes<T> all = gather(mask, value);
  return source >= 0 && source / width == lane() / width ? all.of[source] : value;
}

template <class T>
struct Same {
  using Type = T;
};

template <class... Parameter>
void call(void (*kernel)(Parameter...), void** arguments) {
  struct Call {
    Call(void (*kernel)(Parameter...), Parameter... values) { kernel(values...); }
  };
  int next = 0;
  Call{kernel, *static_cast<Parameter*>(arguments[next++])...};  // braces evaluate from left to right
}

}  // namespace ws::emulated

namespace ws {
WS_UNTRACED __attribute__((const)) inline unsigned char* shared_memory() { return ws_emulator->shared; }
}  // namespace ws

#define WS_ENTRY(kernel) \
  WS_EXPORT void ws_entry_##kernel(void** arguments) { ws::emulated::call(kernel, arguments); }

#define threadIdx (ws::emulated::thread_index())
#define blockIdx (ws::emulated::block_index())
#define blockDim (ws::emulated::block_size())
#define gridDim (ws::emulated::grid_size())
constexpr int warpSize = 32;

WS_UNTRACED inline int __syncthreads_count(int vote) { return ws_emulator->barrier(vote != 0); }
inline void __syncthreads() { __syncthreads_count(0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { ws::emulated::gather(mask, char()); }
WS_UNTRACED inline unsigned __activemask() { return ws_emulator->converged(__builtin_return_address(0)); }
WS_UNTRACED inline void __threadfence() {
  ws_emulator->ordering(nullptr);
  ws_emulator->poll();
}
inline void __threadfence_block() {}
inline void __threadfence_system() { __threadfence(); }
WS_UNTRACED inline void __trap() { ws_emulator->trap(); }
inline void __brkpt() { __trap(); }
inline void __nanosleep(unsigned) { WS_ASK(poll)(); }
inline size_t __cvta_generic_to_shared(const void* pointer) { return WS_ASK(shared_address)(pointer); }
#define assert(condition) ((condition) ? void() : __trap())

// Advances with each call, so that a bounded spin ends.
WS_UNTRACED inline long long clock64() {
  static long long ticks = 0;
  return ticks += 64;
}
inline long clock() { return clock64(); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return ws::emulated::shuffle(mask, value, ws::emulated::lane() / width * width + (source & (width - 1)),
                               width);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = 32) {
  return ws::emulated::shuffle(mask, value, ws::emulated::lane() - int(distance), width);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32) {
  return ws::emulated::shuffle(mask, value, ws::emulated::lane() + int(distance), width);
}
// Unlike the others, this one may read from an earlier group.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const int lane = ws::emulated::lane(), source = (lane ^ bits) & 31;
  return ws::emulated::shuffle(mask, value, source / width > lane / width ? lane : source, 32);
}

#define WS_REDUCE(name, combined)                                                \
  template <class T>                                                             \
  T name(unsigned mask, T value) {                                               \
    return ws::emulated::reduce(mask, value, [](T a, T b) { return combined; }); \
  }
WS_REDUCE(__reduce_add_sync, a + b)
WS_REDUCE(__reduce_min_sync, min(a, b))
WS_REDUCE(__reduce_max_sync, max(a, b))
WS_REDUCE(__reduce_and_sync, a& b)
WS_REDUCE(__reduce_or_sync, a | b)
WS_REDUCE(__reduce_xor_sync, a ^ b)

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return __reduce_or_sync(mask, unsigned(vote != 0) << ws::emulated::lane());
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const auto all = ws::emulated::gather(mask, value);
  unsigned alike = 0;
  for (int i = 0; i < 32; ++i) alike |= unsigned(all.of[i] == value) << i;
  return alike & all.present;
}

#define WS_ATOMIC(name, updated)                                               \
  template <class T>                                                           \
  WS_UNTRACED T name(T* address, typename ws::emulated::Same<T>::Type value) { \
    ws_emulator->ordering(address);                                            \
    const T old = *address;                                                    \
    *address = (updated);                                                      \
    if (__builtin_memcmp(address, &old, sizeof old) == 0) ws_emulator->poll(); \
    return old;                                                                \
  }                                                                            \
  template <class T>                                                           \
  T name##_block(T* address, typename ws::emulated::Same<T>::Type value) {     \
    return name(address, value);                                               \
  }
WS_ATOMIC(atomicAdd, old + value)
WS_ATOMIC(atomicSub, old - value)
WS_ATOMIC(atomicExch, value)
WS_ATOMIC(atomicMin, min(old, value))
WS_ATOMIC(atomicMax, max(old, value))
WS_ATOMIC(atomicAnd, old& value)
WS_ATOMIC(atomicOr, old | value)
WS_ATOMIC(atomicXor, old ^ value)
WS_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
WS_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
WS_UNTRACED T atomicCAS(T* address, typename ws::emulated::Same<T>::Type expected,
                        typename ws::emulated::Same<T>::Type value) {
  ws_emulator->ordering(address);
  const T old = *address;
  if (old == expected) *address = value;
  if (old != expected || old == value) ws_emulator->poll();
  return old;
}

#define WS_LOAD(name)        \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
WS_LOAD(__ldg)
WS_LOAD(__ldca)
WS_LOAD(__ldcg)
WS_LOAD(__ldcs)
WS_LOAD(__ldlu)

template <class T>
T __ldcv(const T* address) {
  WS_ASK(poll)();
  return *address;
}

#define WS_STORE(name)                                                \
  template <class T>                                                  \
  void name(T* address, typename ws::emulated::Same<T>::Type value) { \
    *address = value;                                                 \
  }
WS_STORE(__stcg)
WS_STORE(__stcs)
WS_STORE(__stwb)
WS_STORE(__stwt)

// Candidates are compiled with -fsanitize=thread and linked without its runtime. These stand in for it.
extern "C" {
#define WS_OFF_STACK(address) (address < __builtin_frame_address(0) || address >= ws_emulator->stack)
#define WS_TRACE(name, bytes, store)                                       \
  WS_UNTRACED void __tsan_##name(void* address) {                          \
    if (WS_OFF_STACK(address)) ws_emulator->access(address, bytes, store); \
  }
#define WS_TRACE_SIZE(bytes)                                    \
  WS_UNTRACED void __tsan_volatile_read##bytes(void* address) { \
    if (!WS_OFF_STACK(address)) return;                         \
    ws_emulator->poll();                                        \
    ws_emulator->access(address, bytes, false);                 \
  }                                                             \
  WS_TRACE(volatile_write##bytes, bytes, true)                  \
  WS_TRACE(read##bytes, bytes, false)                           \
  WS_TRACE(write##bytes, bytes, true)                           \
  WS_TRACE(unaligned_read##bytes, 1, false)                     \
  WS_TRACE(unaligned_write##bytes, 1, true)
WS_TRACE_SIZE(1)
WS_TRACE_SIZE(2)
WS_TRACE_SIZE(4)
WS_TRACE_SIZE(8)
WS_TRACE_SIZE(16)
WS_UNTRACED void __tsan_read_range(void* address, long) { __tsan_read1(address); }
WS_UNTRACED void __tsan_write_range(void* address, long) { __tsan_write1(address); }
WS_UNTRACED void* __tsan_memcpy(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes); }
WS_UNTRACED void* __tsan_memset(void* to, int value, size_t bytes) { return memset(to, value, bytes); }
WS_UNTRACED void __tsan_init() {}
WS_UNTRACED void __tsan_func_entry(void*) {}
#ifdef __clang__
__attribute__((disable_sanitizer_instrumentation)) void __tsan_func_exit() {}
#else
WS_UNTRACED void __tsan_func_exit(void*) {}
#endif
}
