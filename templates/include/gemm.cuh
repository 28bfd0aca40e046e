// How a template of the gemm family takes its sums through a member's epilogues. Include vectors.cuh,
// ampere.cuh and epilogues.cuh first.

// One matrix of a batch; or the tensor itself, if it is a matrix.
template <class Array>
WS_INLINE auto matrix_of(const Array& all, int batch) {
  using Element = typename Array::Element;
  if constexpr (Array::rank == 2) {
    return all;
  } else if constexpr (requires { all.strides; }) {
    return ws::View<Element, 2>{all.first + batch * all.stride(0),
                                {all.extent(1), all.extent(2)},
                                {all.stride(1), all.stride(2)},
                                all.first_is_aligned && all.stride(0) * sizeof(Element) % 16 == 0};
  } else {
    return ws::Tensor<Element, 2>{all.first + batch * all.stride(0), {all.extent(1), all.extent(2)}};
  }
}

// The piece of a stacked view that holds this row; or any other matrix, whole.
template <class Matrix>
WS_INLINE auto piece_of(const Matrix& matrix, int row) {
  if constexpr (requires { matrix.pieces; })
    return matrix.piece_at(row);
  else
    return matrix;
}

template <class Matrix>
WS_INLINE auto transposed(const Matrix& matrix) {
  ws::View<typename Matrix::Element, 2> view{
      matrix.first, {matrix.extent(1), matrix.extent(0)}, {matrix.stride(1), matrix.stride(0)}, true};
  if constexpr (requires { matrix.strides; }) view.first_is_aligned = matrix.first_is_aligned;
  return view;
}

// The output's first column, for the tile of the product that starts at `column`. It is written so that the
// compiler knows its sign and its low bits, and can work out a hook's `n % D` ahead.
template <int Tile, int Width>
WS_INLINE int first_column(int column) {
  return u32(column) / Tile * Width & INT_MAX;
}

// A warp's rows of an input, on their way from wide loads to the layout of the sums.
template <int Columns>
struct Staged {
  uint4 rows[Columns / 16 + 1];
};

// `Partner` is how many columns of a warp's sums lie between the two of a pair, or 0. `Whole` says that no
// tile reaches beyond the last column. With `Swapped`, the sums are those of the transpose.
template <class Hooks, int Partner, bool Whole, bool Swapped = false>
class Epilogue {
 public:
  WS_INLINE Epilogue(const Hooks& hooks, int batch, int rows, int columns)
      : hooks_(hooks), batch_(batch), rows_(rows), columns_(columns) {}

  // Calls `write(y, hook, first)` for each output. `first.value` is true for the family's own.
  template <class Write>
  WS_INLINE void each_output(Write write) {
    hooks_.each_epilogue([&](const auto& all, auto hook, auto first) {
      write(
          matrix_of(all, batch_),
          [&](int m, int n, float sum, float other) {
            if constexpr (ws::Plain<decltype(all)>::rank == 3)
              return hook(batch_, m, n, sum, other);
            else
              return hook(m, n, sum, other);
          },
          first);
    });
  }

  // The output's values for `Count` columns of the sums from `first` on, which lie at y(m, n).
  // Without an epilogue they are the sums, and saying so saves a quarter of the time to compile.
  template <int Count, class Hook, int Columns>
  WS_INLINE decltype(auto) apply(Hook hook, const Sums<Columns>& sums, int first, int m, int n,
                                 const u32* staged = nullptr) {
    if constexpr (HAS_epilogue)
      return hooked<Count>(hook, sums, first, m, n, staged);
    else
      return reinterpret_cast<const Sums<Count>&>(sums.at[first / 2]);
  }

  // Writes `Count` such columns from registers, a few at a time.
  template <int Count, class Element, class Hook, int Columns>
  WS_INLINE void store(const ws::Tensor<Element, 2>& y, Hook hook, const Sums<Columns>& sums, int first,
                       int m, int n) {
    constexpr int rest = Count % 32, most = Count - rest;
#pragma unroll
    for (int j = 0; j < most; j += 32)
      store_rows<16>(y, m, n + j, apply<32>(hook, sums, first + j, m, n + j).at);
    if constexpr (rest > 0)
      store_rows<rest / 2>(y, m, n + most, apply<rest>(hook, sums, first + most, m, n + most).at);
  }

  // Brings into L2 what the hooks will read for a warp's tile, long before they do.
  template <int Columns>
  WS_INLINE void prefetch(int m, int n) {
    if constexpr (HAS_epilogue)
      hooks_.each_input([&](const auto& input) {
        using Input = ws::Plain<decltype(input)>;
        if constexpr (!Swapped && Input::fit != ws::Fit::other && requires { input.size(); }) {
          const ws::Tensor<typename Input::Element, 2> matrix = matrix_of(input, batch_);
          if (Input::fit == ws::Fit::whole) {
            prefetch_rows<Columns>(matrix, m, n);
          } else if (matrix.extent(1) <= 128) {
            prefetch_rows<128>(matrix, m, 0);
          }
        }
      });
  }

  // Deals a tile's part of a bias out to the lanes, long before the hooks read it. Their own loads would each
  // keep the warp waiting for L2. The whole warp must then make each call of `apply`, for the tile at `n`.
  template <int Columns>
  WS_INLINE void deal_columns(int n) {
    with_dealt([&](const auto& input) {
#pragma unroll
      for (int i = 0; i < (Columns + 63) / 64 * 2; ++i)
        dealt_[i] = input.stored(min(n + i / 2 * 64 + int(threadIdx.x % 32 * 2) + i % 2, columns_ - 1)).bits;
      has_dealt_ = true;
    });
  }

  // Loads a warp's tile of the first 16-bit input that is as large as the output, if there is one.
  template <int Columns>
  WS_INLINE Staged<Columns> stage(int m, int n) {
    Staged<Columns> staged;
    with_staged([&](const auto& input) {
      const ws::Tensor<typename ws::Plain<decltype(input)>::Element, 2> matrix = matrix_of(input, batch_);
#pragma unroll
      for (int i = 0; i < Columns / 16; ++i) {
        const int row = m + i % 4 * 4 + threadIdx.x % 32 / 8, column = n + i / 4 * 64 + threadIdx.x % 8 * 8;
        staged.rows[i] =
            matrix.has(row, column) ? reinterpret_cast<const uint4&>(matrix(row, column)) : uint4{};
      }
    });
    return staged;
  }

  // `apply` for 64 columns, whose staged values pass through a box of 16 by 64 in shared memory.
  template <class Hook, int Columns, int StagedColumns, class Boxes>
  WS_INLINE decltype(auto) apply_staged(Hook hook, const Sums<Columns>& sums, int first, int m, int n,
                                        const Staged<StagedColumns>& staged, const Boxes& boxes, int box) {
    const int lane = threadIdx.x % 32;
    u32 words[4][4];
    with_staged([&](const auto&) {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        reinterpret_cast<uint4&>(boxes(box, 4 * i + lane / 8, lane % 8 * 8)) = staged.rows[first / 16 + i];
      __syncwarp();
#pragma unroll
      for (int j = 0; j < 4; ++j) load_matrices(words[j], &boxes(box, lane % 16, 16 * j + lane / 16 * 8));
      __syncwarp();
    });
    return apply<64>(hook, sums, first, m, n, words[0]);
  }

 private:
  template <int Count, class Hook, int Columns>
  WS_INLINE Sums<Count> hooked(Hook hook, const Sums<Columns>& sums, int first, int m, int n,
                               const u32* staged) {
    Sums<Count> values;
    u32 pair = 0;
#pragma unroll
    for (int i = 0; i < Count / 2; ++i) {
      const int down = m + row_of_sum(i), across = (n + i / 4 * 8 | column_of_sum(0)) | i % 2,
                own = first / 2 + i;
      const int row = min(Swapped ? across : down, rows_ - 1),
                column = Swapped ? min(down, columns_ - 1) : inside(across);
      if (staged != nullptr)
        with_staged([&](auto& input) { hand_over(input, staged[i / 2], i % 2, row, column); });
      if (has_dealt_) {
        if (i % 4 == 0) pair = dealt_pair(first + 2 * i);
        with_dealt([&](auto& input) { hand_over(input, pair, i % 2, row, column); });
      }
      values.at[i] = hook(row, column, sums.at[own], Partner == 0 ? 0.0f : sums.at[partner_of(own)]);
    }
    with_staged([](auto& input) { input.holding = false; });
    with_dealt([](auto& input) { input.holding = false; });
    return values;
  }

  static WS_INLINE int partner_of(int i) {
    if constexpr (Partner <= 1)
      return i ^ 1;
    else
      return i / (Partner / 2) % 2 == 0 ? i + Partner / 2 : i - Partner / 2;
  }

  // Neighbours stay neighbours, so that their loads can be joined.
  WS_INLINE int inside(int column) const {
    if constexpr (Whole) return column;
    return columns_ % 2 == 0 ? min(column & ~1, columns_ - 2) | column & 1 : min(column, columns_ - 1);
  }

  template <class Use>
  WS_INLINE void with_staged(Use use) {
    bool found = false;
    if constexpr (HAS_epilogue)
      hooks_.each_input([&](auto& input) {
        using Input = ws::Plain<decltype(input)>;
        if constexpr (Input::fit == ws::Fit::whole && sizeof(typename Input::Element) == 2 && requires {
                        input.size();
                        input.first->bits;
                      }) {
          if (!found) use(input);
          found = true;
        }
      });
  }

  // The first 16-bit input that has a value for each column.
  template <class Use>
  WS_INLINE void with_dealt(Use use) {
    bool found = false;
    if constexpr (HAS_epilogue && !Swapped)
      hooks_.each_input([&](auto& input) {
        using Input = ws::Plain<decltype(input)>;
        if constexpr (Input::rank == 1 && sizeof(typename Input::Element) == 2 &&
                      requires { input.stored(0).bits; }) {
          if (found || input.extent(0) != columns_) return;
          use(input);
          found = true;
        }
      });
  }

  // This thread's two of the tile's 8 columns from `column` on.
  WS_INLINE u32 dealt_pair(int column) const {
    const u32 own = dealt_[column / 64 * 2] | u32(dealt_[column / 64 * 2 + 1]) << 16;
    return __shfl_sync(~0u, own, column % 64 / 2 + threadIdx.x % 4);
  }

  template <class Input>
  WS_INLINE void hand_over(Input& input, const u32& word, int half, int row, int column) {
    ws::Plain<typename Input::Element> element;
    element.bits = word >> 16 * half;
    if constexpr (Input::rank == 3)
      input.hold(element, batch_, row, column);
    else if constexpr (Input::rank == 2)
      input.hold(element, row, column);
    else
      input.hold(element, column);
  }

  Hooks hooks_;
  int batch_, rows_, columns_;
  bool has_dealt_ = false;
  u16 dealt_[8] = {};  // two of each 64 columns
};

template <int Partner, bool Whole, bool Swapped = false, class Hooks>
WS_INLINE Epilogue<Hooks, Partner, Whole, Swapped> epilogue_of(const Hooks& hooks, int batch, int rows,
                                                               int columns) {
  return {hooks, batch, rows, columns};
}
