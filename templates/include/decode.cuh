// What the kernels for decoding share: copies of a few long rows, and blocks that join their results without
// another launch. Include vectors.cuh and ampere.cuh first.

// `stage_tile` for any number of rows, of any multiple of 16 bytes. Each `Threads` neighbouring threads
// make a copy of their own. `from` needs only its elements, `has` and `aligned`.
template <int Rows, int Columns, int Threads, class Shared, class Matrix>
WS_INLINE void stage_rows(const Shared& to, int stage, const Matrix& from, int row0, int column0,
                          int to_row = 0) {
  using Element = typename Shared::Element;
  static_assert(same_type<const Element, const typename Matrix::Element>,
                "the tile and the tensor have the same type");
  constexpr int run = 16 / sizeof(Element), runs = Columns / run, count = Rows * runs;
  // A thread's copies then lie at constant distances from its first.
  constexpr bool regular = Threads % runs == 0 || runs % Threads == 0;
  const int thread = threadIdx.x % Threads;
#pragma unroll
  for (int first = 0; first < count; first += Threads) {
    if (count % Threads != 0 && first + thread >= count) break;
    const int r = regular ? first / runs + thread / runs : (first + thread) / runs;
    const int c = run * (regular ? first % runs + thread % runs : (first + thread) % runs);
    Element* const place = &to(stage, to_row + r, c);
    if (from.aligned()) {
      copy_async(place, &from(row0 + r, column0 + c), from.has(row0 + r, column0 + c));
    } else {
#pragma unroll 1
      for (int i = 0; i < run; ++i)
        place[i] = from.has(row0 + r, column0 + c + i) ? from(row0 + r, column0 + c + i) : Element(0);
    }
  }
}

// Counts the blocks that have left their parts of one result in scratch. Nobody waits, so they need not be
// resident together.
class Arrivals {
 public:
  // `counter` may hold rubbish.
  WS_INLINE explicit Arrivals(u64& counter) : counter_(&counter) {}

  // Each block must call this before it arrives. It takes a trip to L2, so call it while loads are in flight.
  WS_INLINE void prepare() const {
    if (threadIdx.x != 0) return;
    const u64 found = *static_cast<volatile u64*>(counter_);
    if (found - zero >= most_blocks) atomicCAS(counter_, found, zero);
  }

  // True in the last of `blocks` to call it, which then sees what all have written. The whole block calls it.
  WS_INLINE bool is_last_of(int blocks) const {
    __syncthreads();
    const bool last = threadIdx.x == 0 && count_one() == zero + blocks - 1;
    if (last) *counter_ = 0;
    return __syncthreads_or(last);
  }

 private:
  // Clearing the counter would take a launch. So it counts from a number that rubbish does not have, and the
  // last block turns it into rubbish again.
  static constexpr u64 zero = 0x7ff6'9b1e'52d7'a300, most_blocks = 256;

  // Publishes this block's writes, and takes in those of the blocks before it. Returns the count it found.
  WS_INLINE u64 count_one() const {
#ifdef WS_EMULATED
    return atomicAdd(counter_, 1ull);
#else
    u64 found;
    asm volatile("atom.acq_rel.gpu.global.add.u64 %0, [%1], 1;"
                 : "=l"(found)
                 : "l"(__cvta_generic_to_global(counter_))
                 : "memory");
    return found;
#endif
  }

  u64* counter_;
};
