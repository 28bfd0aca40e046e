// The instructions of the library's wgmma.cuh, for the emulator.
#pragma once

#define WS_WGMMA_OF(Math, factors)                                                                           \
  template <int Transposed = 0, int Count>                                                                   \
  WS_UNTRACED void wgmma(Math, float(&d)[Count], u64 a, u64 b, bool add) {                                   \
    ws_emulator->wgmma({d, 2 * Count, warpsmith::abi::Factors::factors, add, false, Transposed != 0, a, b}); \
  }                                                                                                          \
  template <int Count>                                                                                       \
  WS_UNTRACED void wgmma(Math, float(&d)[Count], const u32* a, u64 b) {                                      \
    ws_emulator->wgmma(                                                                                      \
        {d, 2 * Count, warpsmith::abi::Factors::factors, true, true, true, 0, b, {a[0], a[1], a[2], a[3]}}); \
  }
WS_WGMMA_OF(Bf16, bf16)
WS_WGMMA_OF(F16, f16)
WS_WGMMA_OF(Tf32, tf32)

template <int Unused = 0, class Left, class Right, int Count>
WS_UNTRACED void wgmma(Fp8<Left, Right>, float (&d)[Count], u64 a, u64 b, bool add) {
  using warpsmith::abi::Factors;
  constexpr Factors all[2][2] = {{Factors::e4m3, Factors::e4m3_e5m2}, {Factors::e5m2_e4m3, Factors::e5m2}};
  ws_emulator->wgmma(
      {d, 2 * Count, all[same_type<Left, e5m2>][same_type<Right, e5m2>], add, false, false, a, b});
}

inline void begin_wgmmas() {}
inline void commit_wgmmas() { WS_ASK(commit)(warpsmith::abi::Queue::wgmmas); }

template <int Pending>
void wait_for_wgmmas() {
  WS_ASK(wait)(warpsmith::abi::Queue::wgmmas, Pending);
}

// The sums' address has gone to the emulator, so the compiler already reads them afresh after each wait.
template <class Value, int Count>
void settle(Value (&)[Count]) {}
