// The maths functions of hooks. They take any numbers, and work in `real`. This is included inside each
// namespace that defines `real`, where it hides the global functions of the same names.

#define WS_REAL1(name)       \
  template <class A>         \
  WS_INLINE real name(A x) { \
    return ::name(real(x));  \
  }
#define WS_REAL2(name)               \
  template <class A, class B>        \
  WS_INLINE real name(A x, B y) {    \
    return ::name(real(x), real(y)); \
  }
// clang-format off
WS_REAL1(sqrt) WS_REAL1(rsqrt) WS_REAL1(cbrt)  WS_REAL1(expm1) WS_REAL1(log) WS_REAL1(log2)
WS_REAL1(log10) WS_REAL1(log1p) WS_REAL1(tan) WS_REAL1(atan) WS_REAL1(sinh)
WS_REAL1(cosh) WS_REAL1(erfc) WS_REAL1(fabs) WS_REAL1(floor) WS_REAL1(ceil) WS_REAL1(trunc)
WS_REAL1(round) WS_REAL1(rint)
WS_REAL2(pow) WS_REAL2(fmax) WS_REAL2(fmin) WS_REAL2(fmod) WS_REAL2(copysign)
// clang-format on
#undef WS_REAL1
#undef WS_REAL2

    // Of two integers, an integer.
    template <class A, class B>
    WS_INLINE auto min(A x, B y) {
  if constexpr (requires { x % y; }) {
    return ::min(decltype(x + y)(x), decltype(x + y)(y));
  } else {
    return fmin(x, y);
  }
}

template <class A, class B>
WS_INLINE auto max(A x, B y) {
  if constexpr (requires { x % y; }) {
    return ::max(decltype(x + y)(x), decltype(x + y)(y));
  } else {
    return fmax(x, y);
  }
}

// In float, these are a few instructions each, and right to about five digits.
template <class A>
WS_INLINE real exp2(A x) {
#ifndef WS_EMULATED
  if constexpr (sizeof(real) == 4) {
    float power = float(x);
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
    return power;
  }
#endif
  return ::exp2(real(x));
}

template <class A>
WS_INLINE real exp(A x) {
  return sizeof(real) == 4 ? exp2(real(x) * 1.44269504f) : ::exp(real(x));
}

// The same angle, between -pi and pi. The library's sine would put a long rare path into each element's code.
WS_INLINE float within_a_turn(float angle) {
  const float turns = ::rintf(angle * 0.159154943f);
  return ::fmaf(turns, 1.74845553e-7f, ::fmaf(turns, -6.28318548f, angle));
}

template <class A>
WS_INLINE real sin(A x) {
  if constexpr (sizeof(real) == 8) return ::sin(real(x));
  const float angle = within_a_turn(float(x));
  return fabs(angle) < real(0.1) ? angle * (1 - angle * angle / 6) : __sinf(angle);
}

template <class A>
WS_INLINE real cos(A x) {
  if constexpr (sizeof(real) == 8) return ::cos(real(x));
  return __cosf(within_a_turn(float(x)));
}

template <class A>
WS_INLINE real erf(A x) {
  if constexpr (sizeof(real) == 8) return ::erf(real(x));
  // A fit to the logarithm of erfc, which at 4 is too small to change a float's 1.
  constexpr float terms[] = {0.000142032219f, -0.00366423422f, 0.0308961212f,
                             -0.14969939f,    -0.918165481f,   -1.62792507f};
  const real size = fmin(fabs(x), 4);
  real sum = terms[0];
#pragma unroll
  for (int i = 1; i < 6; ++i) sum = sum * size + terms[i];
  return size < real(0.004) ? real(x) * real(1.1283792) : copysign(1 - exp2(sum * size), x);
}

template <class A>
WS_INLINE real sigmoid(A x) {
  real sum = 1 + exp(-real(x));
#ifndef WS_EMULATED
  if constexpr (sizeof(real) == 4) {
    float inverse = float(sum);
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(inverse));
    return inverse;
  }
#endif
  return 1 / sum;
}

template <class A>
WS_INLINE real tanh(A x) {
  if constexpr (sizeof(real) == 8) return ::tanh(real(x));
  // Near zero the difference would cancel.
  return fabs(x) < real(0.008) ? real(x) : 2 * sigmoid(2 * real(x)) - 1;
}

template <class A>
WS_INLINE real silu(A x) {
  return real(x) * sigmoid(x);
}

template <class A>
WS_INLINE real gelu(A x) {
  if constexpr (sizeof(real) == 8) return real(x) / 2 * (1 + erf(real(x) * 0.7071067811865476));
  // A fit to the logarithm of the normal distribution's tail. It falls for ever, so it needs no clamp.
  constexpr float terms[] = {-0.00050288519f, 0.00730075449f, -0.0523881921f,
                             -0.459368104f,   -1.15107018f,   -1};
  const real size = fabs(x);
  real sum = terms[0];
#pragma unroll
  for (int i = 1; i < 6; ++i) sum = sum * size + terms[i];
  return real(x) / 2 + size * (real(0.5) - exp2(sum));
}

template <class A>
WS_INLINE real gelu_tanh(A x) {
  const real v = real(x);
  return v * sigmoid(v * (real(1.5957691216057308) + real(0.07135481627260025) * v * v));
}
