// CUDA's vector types, maths functions and arithmetic intrinsics on the CPU. Fast intrinsics are exact here.
// The C library is declared by hand, because <cmath> would triple the time of a compile.
#pragma once

using size_t = decltype(sizeof 0);
using ptrdiff_t = long;

#define INFINITY (__builtin_huge_valf())
#define NAN (__builtin_nanf(""))

#define WS_VECTORS(name, T)                                                     \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
WS_VECTORS(char, signed char)
WS_VECTORS(uchar, unsigned char)
WS_VECTORS(short, short)
WS_VECTORS(ushort, unsigned short)
WS_VECTORS(int, int)
WS_VECTORS(uint, unsigned)
WS_VECTORS(longlong, long long)
WS_VECTORS(ulonglong, unsigned long long)
WS_VECTORS(float, float)
WS_VECTORS(double, double)
using dim3 = uint3;

// Each function comes as namef(float), and as an overload set that follows its arguments' type.
#define WS_MATH1(name)                                             \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline float name(float x) { return name##f(x); }                \
  inline double name(double x) { return __builtin_##name(x); }     \
  inline double name(int x) { return name(double(x)); }            \
  inline double name(long long x) { return name(double(x)); }
#define WS_MATH2(name)                                                         \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  template <class A, class B>                                                  \
  auto name(A x, B y) {                                                        \
    return decltype(x + y + 0.0f)(__builtin_##name(double(x), double(y)));     \
  }
// clang-format off
WS_MATH1(exp) WS_MATH1(exp2) WS_MATH1(exp10) WS_MATH1(expm1) WS_MATH1(log) WS_MATH1(log2) WS_MATH1(log10)
WS_MATH1(log1p) WS_MATH1(sqrt) WS_MATH1(cbrt) WS_MATH1(sin) WS_MATH1(cos) WS_MATH1(tan) WS_MATH1(asin)
WS_MATH1(acos) WS_MATH1(atan) WS_MATH1(sinh) WS_MATH1(cosh) WS_MATH1(tanh) WS_MATH1(asinh) WS_MATH1(acosh)
WS_MATH1(atanh) WS_MATH1(erf) WS_MATH1(erfc) WS_MATH1(lgamma) WS_MATH1(tgamma) WS_MATH1(fabs) WS_MATH1(floor)
WS_MATH1(ceil) WS_MATH1(trunc) WS_MATH1(round) WS_MATH1(rint) WS_MATH1(nearbyint) WS_MATH1(logb)
WS_MATH2(pow) WS_MATH2(fmax) WS_MATH2(fmin) WS_MATH2(fmod) WS_MATH2(atan2) WS_MATH2(hypot) WS_MATH2(copysign)
WS_MATH2(fdim) WS_MATH2(remainder) WS_MATH2(nextafter)

inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float ldexpf(float x, int exponent) { return __builtin_ldexpf(x, exponent); }
inline double ldexp(double x, int exponent) { return __builtin_ldexp(x, exponent); }
inline float scalbnf(float x, int exponent) { return ldexpf(x, exponent); }
inline float frexpf(float x, int* exponent) { return __builtin_frexpf(x, exponent); }
inline int ilogbf(float x) { return __builtin_ilogbf(x); }
inline float nanf(const char*) { return NAN; }
inline double nan(const char*) { return NAN; }
inline float rsqrtf(float x) { return float(1 / sqrt(double(x))); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline double sinpi(double x) { return sin(x * 3.141592653589793); }
inline double cospi(double x) { return cos(x * 3.141592653589793); }
inline float sinpif(float x) { return float(sinpi(x)); }
inline float cospif(float x) { return float(cospi(x)); }
inline void sincosf(float x, float* s, float* c) { *s = sinf(x), *c = cosf(x); }
inline void sincos(double x, double* s, double* c) { *s = sin(x), *c = cos(x); }
inline float normcdff(float x) { return erfcf(x * -0.70710678f) / 2; }
inline bool isnan(double x) { return x != x; }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }

// As on the GPU, a NaN loses to a number.
template <class A, class B> constexpr auto min(A a, B b) { using T = decltype(a + b); return T(b) < T(a) || a != a ? T(b) : T(a); }
template <class A, class B> constexpr auto max(A a, B b) { using T = decltype(a + b); return T(b) > T(a) || a != a ? T(b) : T(a); }
template <class T> constexpr T abs(T x) { return x < 0 ? T(-x) : x; }

inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __tanhf(float x) { return tanhf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline void __sincosf(float x, float* s, float* c) { sincosf(x, s, c); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fsub_rn(float x, float y) { return x - y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fdiv_rn(float x, float y) { return x / y; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __float2int_rn(float x) { return int(rintf(x)); }
inline int __float2int_rz(float x) { return int(x); }
inline int __float2int_rd(float x) { return int(floorf(x)); }
inline int __float2int_ru(float x) { return int(ceilf(x)); }
inline float __int2float_rn(int x) { return float(x); }
inline float __uint2float_rn(unsigned x) { return float(x); }
inline float __double2float_rn(double x) { return float(x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(unsigned(x)); }
inline int __mul24(int x, int y) { return x * y; }
inline unsigned __umul24(unsigned x, unsigned y) { return x * y; }
inline int __mulhi(int x, int y) { return int(1LL * x * y >> 32); }
inline unsigned __umulhi(unsigned x, unsigned y) { return unsigned(1ULL * x * y >> 32); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return unsigned((1ULL * high << 32 | low) << by % 32 >> 32); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return unsigned((1ULL * high << 32 | low) >> by % 32); }
// clang-format on

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned picked = 0;
  for (int byte = 0; byte < 4; ++byte)
    picked |= unsigned((1ULL * high << 32 | low) >> 8 * (selectors >> 4 * byte & 7) & 0xff) << 8 * byte;
  return picked;
}
