// The softmax of attention, kept running over blocks of keys. Include vectors.cuh and epilogues.cuh first.
// It works on a warp's 16 rows of scores, of which each thread holds parts of two.

template <int Width>
class RunningSoftmax {
 public:
  // Hides the scores of keys beyond `keys`, and with `Causal` those after each row's own position.
  template <int Count, bool Causal>
  static WS_INLINE void mask(float* scores, int first_row, int first_key, int keys) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const int end = Causal ? min(keys, first_row + row_of_sum(i) + 1) : keys;
      if (i / 4 * 8 + i % 2 >= end - first_key - column_of_sum(0)) scores[i] = -INFINITY;
    }
  }

  // Turns scores into weights. The sums so far must then go through `rescale`.
  template <int Count>
  WS_INLINE void weigh(float* scores) {
    raise_peaks<Count>(scores);
    exponentiate<Count>(scores);
  }

  // Whether one of this thread's scores would weigh over 256. Until one does, the peaks can stay as they are.
  template <int Count>
  WS_INLINE bool outgrown_by(const float* scores) const {
    return fmaxf(own_peak<Count>(scores, 0) - peak_[0], own_peak<Count>(scores, 1) - peak_[1]) > 8 / scale;
  }

  template <int Count>
  WS_INLINE void raise_peaks(const float* scores) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const float peak = reduce_row<4>(own_peak<Count>(scores, row), nullptr, Max());
      factor_[row] = fast_exp2((peak_[row] - peak) * scale);
      peak_[row] = peak;
      norm_[row] *= factor_[row];
    }
  }

  template <int Count>
  WS_INLINE void exponentiate(float* scores) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      scores[i] = fast_exp2(fmaf(scores[i], scale, -peak_[i % 4 / 2] * scale));
      norm_[i % 4 / 2] += scores[i];
    }
  }

  WS_INLINE void rescale(float* sums) const {
#pragma unroll
    for (int i = 0; i < Width / 2; ++i) sums[i] *= factor_[i % 4 / 2];
  }

  WS_INLINE void finish(float* sums) {
#pragma unroll
    for (int row = 0; row < 2; ++row) factor_[row] = __fdividef(1, reduce_row<4>(norm_[row], nullptr, Sum()));
    rescale(sums);
  }

 private:
  template <int Count>
  WS_INLINE float own_peak(const float* scores, int row) const {
    float peak = peak_[row];
#pragma unroll
    for (int i = 2 * row; i < Count; i += 4) peak = fmaxf(peak, fmaxf(scores[i], scores[i + 1]));
    return peak;
  }

  static_assert(Width == 64 || Width == 128);
  // log2(e) / sqrt(Width)
  static constexpr float scale = Width == 64 ? 0.180336880f : 0.127517431f;
  // Finite, so that a row whose keys are all hidden so far gives zeros.
  float peak_[2] = {-1e30f, -1e30f}, norm_[2] = {}, factor_[2];
};

// Weights as the left operand of the next product: four words for each 16 keys.
template <int Count>
WS_INLINE void pack_weights(u32* words, const float* weights) {
#pragma unroll
  for (int i = 0; i < Count / 2; ++i) words[i] = pack_bf16(weights[2 * i], weights[2 * i + 1]);
}

// Work in an order that keeps the keys of `Together` heads in L2, the longest causal rows first: the head,
// counted over the whole batch, and the tile of rows.
template <int Together>
WS_INLINE int2 head_and_tile(int index, int heads, int tiles) {
  const int2 place = grouped_tile<Together>(index, heads, tiles);
  return {place.x, tiles - 1 - place.y};
}
