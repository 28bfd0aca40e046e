// What stands before a user's own .cu file. It is C++11, and every name in it begins with ws_.
#pragma once

#ifdef WS_EMULATED
#include "emulated_cuda.cuh"
#undef __constant__
#define __constant__ __attribute__((visibility("default")))
#define __maxnreg__(registers)
#define WS_PLAIN_ENTRY(...) \
  WS_EXPORT void ws_entry_plain(void** ws_arguments) { ws::emulated::call(__VA_ARGS__, ws_arguments); }
#elif defined(__CUDACC_RTC__)
#define WS_PLAIN_ENTRY(...)
#else
// This makes nvcc compile the kernel, and write the linker's name for it in the PTX.
#define WS_PLAIN_ENTRY(...)                       \
  extern "C" {                                    \
  __device__ void* ws_entry = (void*)__VA_ARGS__; \
  }
#endif

// A pointer's kind is 0, an integer's its size, and a real number's the negative of its size. This one fits
// all.
#define WS_ANY_KIND 9999
template <class ws_T>
struct ws_kind {
  static constexpr int ws_value = (__is_class(ws_T) ? -1 : 1) * int(sizeof(ws_T));
};
template <class ws_T>
struct ws_kind<ws_T*> {
  static constexpr int ws_value = 0;
};
template <>
struct ws_kind<float> {
  static constexpr int ws_value = -4;
};
template <>
struct ws_kind<double> {
  static constexpr int ws_value = -8;
};

// Whether a kernel's parameters are of the first of these kinds. Arguments beyond them do no harm.
template <class ws_Kernel, int... ws_Kinds>
struct ws_fits {
  static constexpr bool ws_value = false;
};
template <int... ws_Kinds>
struct ws_fits<void (*)(), ws_Kinds...> {
  static constexpr bool ws_value = true;
};
template <class ws_First, class... ws_Rest, int ws_Kind, int... ws_Kinds>
struct ws_fits<void (*)(ws_First, ws_Rest...), ws_Kind, ws_Kinds...> {
  static constexpr bool ws_value = (ws_Kind == WS_ANY_KIND || ws_kind<ws_First>::ws_value == ws_Kind) &&
                                   ws_fits<void (*)(ws_Rest...), ws_Kinds...>::ws_value;
};

// The linker's name for ws_signature<decltype(ws_parameters_of(&kernel))> spells out a kernel's parameters.
template <int ws_Kind, class ws_T>
struct ws_parameter {};
template <class... ws_T>
struct ws_parameters {};
template <class... ws_T>
__host__ __device__ ws_parameters<ws_parameter<ws_kind<ws_T>::ws_value, ws_T>...> ws_parameters_of(
    void (*)(ws_T...));
template <class ws_T>
__global__ void ws_signature() {}
