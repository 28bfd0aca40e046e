// wgmma with weights in registers on its left, and rows of x on its right. Include operands.cuh first.

#ifdef WS_EMULATED
template <class Math, int Count>
WS_UNTRACED void add_product(Math, float (&d)[Count], const u32 (&a)[4], u64 b) {
  using warpsmith::abi::Factors;
  ws_emulator->wgmma({.sums = d,
                      .columns = 2 * Count,
                      .factors = same_type<Math, Bf16> ? Factors::bf16 : Factors::f16,
                      .from_registers = true,
                      .b = b,
                      .a_words = {a[0], a[1], a[2], a[3]}});
}
#else
// add_product(math, d, a, b) starts d += a·bᵀ, with `a` as for mma.sync and `b` from `Operand::at`.
#define WS_ADD_PRODUCT_OF(Math, type, columns, count, operands)                                           \
  WS_INLINE void add_product(Math, float(&d)[count], const u32(&a)[4], u64 b) {                           \
    asm volatile("{\n.reg .pred add;\nsetp.eq.b32 add, 0, 0;\nwgmma.mma_async.sync.aligned.m64n" #columns \
                 "k16.f32." type "." type " {" WS_NAMES_##count "}, " operands ", add, 1, 1, 0;\n}"       \
                 : WS_SUMS_##count                                                                        \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));                                   \
  }
#define WS_ADD_PRODUCT(columns, count, operands)            \
  WS_ADD_PRODUCT_OF(Bf16, "bf16", columns, count, operands) \
  WS_ADD_PRODUCT_OF(F16, "f16", columns, count, operands)
WS_ADD_PRODUCT(8, 4, "{%4, %5, %6, %7}, %8")
WS_ADD_PRODUCT(16, 8, "{%8, %9, %10, %11}, %12")
WS_ADD_PRODUCT(32, 16, "{%16, %17, %18, %19}, %20")
WS_ADD_PRODUCT(48, 24, "{%24, %25, %26, %27}, %28")
WS_ADD_PRODUCT(64, 32, "{%32, %33, %34, %35}, %36")
WS_ADD_PRODUCT(128, 64, "{%64, %65, %66, %67}, %68")
#endif
