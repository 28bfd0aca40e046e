// How a template of attention_decode finds its queries and keys, and joins results over parts of the keys.
// Include vectors.cuh, ampere.cuh and epilogues.cuh first.

// The queries that share a head of keys lie token by token, `Group` heads to each. A tile is 16 of them.
template <int Group, int Tokens>
struct QueryTile {
  int b, key_head, first_row;

  WS_INLINE bool has(int row) const { return first_row + row < Group * Tokens; }
  // Rows beyond the last query repeat it.
  WS_INLINE int token(int row) const { return min(first_row + row, Group * Tokens - 1) / Group; }
  WS_INLINE int head(int row) const {
    return key_head * Group + min(first_row + row, Group * Tokens - 1) % Group;
  }
};

// A tile's rows of a [B, S, H, D] tensor or view, as a matrix that `stage_rows` takes.
template <class Tile, class Array>
struct TileRows {
  using Element = typename Array::Element;

  Tile tile;
  Array all;

  WS_INLINE Element& operator()(int row, int d) const {
    return all(tile.b, tile.token(row), tile.head(row), d);
  }
  WS_INLINE bool has(int row, int) const { return tile.has(row); }
  WS_INLINE bool aligned() const { return all.aligned(); }
};

template <class Tile, class Array>
WS_INLINE TileRows<Tile, Array> rows_of(const Tile& tile, const Array& all) {
  return {tile, all};
}

// `count` keys or values of one head, from `slot` of a page on, as a matrix.
template <class Array>
WS_INLINE auto slots_of(const Array& cache, int page, int slot, int count, int head) {
  return ws::View<typename Array::Element, 2>{&cache(page, slot, head, 0),
                                              {count, cache.extent(3)},
                                              {cache.stride(1), cache.stride(3)},
                                              cache.aligned()};
}

// The keys from `first`, a multiple of 16, to before `end`.
struct KeyRun {
  int first, end;
};

// What a tile's queries see of a cache with room for `capacity` keys. The whole warp must construct it.
template <int Group, int Tokens, class Hooks>
class CacheSight {
 public:
  WS_INLINE CacheSight(const Hooks& hooks, const QueryTile<Group, Tokens>& tile, float scale, int capacity)
      : hooks_(hooks), b_(tile.b), scale_(scale) {
    const int length = min(max(hooks.length(b_), 0), capacity);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Query& query = queries_[half];
      query.token = tile.token(row_of_sum(2 * half));
      query.head = tile.head(row_of_sum(2 * half));
      query.position = length - Tokens + query.token;
      if (query.position < 0) continue;
      const int first = max(hooks.first_key(b_, query.head, query.position), 0);
      const int last = min(hooks.last_key(b_, query.head, query.position), length - 1);
      if (first <= last) query.keys = {first, last + 1};
    }
    by_any_.end = __reduce_max_sync(~0u, max(queries_[0].keys.end, queries_[1].keys.end));
    const int first = __reduce_min_sync(~0u, min(queries_[0].keys.first, queries_[1].keys.first));
    by_any_.first = min(first, by_any_.end) / 16 * 16;
  }

  // One of `parts` even shares of the keys that some query sees. It may be empty.
  WS_INLINE KeyRun share(int part, int parts) const {
    const int each = (u32(by_any_.end - by_any_.first + 15) / 16 + parts - 1) / parts * 16;
    const int first = by_any_.first + part * each;
    return {first, min(first + each, by_any_.end)};
  }

  // A bit for each of this thread's scores of the 16 keys from `key` on: whether its query's range has it.
  WS_INLINE u32 in_range(int key) const {
    return bits_of(key,
                   [](const Query& query, int j) { return j >= query.keys.first && j < query.keys.end; });
  }

  // The same for what a mask lets through. Some query must see a key.
  template <class Mask>
  WS_INLINE u32 unmasked(const Mask& mask, int key) const {
    return bits_of(
        key, [&](const Query& query, int j) { return mask(b_, query.token, min(j, by_any_.end - 1)) != 0; });
  }

  // Turns products of queries and keys into scores for a softmax in base 2. Those not `seen` get -infinity.
  WS_INLINE void score(Sums<16>& products, int key, u32 seen) const {
    constexpr float log2_e = 1.44269504f;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const Query& query = queries_[i % 4 / 2];
      const int j = key + column_of_sum(i);
      float& value = products.at[i];
      value = seen >> i & 1 ? log2_e * hooks_.score(b_, query.head, query.position, j, value * scale_)
                            : -INFINITY;
    }
  }

 private:
  struct Query {
    int token, head, position;
    KeyRun keys = {INT_MAX, 0};
  };

  template <class Test>
  WS_INLINE u32 bits_of(int key, Test test) const {
    u32 bits = 0;
#pragma unroll
    for (int i = 0; i < 8; ++i) bits |= u32(test(queries_[i % 4 / 2], key + column_of_sum(i))) << i;
    return bits;
  }

  const Hooks& hooks_;
  int b_;
  float scale_;
  Query queries_[2];
  KeyRun by_any_;
};

// A query's result over some of the keys is left as a record of `Width + 4` floats: its weighted sums of the
// values, then the peak score that its weights are relative to, and then their total.

// The online softmax in base 2 of a warp's 16 queries, whose result is such a record for each.
template <int Width>
class PartialSoftmax {
 public:
  // Turns scores into weights. The sums so far must then go through `rescale`.
  WS_INLINE void weigh(Sums<16>& scores) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float* const own = scores.at + 2 * half;
      const float highest = fmaxf(fmaxf(own[0], own[1]), fmaxf(own[4], own[5]));
      const float peak = fmaxf(peak_[half], reduce_row<4>(highest, nullptr, Max()));
      factor_[half] = fast_exp2(peak_[half] - peak);
      peak_[half] = peak;
      total_[half] *= factor_[half];
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      scores.at[i] = fast_exp2(scores.at[i] - peak_[i % 4 / 2]);
      total_[i % 4 / 2] += scores.at[i];
    }
  }

  // Only the first `Rows` queries count, here and below.
  template <int Rows>
  WS_INLINE void rescale(Sums<Width>& sums) const {
#pragma unroll
    for (int i = 0; i < Width / 2; ++i) {
      if (Rows > 8 || i % 4 < 2) sums.at[i] *= factor_[i % 4 / 2];
    }
  }

  // Writes their records end to end.
  template <int Rows>
  WS_INLINE void leave(float* records, const Sums<Width>& sums) const {
#pragma unroll
    for (int half = 0; 8 * half < Rows; ++half) {
      const float total = reduce_row<4>(total_[half], nullptr, Sum());
      if (row_of_sum(2 * half) >= Rows) continue;
      float* const record = records + row_of_sum(2 * half) * (Width + 4);
#pragma unroll
      for (int i = 2 * half; i < Width / 2; i += 4)
        store<2, float>(record[column_of_sum(i)], {{sums.at[i], sums.at[i + 1]}});
      if (column_of_sum(0) == 0) store<2, float>(record[Width], {{peak_[half], total}});
    }
  }

 private:
  // Finite, so that a query whose keys are all hidden so far gives zeros.
  float peak_[2] = {-FLT_MAX, -FLT_MAX}, total_[2] = {}, factor_[2];
};

// Four columns of a record.
template <int Width>
class Attended {
 public:
  // Joins columns `d` to `d + 3` of `count` records that lie `distance` floats apart, in a fixed order. The
  // loads of `Together` records are in flight at once.
  template <int Together>
  WS_INLINE void join(const float* records, int count, int distance, int d) {
#pragma unroll 1
    for (int first = 0; first < count; first += Together) {
      Vector<float, 4> sums[Together];
      Vector<float, 2> tails[Together];
      float peak = peak_;
#pragma unroll
      for (int i = 0; i < Together; ++i) {
        const float* const record = records + min(first + i, count - 1) * distance;
        sums[i] = load<4>(record[d]);
        tails[i] = load<2>(record[Width]);
        peak = fmaxf(peak, tails[i].at[0]);
      }
      const float own = fast_exp2(peak_ - peak);
      peak_ = peak;
      total_ *= own;
      for (float& sum : sums_.at) sum *= own;
#pragma unroll
      for (int i = 0; i < Together; ++i) {
        const float factor = first + i < count ? fast_exp2(tails[i].at[0] - peak) : 0;
        total_ += factor * tails[i].at[1];
#pragma unroll
        for (int j = 0; j < 4; ++j) sums_.at[j] += factor * sums[i].at[j];
      }
    }
  }

  // Writes them to a record in scratch.
  WS_INLINE void leave(float* record, int d) const {
    __stcg(reinterpret_cast<float4*>(record + d), float4{sums_.at[0], sums_.at[1], sums_.at[2], sums_.at[3]});
    if (d == 0) store<2, float>(record[Width], {{peak_, total_}});
  }

  // Writes the four elements of the output from `first` on. They are zeros if no key was seen.
  template <class Element>
  WS_INLINE void finish(Element& first) const {
    const float factor = total_ == 0 ? 0 : __fdividef(1, total_);
    Vector<Element, 4> values;
#pragma unroll
    for (int j = 0; j < 4; ++j) values.at[j] = factor * sums_.at[j];
    store(first, values);
  }

 private:
  Vector<float, 4> sums_ = {};
  float peak_ = -FLT_MAX, total_ = 0;
};
