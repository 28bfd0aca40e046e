// An element of an integer tensor fits CUDA's float and double forms of a function equally badly. These take
// it as a double.
#pragma once

#ifndef WS_EMULATED
namespace ws {
template <class T>
concept WideInteger = sizeof(T) == 8 && requires(T x) { x % x; };
}  // namespace ws

#define WS_OF_INTEGER1(name)   \
  template <ws::WideInteger A> \
  WS_INLINE double name(A x) { \
    return name(double(x));    \
  }
#define WS_OF_INTEGER2(name, Result)                  \
  template <class A, class B>                         \
    requires ws::WideInteger<A> || ws::WideInteger<B> \
  WS_INLINE auto name(A x, B y) {                     \
    return name(Result(x), Result(y));                \
  }
#define WS_OF_INTEGERS(a, b, c, d) WS_OF_INTEGER1(a) WS_OF_INTEGER1(b) WS_OF_INTEGER1(c) WS_OF_INTEGER1(d)
// clang-format off
WS_OF_INTEGERS(exp, exp2, exp10, expm1) WS_OF_INTEGERS(log, log2, log10, log1p)
WS_OF_INTEGERS(sqrt, rsqrt, cbrt, fabs) WS_OF_INTEGERS(sin, cos, tan, sinpi) WS_OF_INTEGERS(asin, acos, atan, cospi)
WS_OF_INTEGERS(sinh, cosh, tanh, logb) WS_OF_INTEGERS(asinh, acosh, atanh, nearbyint)
WS_OF_INTEGERS(erf, erfc, lgamma, tgamma) WS_OF_INTEGERS(floor, ceil, trunc, round) WS_OF_INTEGER1(rint)
WS_OF_INTEGER2(pow, double) WS_OF_INTEGER2(fmax, double) WS_OF_INTEGER2(fmin, double) WS_OF_INTEGER2(fmod, double)
WS_OF_INTEGER2(atan2, double) WS_OF_INTEGER2(hypot, double) WS_OF_INTEGER2(copysign, double)
WS_OF_INTEGER2(fdim, double) WS_OF_INTEGER2(remainder, double)
WS_OF_INTEGER2(min, (decltype(x + y))) WS_OF_INTEGER2(max, (decltype(x + y)))
// clang-format on
#undef WS_OF_INTEGERS
#undef WS_OF_INTEGER1
#undef WS_OF_INTEGER2
#endif
