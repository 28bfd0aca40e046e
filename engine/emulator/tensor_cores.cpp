#include "engine/emulator/tensor_cores.hpp"

#include <cstring>
#include <optional>

#include "engine/emulator/barriers.hpp"
#include "engine/emulator/memory.hpp"
#include "engine/emulator/scheduler.hpp"
#include "runtime/types.hpp"

namespace warpsmith::emulation {
namespace {

using abi::Factors;

// A warp multiplies 16 rows by 32 bytes of depth. Shared memory is read 16 bytes at a time.
constexpr unsigned warp_rows = 16;
constexpr unsigned most_depth = 32;
constexpr unsigned most_columns = 256;
constexpr unsigned fragment_row_bytes = 16;

using Four = float __attribute__((vector_size(16)));
// A value for each of a warp's rows.
using Column = std::array<Four, warp_rows / 4>;
using Left = std::array<Column, most_depth>;

void require_whole_warp(unsigned lanes) {
  if (lanes != whole_warp)
    fault("a tensor-core instruction needs all 32 lanes of its warp, and some have ended");
}

bool is_fp8(Factors factors) { return factors >= Factors::e4m3; }

unsigned per_word(Factors factors) {
  if (is_fp8(factors)) return 4;
  return factors == Factors::tf32 ? 1 : 2;
}

Factors left_of(Factors factors) {
  if (factors == Factors::e4m3_e5m2) return Factors::e4m3;
  return factors == Factors::e5m2_e4m3 ? Factors::e5m2 : factors;
}

Factors right_of(Factors factors) {
  if (factors == Factors::e4m3_e5m2) return Factors::e5m2;
  return factors == Factors::e5m2_e4m3 ? Factors::e4m3 : factors;
}

std::array<float, 256> every_value(Type type) {
  std::array<float, 256> values{};
  for (unsigned bits = 0; bits < values.size(); ++bits)
    values[bits] = static_cast<float>(decoded(type, bits));
  return values;
}

float widen_f16(unsigned bits) {
  constexpr unsigned exponent_field = 0x7c00;
  const unsigned moved = (bits & 0x8000U) << 16U | (bits & 0x7fffU) << 13U;
  if ((bits & exponent_field) == exponent_field) return std::bit_cast<float>(moved | 0x7f800000U);
  return std::bit_cast<float>(moved) * 0x1p112F;
}

// Writes the factors that `Words` words hold to `values`, in their order in memory.
template <unsigned Words>
void widen(Factors factors, const void* words, float* values) {
  if (is_fp8(factors)) {
    static const std::array tables{every_value(Type::e4m3), every_value(Type::e5m2)};
    const auto& table = tables[factors == Factors::e4m3 ? 0 : 1];
    for (unsigned i = 0; i < 4 * Words; ++i) values[i] = table[static_cast<const unsigned char*>(words)[i]];
    return;
  }
  if (factors == Factors::tf32) {
    std::array<std::uint32_t, Words> bits{};
    std::memcpy(bits.data(), words, sizeof bits);
    for (unsigned i = 0; i < Words; ++i) values[i] = std::bit_cast<float>(bits[i] & ~0x1fffU);
    return;
  }
  std::array<std::uint16_t, 2 * std::size_t{Words}> bits{};
  std::memcpy(bits.data(), words, sizeof bits);
  if (factors == Factors::bf16) {
    for (unsigned i = 0; i < 2 * Words; ++i) values[i] = std::bit_cast<float>(unsigned{bits[i]} << 16U);
  } else {
    for (unsigned i = 0; i < 2 * Words; ++i) values[i] = widen_f16(bits[i]);
  }
}

// Lane i holds word i % 4 of each half of rows i / 4 and i / 4 + 8.
void put_fragment(Left& left, Factors factors, unsigned lane, const unsigned* words) {
  std::array<float, 16> values{};
  widen<4>(left_of(factors), words, values.data());
  const unsigned count = per_word(factors);
  for (unsigned word = 0; word < 4; ++word) {
    const unsigned row = lane / 4 + word % 2 * 8;
    for (unsigned i = 0; i < count; ++i)
      left[(lane % 4 + word / 2 * 4) * count + i][row / 4][row % 4] = values[word * count + i];
  }
}

// Adds to `sums` the product of `left` and a column whose values lie `stride` apart.
void add_product(Column& sums, const Left& left, const float* right, std::size_t stride, unsigned depth) {
  Column product{};
  for (unsigned k = 0; k < depth; ++k) {
    const float factor = right[k * stride];
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) product[i] += left[k][i] * factor;
  }
#pragma GCC unroll 4
  for (unsigned i = 0; i < 4; ++i) sums[i] += product[i];
}

using FourWords = std::int32_t __attribute__((vector_size(16)));

Four masked(Four values, std::int32_t mask) {
  return std::bit_cast<Four>(std::bit_cast<FourWords>(values) & mask);
}
Four larger(Four one, Four other) { return one > other ? one : other; }
Four truncated(Four values) {
  return __builtin_convertvector(__builtin_convertvector(values, FourWords), Four);
}

// 2 to each value's exponent as it is stored, which for a subnormal is the least. 0 for a zero.
Four powers_of(Four values, float least) {
  const Four powers = masked(values, 0x7f800000);
  return powers > 0 ? larger(powers, Four{} + least) : powers;
}

float least_power(Factors one) { return one == Factors::e4m3 ? 0x1p-6F : 0x1p-14F; }

// Adds FP8 products as MMA-Sim (github.com/microsoft/MMA-Sim) describes. In each addition, the products and
// the sum so far are cut toward zero, 13 bits below the highest exponent among them, and so is the result
// below its own.
class Fp8Adder {
 public:
  Fp8Adder(const Left& left, Factors factors) : left_(left), least_right_(least_power(right_of(factors))) {
    for (unsigned k = 0; k < most_depth; ++k) {
      for (unsigned i = 0; i < 4; ++i)
        left_powers_[k][i] = powers_of(left[k][i], least_power(left_of(factors)));
    }
  }

  // One addition, of the products from `first` to before `end`.
  void add(Column& sums, const float* right, unsigned first, unsigned end) const {
    constexpr float kept = 0x1p13F;
    constexpr std::int32_t kept_bits = ~0x3ff;
    Column highest;
    Column exact = sums;
    for (unsigned i = 0; i < 4; ++i) highest[i] = larger(powers_of(sums[i], 0), Four{} + 0x1p-100F);
    for (unsigned k = first; k < end; ++k) {
      const Four power = powers_of(Four{} + right[k], least_right_);
#pragma GCC unroll 4
      for (unsigned i = 0; i < 4; ++i) {
        highest[i] = larger(highest[i], left_powers_[k][i] * power);
        exact[i] += left_[k][i] * right[k];
      }
    }
    Column to_units;
    Column units;
    for (unsigned i = 0; i < 4; ++i) {
      to_units[i] = kept / highest[i];
      units[i] = truncated(sums[i] * to_units[i]);
    }
    for (unsigned k = first; k < end; ++k) {
#pragma GCC unroll 4
      for (unsigned i = 0; i < 4; ++i) units[i] += truncated(left_[k][i] * right[k] * to_units[i]);
    }
    // An infinity or a NaN goes through as it is.
    for (unsigned i = 0; i < 4; ++i)
      sums[i] = exact[i] * 0 == 0 ? masked(units[i] / to_units[i], kept_bits) : exact[i];
  }

 private:
  const Left& left_;
  Left left_powers_;
  float least_right_;
};

// Of each 8 columns, lane i holds 2 (i % 4) and the next, in rows i / 4 and i / 4 + 8.
void read_sums(std::span<Column> columns, unsigned lane, const float* sums) {
  const unsigned row = lane / 4;
  for (std::size_t n = 2 * std::size_t{lane % 4}; n < columns.size(); n += 8, sums += 4) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) columns[n + i % 2][row / 4 + i / 2 * 2][row % 4] = sums[i];
  }
}

void write_sums(std::span<const Column> columns, unsigned lane, float* sums) {
  const unsigned row = lane / 4;
  for (std::size_t n = 2 * std::size_t{lane % 4}; n < columns.size(); n += 8, sums += 4) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) sums[i] = columns[n + i % 2][row / 4 + i / 2 * 2][row % 4];
  }
}

struct Mma {
  Factors factors;
  float* sums;
  const unsigned* a;
  std::array<unsigned, 2> b;
};

void multiply_fragments(Warp& warp, unsigned lanes) {
  require_whole_warp(lanes);
  const Factors factors = warp.operands_of<Mma>(0).factors;
  Left left;
  std::array<Column, 8> sums;
  std::array<std::array<unsigned, 8>, 8> right;
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const auto& own = warp.operands_of<Mma>(lane);
    put_fragment(left, factors, lane, own.a);
    right[lane / 4][lane % 4] = own.b[0];
    right[lane / 4][lane % 4 + 4] = own.b[1];
    read_sums(sums, lane, own.sums);
  }
  const auto fp8 = is_fp8(factors) ? std::optional<Fp8Adder>(std::in_place, left, factors) : std::nullopt;
  for (unsigned n = 0; n < 8; ++n) {
    std::array<float, most_depth> column;
    widen<8>(right_of(factors), right[n].data(), column.data());
    if (fp8) {
      // In two halves, as on sm_89.
      fp8->add(sums[n], column.data(), 0, most_depth / 2);
      fp8->add(sums[n], column.data(), most_depth / 2, most_depth);
    } else {
      add_product(sums[n], left, column.data(), 1, 8 * per_word(factors));
    }
  }
  for (unsigned lane = 0; lane < warp_size; ++lane) write_sums(sums, lane, warp.operands_of<Mma>(lane).sums);
}

// A matrix in shared memory, as a wgmma's descriptor gives it. Its rows come in groups of 8.
class DescribedMatrix {
 public:
  explicit DescribedMatrix(std::uint64_t bits)
      : start_(bytes_in(bits)),
        leading_(bytes_in(bits >> 16U)),
        stride_(bytes_in(bits >> 32U)),
        swizzle_(bits >> 62U == 0 ? 0 : 256U >> (bits >> 62U)) {
    if ((bits >> 49U & 7U) != 0)
      fault("compiles, but only a GPU can run it: a wgmma's descriptor has a base offset", Status::skipped);
  }

  // One half of the depth of a row.
  [[nodiscard]] const void* along_sum(unsigned row, unsigned half) const {
    if (swizzle_ == 0) return at(row / 8 * stride_ + row % 8 * fragment_row_bytes + half * leading_);
    return at(row / 8 * stride_ + row % 8 * swizzle_ + half * fragment_row_bytes);
  }

  // Of a matrix whose rows run along the sum: 8 columns from `n` on, in row `k`.
  [[nodiscard]] const void* across_sum(unsigned k, unsigned n) const {
    if (swizzle_ == 0) return at(k / 8 * leading_ + k % 8 * fragment_row_bytes + n / 8 * stride_);
    return at(k / 8 * stride_ + k % 8 * swizzle_ + 2 * n / swizzle_ * leading_ + 2 * n % swizzle_);
  }

 private:
  static unsigned bytes_in(std::uint64_t field) { return static_cast<unsigned>(field & 0x3fffU) << 4U; }

  [[nodiscard]] const void* at(unsigned offset) const {
    return shared_bytes(*running.block, swizzled(start_ + offset, swizzle_), fragment_row_bytes);
  }

  unsigned start_, leading_, stride_, swizzle_;
};

void widen_row(const DescribedMatrix& matrix, Factors factors, unsigned row, float* values) {
  widen<4>(factors, matrix.along_sum(row, 0), values);
  widen<4>(factors, matrix.along_sum(row, 1), values + 4 * std::size_t{per_word(factors)});
}

// Every lane's due wgmmas.
using Due = std::array<std::span<const abi::Wgmma>, warp_size>;

Left left_operand(const Warp& warp, const Due& due, std::size_t index) {
  const abi::Wgmma& product = due[0][index];
  Left left;
  if (product.from_registers) {
    for (unsigned lane = 0; lane < warp_size; ++lane)
      put_fragment(left, product.factors, lane, due[lane][index].a_words);
    return left;
  }
  const DescribedMatrix matrix(product.a);
  const auto first_row = static_cast<unsigned>(&warp - running.block->warps.data()) % 4 * warp_rows;
  for (unsigned row = 0; row < warp_rows; ++row) {
    std::array<float, most_depth> values{};
    widen_row(matrix, left_of(product.factors), first_row + row, values.data());
    for (unsigned k = 0; k < 8 * per_word(product.factors); ++k) left[k][row / 4][row % 4] = values[k];
  }
  return left;
}

void add_wgmma(std::span<Column> sums, const Left& left, const abi::Wgmma& product) {
  const DescribedMatrix matrix(product.b);
  const unsigned depth = 8 * per_word(product.factors);
  std::array<float, 8 * std::size_t{most_depth}> right;
  if (is_fp8(product.factors)) {
    const Fp8Adder adder(left, product.factors);
    for (unsigned n = 0; n < product.columns; ++n) {
      widen_row(matrix, right_of(product.factors), n, right.data());
      adder.add(sums[n], right.data(), 0, depth);
    }
    return;
  }
  for (unsigned n = 0; n < product.columns; n += 8) {
    if (product.transposed) {
      for (unsigned k = 0; k < depth; ++k)
        widen<4>(product.factors, matrix.across_sum(k, n), &right[8 * std::size_t{k}]);
      for (unsigned i = 0; i < 8; ++i) add_product(sums[n + i], left, &right[i], 8, depth);
    } else {
      for (unsigned i = 0; i < 8; ++i)
        widen_row(matrix, product.factors, n + i, &right[std::size_t{i} * most_depth]);
      for (unsigned i = 0; i < 8; ++i)
        add_product(sums[n + i], left, &right[std::size_t{i} * most_depth], 1, depth);
    }
  }
}

void complete_wgmmas(Warp& warp, unsigned lanes) {
  Due due;
  std::size_t count = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    due[lane] = warp.threads[lane].wgmmas.due(warp.operands_of<unsigned>(lane));
    count = std::max(count, due[lane].size());
  });
  if (std::ranges::any_of(due, [&](const auto& own) { return own.size() != count; }))
    fault("a wgmma needs all 32 lanes of its warp, and some did not start it");

  static std::array<Column, most_columns> columns;
  for (std::size_t i = 0; i < count; ++i) {
    const abi::Wgmma& product = due[0][i];
    const std::span sums(columns.data(), product.columns);
    // Products into the same sums mostly follow each other, and then share one trip to the lanes.
    const auto shares_sums = [&](std::size_t other) {
      return other < count && due[0][other].sums == product.sums && due[0][other].columns == product.columns;
    };
    if (!product.add) {
      std::ranges::fill(sums, Column{});
    } else if (i == 0 || !shares_sums(i - 1)) {
      for (unsigned lane = 0; lane < warp_size; ++lane) read_sums(sums, lane, due[lane][i].sums);
    }
    add_wgmma(sums, left_operand(warp, due, i), product);
    if (shares_sums(i + 1)) continue;
    for (unsigned lane = 0; lane < warp_size; ++lane) write_sums(sums, lane, due[lane][i].sums);
  }
}

// Lane i names row i % 8 of matrix i / 8, and holds word i % 4 of row i / 4 of each.
struct Matrices {
  unsigned char* row;
  unsigned* words;
};

template <class Move>
void for_each_word(Warp& warp, unsigned lanes, const Move& move) {
  require_whole_warp(lanes);
  std::array<unsigned char*, warp_size> rows{};
  for (unsigned lane = 0; lane < warp_size; ++lane) rows[lane] = warp.operands_of<Matrices>(lane).row;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    unsigned* const words = warp.operands_of<Matrices>(static_cast<unsigned>(lane)).words;
    for (std::size_t matrix = 0; matrix < 4; ++matrix) move(words[matrix], &rows[8 * matrix], lane);
  }
}

void load_words(Warp& warp, unsigned lanes) {
  for_each_word(warp, lanes, [](unsigned& word, unsigned char* const* rows, std::size_t lane) {
    std::memcpy(&word, rows[lane / 4] + lane % 4 * sizeof word, sizeof word);
  });
}

void load_transposed_words(Warp& warp, unsigned lanes) {
  for_each_word(warp, lanes, [](unsigned& word, unsigned char* const* rows, std::size_t lane) {
    std::array<std::uint16_t, 2> halves{};
    for (std::size_t i = 0; i < 2; ++i) std::memcpy(&halves[i], rows[lane % 4 * 2 + i] + lane / 4 * 2, 2);
    word = std::bit_cast<unsigned>(halves);
  });
}

void store_words(Warp& warp, unsigned lanes) {
  for_each_word(warp, lanes, [](const unsigned& word, unsigned char* const* rows, std::size_t lane) {
    std::memcpy(rows[lane / 4] + lane % 4 * sizeof word, &word, sizeof word);
  });
}

void move_matrices(Collective move, const void* row, const unsigned* words) {
  if (!check_access(row, fragment_row_bytes)) fault("ldmatrix and stmatrix take rows in shared memory");
  Matrices own{static_cast<unsigned char*>(const_cast<void*>(row)), const_cast<unsigned*>(words)};
  meet(whole_warp, move, &own);
}

}  // namespace

void load_matrices(unsigned* words, const void* row, bool transposed) {
  move_matrices(transposed ? load_transposed_words : load_words, row, words);
}

void store_matrices(void* row, const unsigned* words) { move_matrices(store_words, row, words); }

void mma(Factors factors, float* sums, const unsigned* a, unsigned b0, unsigned b1) {
  Mma own{factors, sums, a, {b0, b1}};
  meet(whole_warp, multiply_fragments, &own);
}

void wait_for_wgmmas(unsigned pending) {
  meet(whole_warp, complete_wgmmas, &pending);
  running.thread->wgmmas.retire(pending);
}

}  // namespace warpsmith::emulation
