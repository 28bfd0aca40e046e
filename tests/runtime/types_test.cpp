#include <fmt/format.h>
#include <bit>
#include <cmath>

#include "base/random.hpp"
#include "runtime/types.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("an element's bits and its value go both ways, as the host's own types have them") {
  Rng rng(1);
  for (int i = 0; i < 2000; ++i) {
    const double value = std::ldexp(rng.uniform() - 0.5, static_cast<int>(rng.below(320)) - 160);
    REQUIRE(encoded(Type::f64, value) == std::bit_cast<std::uint64_t>(value));
    REQUIRE(encoded(Type::f32, value) == std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    REQUIRE(decoded(Type::f32, encoded(Type::f32, value)) == static_cast<float>(value));
    const std::uint64_t bits = rng.below(0x7c00) | (rng.next() & 0x8000U);
    for (const Type type : {Type::f16, Type::bf16}) REQUIRE(encoded(type, decoded(type, bits)) == bits);
  }
  CHECK((decoded(Type::f16, 0x7bff) == 65504 && decoded(Type::bf16, 0x3fc0) == 1.5 &&
         std::isnan(decoded(Type::f16, 0xffff))));
  CHECK((decoded(Type::i8, 0xff) == -1 && decoded(Type::u8, 0xff) == 255 &&
         decoded(Type::i32, 0x80000000) == -0x1p31));
}

TEST_CASE("8-bit floats round to even and saturate, and only e5m2 has an infinity") {
  for (const auto& [type, largest] : {std::pair(Type::e4m3, 0x7eU), std::pair(Type::e5m2, 0x7bU)}) {
    for (std::uint64_t bits = 0; bits < largest; ++bits) {
      const double value = decoded(type, bits);
      REQUIRE(encoded(type, -value) == (bits | 0x80U));
      REQUIRE(encoded(type, (value + decoded(type, bits + 1)) / 2) == bits + bits % 2);
    }
    CHECK(decoded(type, largest) == info(type).largest);
    CHECK(decoded(type, 1) == info(type).negligible);
    CHECK(encoded(type, 1e9) == largest);
    CHECK(std::isnan(decoded(type, encoded(type, NAN))));
    CHECK(std::isnan(decoded(type, 0xff)));
  }
  CHECK(decoded(Type::e4m3, encoded(Type::e4m3, -INFINITY)) == -448);
  CHECK(decoded(Type::e5m2, encoded(Type::e5m2, -INFINITY)) == -INFINITY);
}

TEST_CASE("each row of the table is a type that an operator can have and the judge can check") {
  const Scratch scratch;
  std::string tensors;
  std::string statements;
  for (const auto& row : type_table()) {
    CHECK(type_called(row.torch) == row.type);
    tensors += fmt::format(
        "in {0} x_{0}[N]; out {0} y_{0}[N]; reference y_{0}[n] {{ return x_{0}(N - 1 - n); }}\n", row.name);
    statements += fmt::format(
        "static_assert(8 * sizeof({0}) == {1}); y_{0}(threadIdx.x) = x_{0}(N - 1 - threadIdx.x);\n", row.name,
        row.bits);
  }
  scratch.write("flip.op", "op flip { dims N = 32; tolerance exact; stress 1;\n" + tensors + "}");
  const Finished checked =
      run_warpsmith({"check", scratch.write("flip.kern", "kernel flip : flip { grid 1; block N; cuda {\n" +
                                                             statements + "} }")});
  CHECK_CONTAINS(checked.output, "1 ok, 0 rejected");
}

}  // namespace
}  // namespace warpsmith::test
