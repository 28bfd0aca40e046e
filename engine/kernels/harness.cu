// The judge's own kernels: inputs, comparisons and guard checks. They run on the GPU and on the emulator
// alike.
#include "warpsmith.cuh"

#include "harness_abi.hpp"

using namespace warpsmith::abi;

#define FOR_EACH(i, count) \
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < (count); i += u64(gridDim.x) * blockDim.x)

// Calls `use` with `memory` as a pointer to the type numbered as in the host's `Type`.
template <class Use>
WS_INLINE double typed(int type, void* memory, Use use) {
  int row = 0;
#define WS_TYPE(name, ...) \
  if (type == row++) return use(static_cast<name*>(memory));
#include "element_types.def"
#undef WS_TYPE
  return 0;
}

template <class T>
WS_INLINE double rounded(const T*, double value) {
  return double(T(value));
}

WS_INLINE u64 mix(u64 z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

WS_INLINE u64 draw(u64 seed, u64 index) { return mix(seed + index * 0x9e3779b97f4a7c15ull); }
WS_INLINE double unit_interval(u64 bits) { return double(bits >> 11) * 0x1p-53; }

// The emulator runs these kernels with one thread, so a warp may be narrower than 32.
WS_INLINE u32 lanes() { return min(blockDim.x, 32u); }

template <class T>
WS_INLINE T warp_sum(T value) {
  for (u32 distance = lanes() / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0u, value, distance);
  return value;
}

WS_INLINE void report(Tally* tally, const Tally& mine) {
  const Tally warp{warp_sum(mine.faults), 0, warp_sum(mine.squared_error), warp_sum(mine.squared_size)};
  if (mine.worst > *static_cast<volatile u64*>(&tally->worst)) atomicMax(&tally->worst, mine.worst);
  if (threadIdx.x % 32 != 0) return;
  if (warp.faults != 0) atomicAdd(&tally->faults, warp.faults);
  if (warp.squared_error != 0) atomicAdd(&tally->squared_error, warp.squared_error);
  if (warp.squared_size != 0) atomicAdd(&tally->squared_size, warp.squared_size);
}

WS_INLINE void note(Tally& tally, float error, u64 index) {
  tally.worst = max(tally.worst, u64(__float_as_uint(error) >> 8) << index_bits | (~index & index_mask));
}

WS_INLINE bool is_unsampled(double value) { return __builtin_bit_cast(u64, value) == unsampled; }

// A row keeps its start, its end, or a stretch in between, and always at least one element.
WS_INLINE bool is_masked(u64 bits, u64 column, u64 row) {
  const u64 a = (bits >> 2) % row, b = mix(bits) % row;
  return (bits % 4 != 0 && column < min(a, b)) || (bits % 4 != 1 && column > max(a, b));
}

extern "C" __global__ void generate(void* memory, int type, u64 count, u64 row, Recipe recipe, bool integer,
                                    double largest) {
  FOR_EACH(i, count) {
    const u64 bits = draw(recipe.seed + (recipe.nudged && i % 97 == 53 % count), i), more = mix(bits);
    double value;
    if (recipe.uniform) {
      value = recipe.first + unit_interval(bits) * (recipe.second - recipe.first + integer);
    } else {
      // Box and Muller's transform in f32; the last term fills the low bits of an f64.
      const float radius = sqrtf(-2 * logf((u32(bits >> 32) + 0.5f) * 0x1p-32f));
      value = recipe.first +
              recipe.second * (radius * cospif(u32(bits) * 0x1p-31f) + unit_interval(more) * 0x1p-24);
    }
    if (recipe.folded) value = fabs(value);
    if (recipe.sparse && more % 8 != 0) value = 0;
    value = value * recipe.scale + recipe.shift;
    if (recipe.unevenness > 1)
      value *= powf(float(recipe.unevenness), float(2 * unit_interval(draw(~recipe.seed, i / row)) - 1));
    if (recipe.wobble != 0) value *= more >> (2 + recipe.wobble) & 1 ? 1 + 0x1p-23 : 1 - 0x1p-23;
    if (recipe.offset_run != 0 && i % recipe.offset_period < recipe.offset_run) value += recipe.offset;
    value = fmin(fmax(integer ? floor(value) : value, -largest), largest);
    if (recipe.masked && is_masked(draw(~recipe.seed, i / row), i % row, row)) value = -INFINITY;
    typed(type, memory, [&](auto* elements) { return double(elements[i] = value); });
  }
}
WS_ENTRY(generate)

extern "C" __global__ void convert(void* to, int to_type, void* from, int from_type, u64 count) {
  FOR_EACH(i, count) {
    const double value = typed(from_type, from, [&](auto* elements) { return double(elements[i]); });
    typed(to_type, to, [&](auto* elements) { return double(elements[i] = value); });
  }
}
WS_ENTRY(convert)

// The mean size of each row, which the tolerance is relative to. Faults are values that the output cannot
// hold, but for those that are `allowed`.
extern "C" __global__ void typical_sizes(const double* reference, u64 count, u64 row, double largest,
                                         NotFinite allowed, double* typical, Tally* tally) {
  Tally mine;
  const u64 warps = u64(gridDim.x) * blockDim.x / lanes();
  for (u64 r = (u64(blockIdx.x) * blockDim.x + threadIdx.x) / lanes(); r * row < count; r += warps) {
    const u64 end = min((r + 1) * row, count);
    double sum = 0, counted = 0;
    for (u64 i = r * row + threadIdx.x % lanes(); i < end; i += lanes()) {
      const double size = fabs(reference[i]);
      if (is_unsampled(reference[i])) continue;
      ++counted;
      if (allowed == NotFinite::any ? !(size <= DBL_MAX) : allowed == NotFinite::infinities && size > DBL_MAX)
        continue;
      sum += size;
      if (size <= largest) continue;
      ++mine.faults;
      note(mine, 1, i);
    }
    const double mean = warp_sum(sum) / fmax(warp_sum(counted), 1.0);
    if (threadIdx.x % lanes() == 0) typical[r] = mean;
  }
  report(tally, mine);
}
WS_ENTRY(typical_sizes)

extern "C" __global__ void compare(Comparison c, Tally* tally) {
  Tally mine;
  FOR_EACH(i, c.count) {
    const double got = typed(c.type, reinterpret_cast<void*>(c.values),
                             [&](auto* values) { return double(values[i * c.stride]); });
    double want = reinterpret_cast<const double*>(c.reference)[i];
    // Outside the sample, all that is known of an element is that it is a number.
    if (is_unsampled(want) && got == got) continue;
    if (!(fabs(want) <= DBL_MAX) && !is_unsampled(want) && (got == want || (got != got && want != want)))
      continue;
    if (c.tolerance == 0) want = typed(c.rounding, nullptr, [&](auto* type) { return rounded(type, want); });
    const double distance = fabs(got - want);
    mine.squared_size += want * want;
    if (distance <= c.negligible) continue;
    const u64 row = c.count >> 32 ? i / c.row : u32(i) / u32(c.row);
    const double error = distance / (fabs(want) + reinterpret_cast<const double*>(c.typical)[row]);
    mine.squared_error += distance * distance;
    // Written so that NaN is a fault, and the worst one.
    if (!(error <= c.tolerance)) ++mine.faults;
    note(mine, error < 1e30 ? float(error) : 1e30f, i);
  }
  report(tally, mine);
}
WS_ENTRY(compare)

// Counts the bytes that differ from `original`, or, if that is null, from `pattern`.
extern "C" __global__ void changes(const u8* memory, const u8* original, u32 pattern, u64 bytes,
                                   Tally* tally) {
  Tally mine;
  const auto check_bytes = [&](u64 first, u64 end) {
    for (u64 i = first; i < end; ++i) {
      if (memory[i] == (original ? original[i] : u8(pattern))) continue;
      ++mine.faults;
      note(mine, 1, i);
    }
  };
  const u64 head = min(bytes, -reinterpret_cast<u64>(memory) % 16), chunks = (bytes - head) / 16;
  FOR_EACH(chunk, chunks) {
    const u64 at = head + chunk * 16;
    const u32 word = pattern * 0x01010101u;
    const uint4 got = *reinterpret_cast<const uint4*>(memory + at);
    const uint4 want =
        original ? *reinterpret_cast<const uint4*>(original + at) : uint4{word, word, word, word};
    if ((got.x ^ want.x) | (got.y ^ want.y) | (got.z ^ want.z) | (got.w ^ want.w)) check_bytes(at, at + 16);
  }
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    check_bytes(0, head);
    check_bytes(head + chunks * 16, bytes);
  }
  report(tally, mine);
}
WS_ENTRY(changes)

// Adds a hash of the memory to the tally's `faults`.
extern "C" __global__ void checksum(const u64* words, u64 count, Tally* tally) {
  Tally mine;
  FOR_EACH(i, count) mine.faults += draw(words[i], i);
  report(tally, mine);
}
WS_ENTRY(checksum)
