// How a template of the attention family finds the keys that its queries see, and takes their scores through
// a member's hooks. Include vectors.cuh, ampere.cuh and epilogues.cuh first.

// How much of a tile of queries by a block of keys the mask tensor lets through.
enum class Cover : u8 { none, some, all };

struct KeyBlock {
  int first_key;
  Cover cover;
  // The blocks below it are known to be let through whole, down to this key.
  int whole_from = 0;
};

// A thread's part of the mask, for a warp's 16 queries and one block: a bit for each of its scores.
struct MaskBits {
  u64 rows[2];
};

// The mask tensor, summed up for tiles of `Queries` by blocks of `Keys`.
template <int Queries, int Keys>
struct MaskSummary {
  ws::Tensor<u8, 3> covers;  // [batch, tile, block]
  ws::Tensor<u64, 4> bits;   // [batch, tile, block, 4 * Queries], written only where the cover is `some`

  // Each block of `Threads` threads sums up one tile. A mask that the whole batch shares is read once.
  template <int Threads, class Mask>
  WS_INLINE void write(const Mask& mask) const {
    const int block = blockIdx.x % covers.extent(2), tile = blockIdx.x / covers.extent(2) % covers.extent(1);
    const int b = blockIdx.x / covers.extent(2) / covers.extent(1);
    const bool common = mask.stride(0) == 0;
    if (common && b > 0) return;
    const int end = common ? covers.extent(0) : b + 1;
    const auto at = [&](int row, int column, int run) -> auto& {
      return mask(b, min(tile * Queries + row, mask.extent(1) - 1),
                  min(block * Keys + column, mask.extent(2) - run));
    };
    const Cover cover = mask.aligned() ? cover_of<16, Threads>(at) : cover_of<1, Threads>(at);
    for (int each = b + threadIdx.x; each < end; each += Threads) covers(each, tile, block) = u8(cover);
    if (cover != Cover::some) return;
#pragma unroll 1
    for (int i = threadIdx.x; i < 4 * Queries; i += Threads) {
      u64 word = 0;
#pragma unroll 16
      for (int bit = 0; bit < Keys / 4; ++bit)
        word |= u64(at(i / 4, bit / 2 * 8 + i % 4 * 2 + bit % 2, 1) != 0) << bit;
      for (int each = b; each < end; ++each) bits(each, tile, block, i) = word;
    }
  }

 private:
  template <int Run, int Threads, class At>
  static WS_INLINE Cover cover_of(At at) {
    constexpr int runs = Keys / Run, count = Queries * runs;
    u32 set = 0, clear = 0;
    const auto note = [&](u32 four) {
      set |= four;
      clear |= four - 0x01010101 & ~four & 0x80808080;  // not zero if one of the bytes is
    };
#pragma unroll 8
    for (int first = 0; first < count; first += Threads) {
      const int i = min(first + int(threadIdx.x), count - 1);
      const auto& element = at(i / runs, i % runs * Run, Run);
      if constexpr (Run == 1) {
        note(u8(element) * 0x01010101u);
      } else {
        const auto words = load<4>(reinterpret_cast<const u32&>(element));
        for (const u32 word : words.at) note(word);
      }
    }
    if (!__syncthreads_or(set != 0)) return Cover::none;
    return __syncthreads_or(clear != 0) ? Cover::some : Cover::all;
  }
};

// What a tile of `Queries` of one head sees, in blocks of `Keys`, from the last block to the first. The flags
// say what the member has. The whole warp must make each call.
template <int Queries, int Keys, bool HasScore, bool HasFirstKey, bool HasLastKey, bool HasMask, class Hooks>
class Sight {
 public:
  WS_INLINE Sight(const Hooks& hooks, const MaskSummary<Queries, Keys>& summary, float scale, int b, int h,
                  int first_query, int queries, int keys)
      : hooks_(hooks),
        summary_(summary),
        scale_(scale),
        b_(b),
        h_(h),
        first_query_(first_query),
        queries_(queries),
        keys_(keys),
        by_any_{0, keys - 1},
        by_all_{0, keys - 1} {
    // Every query is asked, because ranges need not move steadily with the query.
    Range any{keys - 1, 0}, all{0, keys - 1};
#pragma unroll
    for (int row = 0; row < Queries; row += 32) {
      const Range own = range_of(query_at(row + threadIdx.x % 32));
      if (own.first <= own.last) any = {min(any.first, own.first), max(any.last, own.last)};
      all = {max(all.first, own.first), min(all.last, own.last)};
    }
    if constexpr (HasLastKey) {
      by_any_.last = __reduce_max_sync(~0u, any.last);
      by_all_.last = __reduce_min_sync(~0u, all.last);
    }
    if constexpr (HasFirstKey) {
      by_any_.first = min(__reduce_min_sync(~0u, any.first), by_any_.last) / Keys * Keys;
      by_all_.first = __reduce_max_sync(~0u, all.first);
    }
  }

  // There always is one: a tile that sees nothing gets a block that is all hidden.
  WS_INLINE KeyBlock first_block() const {
    const KeyBlock block = from(u32(by_any_.last) / Keys * Keys);
    return !HasMask || has(block) ? block : KeyBlock{by_any_.first, Cover::none};
  }
  WS_INLINE KeyBlock after(KeyBlock block) const {
    return HasMask && block.first_key > block.whole_from ? after_plain(block) : from(block.first_key - Keys);
  }
  // The same after a plain block, with no look at the mask.
  WS_INLINE KeyBlock after_plain(KeyBlock block) const {
    return {block.first_key - Keys, Cover::all, block.whole_from};
  }
  WS_INLINE bool has(KeyBlock block) const { return block.first_key >= by_any_.first; }

  WS_INLINE int count_blocks() const {
    const int lowest = by_any_.first / Keys, highest = by_any_.last / Keys;
    if constexpr (!HasMask) return highest - lowest + 1;
    int count = 0;
    for (int block = lowest + threadIdx.x % 32; block <= highest; block += 32)
      count += cover_of(block) != Cover::none;
    return max(1, __reduce_add_sync(~0u, count));
  }

  // Whether some query of the tile does not see some key of the block.
  WS_INLINE bool hides_part_of(KeyBlock block) const {
    return HasMask && block.cover != Cover::all || HasFirstKey && block.first_key < by_all_.first ||
           block.first_key + Keys - 1 > by_all_.last;
  }

  // Whether it hides nothing, and it is known which block comes next.
  WS_INLINE bool is_plain(KeyBlock block) const {
    return !hides_part_of(block) && (!HasMask || block.first_key > block.whole_from);
  }

  // The blocks from a plain one down are plain too, as long as they start at this key or above.
  WS_INLINE int plain_from(KeyBlock block) const {
    return max(max(by_any_.first, by_all_.first), HasMask ? block.whole_from + 1 : 0);
  }

  // Starts to load what `score_and_hide` needs, for the warp whose queries start at `row` of the tile.
  WS_INLINE MaskBits mask_bits(KeyBlock block, int row) const {
    if (!HasMask || block.cover == Cover::all) return {~0ull, ~0ull};
    if (block.cover == Cover::none) return {};
    const u64* const own =
        &summary_.bits(b_, first_query_ / Queries, block.first_key / Keys, 4 * row + threadIdx.x % 32);
    return {own[0], own[32]};
  }

  // Turns a warp's products of queries and keys into scores, in a block that hides nothing.
  WS_INLINE void score(Sums<Keys>& products, KeyBlock block, int row) const {
    products.each([&](int down, int across, float& product) {
      product = score_of(query_at(row + down), block.first_key + across, product);
    });
  }

  // The same in any block. The hook is asked only about keys in the query's range, if that has any.
  WS_INLINE void score_and_hide(Sums<Keys>& products, KeyBlock block, int row, MaskBits bits) const {
    const int corner = block.first_key + column_of_sum(0);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int query = query_at(row + row_of_sum(2 * half));
      const Range range = range_of(query);
      const int first = range.first - corner, last = range.last - corner;
      const u64 visible = bits.rows[half] & bits_before(last + 1) & ~(HasFirstKey ? bits_before(first) : 0);
#pragma unroll
      for (int bit = 0; bit < Keys / 4; ++bit) {
        const int across = bit / 2 * 8 + bit % 2;
        const bool seen = HasMask ? (u32(visible >> bit / 32 * 32) & 1u << bit % 32) != 0
                                  : (!HasFirstKey || across >= first) && across <= last;
        const int key = max(min(max(corner + across, range.first), range.last), 0);
        float& product = products.at[bit / 2 * 4 + 2 * half + bit % 2];
        const float value = score_of(query, key, product);
        product = seen ? value : -INFINITY;
      }
    }
  }

  // What RunningSoftmax must scale these scores by.
  WS_INLINE float softmax_scale() const { return scales_early() ? 1 : scale_ * log2_e; }

 private:
  static constexpr float log2_e = 1.44269504f;

  struct Range {
    int first, last;
  };

  // The softmax scales for nothing, but only by a positive factor, and not exactly enough for a hook's -1e30.
  WS_INLINE bool scales_early() const { return HasScore || scale_ < 0; }

  WS_INLINE float score_of(int query, int key, float product) const {
    return scales_early() ? hooks_.score(b_, h_, query, key, product * scale_) * log2_e : product;
  }

  // The bits of a thread's scores that lie less than `across` from its first.
  static WS_INLINE u64 bits_before(int across) {
    const u32 within = min(max(across, 0), Keys);
    return (1ull << within / 8 * 2 + min(within % 8, 2u)) - 1;
  }

  // Rows beyond the last query repeat it.
  WS_INLINE int query_at(int row) const { return min(first_query_ + row, queries_ - 1); }

  WS_INLINE Range range_of(int query) const {
    return {min(max(hooks_.first_key(b_, h_, query), 0), keys_),
            max(min(hooks_.last_key(b_, h_, query), keys_ - 1), -1)};
  }

  WS_INLINE Cover cover_of(int block) const {
    return Cover(summary_.covers(b_, first_query_ / Queries, block));
  }

  // The nearest block from this key down that the mask does not hide. Each lane looks at two.
  WS_INLINE KeyBlock from(int key) const {
    for (; HasMask && key >= by_any_.first; key -= 64 * Keys) {
      u64 seen = 0, whole = 0;
#pragma unroll
      for (int first = 0; first < 64; first += 32) {
        const int own = key - int(first + threadIdx.x % 32) * Keys;
        const Cover cover = cover_of(u32(max(own, 0)) / Keys);
        seen |= u64(__ballot_sync(~0u, cover != Cover::none && own >= by_any_.first)) << first;
        whole |= u64(__ballot_sync(~0u, cover == Cover::all || own < by_any_.first)) << first;
      }
      if (seen == 0) continue;
      const int place = __ffsll(seen) - 1, whole_below = __ffsll(~(whole >> place >> 1)) - 1;
      return {key - place * Keys, whole >> place & 1 ? Cover::all : Cover::some,
              key - (place + whole_below) * Keys};
    }
    return {key, Cover::all};
  }

  const Hooks& hooks_;
  MaskSummary<Queries, Keys> summary_;
  float scale_;
  int b_, h_, first_query_, queries_, keys_;
  // The keys that some query sees, from the start of a block on, and those that every query sees.
  Range by_any_, by_all_;
};

// The family's `scale`, in which 0 stands for 1 / sqrt(Width).
template <int Width>
WS_INLINE float scale_or_default(float scale) {
  return scale != 0 ? scale : 1 / sqrtf(Width);
}

// A warp's weights for `Keys` keys, rounded, as the left operand of their product with the values.
template <class Element, int Keys>
struct Weights {
  u32 words[Keys / 4];

  // Takes those of the scores' columns from `first` on.
  template <int Columns>
  WS_INLINE void round(const Sums<Columns>& scores, int first = 0) {
#pragma unroll
    for (int i = 0; i < Keys / 4; ++i)
      words[i] = pack<Element>(scores.at[first / 2 + 2 * i], scores.at[first / 2 + 2 * i + 1]);
  }
};

// One head of a [B, S, H, D] tensor or view, as a matrix.
template <class Array>
WS_INLINE auto head_of(const Array& all, int b, int h) {
  return ws::View<typename Array::Element, 2>{
      &all(b, 0, h, 0), {all.extent(1), all.extent(3)}, {all.stride(1), all.stride(3)}, all.aligned()};
}

// Writes a warp's sums from column `First` on, from registers, to the 16 queries from `query` on.
template <int First = 0, class Element, int Width>
WS_INLINE void store_head(const ws::Tensor<Element, 4>& o, int b, int query, int h, const Sums<Width>& sums) {
  const ws::Tensor<Element, 2> rows{&o(b, 0, 0, 0), {o.extent(1), o.extent(2) * Width}};
  if constexpr (First < Width)
    store_rows<(Width - First) / 2>(rows, query, h * Width + First, sums.at + First / 2);
}
