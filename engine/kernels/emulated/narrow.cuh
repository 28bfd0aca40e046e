// What cuda_fp16.h and cuda_bf16.h have in common: a 16-bit float, a pair of them, and their arithmetic,
// which rounds after each operation. Names begin with ws_ because a user's genes are macros by now.
#pragma once

template <class ws_Format>
struct ws_narrow {
  unsigned short ws_bits;

  ws_narrow() = default;
  ws_narrow(float ws_wide) : ws_bits(ws_Format::ws_round(ws_wide)) {}
  operator float() const { return ws_Format::ws_widen(ws_bits); }
};

template <class ws_Format>
struct alignas(4) ws_pair {
  ws_narrow<ws_Format> x, y;
};

#define WS_NARROW       \
  template <class ws_F> \
  ws_narrow<ws_F>
#define WS_PAIR         \
  template <class ws_F> \
  ws_pair<ws_F>

#define WS_UNARY(name, pair_name, result)    \
  WS_NARROW name(ws_narrow<ws_F> ws_given) { \
    const float ws_a = ws_given;             \
    return result;                           \
  }                                          \
  WS_PAIR pair_name(ws_pair<ws_F> ws_a) { return {name(ws_a.x), name(ws_a.y)}; }
WS_UNARY(__hneg, __hneg2, -ws_a)
WS_UNARY(__habs, __habs2, fabsf(ws_a))
WS_UNARY(hexp, h2exp, expf(ws_a))
WS_UNARY(hexp2, h2exp2, exp2f(ws_a))
WS_UNARY(hlog, h2log, logf(ws_a))
WS_UNARY(hsqrt, h2sqrt, sqrtf(ws_a))
WS_UNARY(hrsqrt, h2rsqrt, rsqrtf(ws_a))
WS_UNARY(hrcp, h2rcp, 1 / ws_a)
WS_NARROW operator-(ws_narrow<ws_F> ws_a) { return __hneg(ws_a); }
WS_PAIR operator-(ws_pair<ws_F> ws_a) { return __hneg2(ws_a); }

#define WS_BINARY(name, pair_name, result)                            \
  WS_NARROW name(ws_narrow<ws_F> ws_left, ws_narrow<ws_F> ws_right) { \
    const float ws_a = ws_left, ws_b = ws_right;                      \
    return result;                                                    \
  }                                                                   \
  WS_PAIR pair_name(ws_pair<ws_F> ws_a, ws_pair<ws_F> ws_b) {         \
    return {name(ws_a.x, ws_b.x), name(ws_a.y, ws_b.y)};              \
  }
#define WS_OPERATOR(sign, name, pair_name)                          \
  WS_BINARY(name, pair_name, ws_a sign ws_b)                        \
  WS_BINARY(operator sign, operator sign, ws_a sign ws_b)           \
  template <class ws_F, class ws_Other>                             \
  auto& operator sign##=(ws_narrow<ws_F>& ws_a, ws_Other ws_b) {    \
    return ws_a = name(ws_a, ws_narrow<ws_F>(ws_b));                \
  }                                                                 \
  template <class ws_F>                                             \
  auto& operator sign##=(ws_pair<ws_F>& ws_a, ws_pair<ws_F> ws_b) { \
    return ws_a = pair_name(ws_a, ws_b);                            \
  }
WS_OPERATOR(+, __hadd, __hadd2)
WS_OPERATOR(-, __hsub, __hsub2)
WS_OPERATOR(*, __hmul, __hmul2)
WS_OPERATOR(/, __hdiv, __h2div)
WS_BINARY(__hmax, __hmax2, fmaxf(ws_a, ws_b))
WS_BINARY(__hmin, __hmin2, fminf(ws_a, ws_b))

WS_NARROW __hfma(ws_narrow<ws_F> ws_a, ws_narrow<ws_F> ws_b, ws_narrow<ws_F> ws_c) {
  return fmaf(ws_a, ws_b, ws_c);
}
WS_PAIR __hfma2(ws_pair<ws_F> ws_a, ws_pair<ws_F> ws_b, ws_pair<ws_F> ws_c) {
  return {__hfma(ws_a.x, ws_b.x, ws_c.x), __hfma(ws_a.y, ws_b.y, ws_c.y)};
}

inline bool __heq(float ws_a, float ws_b) { return ws_a == ws_b; }
inline bool __hlt(float ws_a, float ws_b) { return ws_a < ws_b; }
inline bool __hle(float ws_a, float ws_b) { return ws_a <= ws_b; }
inline bool __hgt(float ws_a, float ws_b) { return ws_a > ws_b; }
inline bool __hge(float ws_a, float ws_b) { return ws_a >= ws_b; }
inline bool __hisnan(float ws_a) { return ws_a != ws_a; }

template <class ws_F>
float __low2float(ws_pair<ws_F> ws_a) {
  return ws_a.x;
}
template <class ws_F>
float __high2float(ws_pair<ws_F> ws_a) {
  return ws_a.y;
}

// The conversions, whose names hold `half` or `bfloat16`.
#define WS_CONVERSIONS(word, One, Two)                                              \
  inline float __##word##2float(One ws_a) { return ws_a; }                          \
  inline One __float2##word(float ws_a) { return ws_a; }                            \
  inline One __float2##word##_rn(float ws_a) { return ws_a; }                       \
  inline One __int2##word##_rn(int ws_a) { return float(ws_a); }                    \
  inline float2 __##word##22float2(Two ws_a) { return {ws_a.x, ws_a.y}; }           \
  inline Two __float2##word##2_rn(float ws_a) { return {ws_a, ws_a}; }              \
  inline Two __floats2##word##2_rn(float ws_a, float ws_b) { return {ws_a, ws_b}; } \
  inline Two __float22##word##2_rn(float2 ws_a) { return {ws_a.x, ws_a.y}; }        \
  inline Two __##word##2##word##2(One ws_a) { return {ws_a, ws_a}; }                \
  inline Two __halves2##word##2(One ws_a, One ws_b) { return {ws_a, ws_b}; }        \
  inline Two make_##word##2(One ws_a, One ws_b) { return {ws_a, ws_b}; }            \
  inline One __low2##word(Two ws_a) { return ws_a.x; }                              \
  inline One __high2##word(Two ws_a) { return ws_a.y; }                             \
  inline unsigned short __##word##_as_ushort(One ws_a) { return ws_a.ws_bits; }     \
  inline One __ushort_as_##word(unsigned short ws_a) { return __builtin_bit_cast(One, ws_a); }
