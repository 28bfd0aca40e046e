// What an operator's `view` declarations are in code. They read like a Tensor.
#pragma once

namespace ws {

// Strides count elements.
template <class T, int Rank>
struct View {
  using Element = T;
  static constexpr int rank = Rank;

  T* first;
  int extents[Rank];
  long long strides[Rank];
  bool first_is_aligned;

  template <class... Index>
  WS_INLINE T& operator()(Index... index) const {
    static_assert(sizeof...(Index) == Rank, "a tensor takes one index for each of its extents");
    long long offset = 0;
    int axis = 0;
    ((offset += strides[axis++] * static_cast<long long>(index)), ...);
    return first[offset];
  }

  template <class... Index>
  WS_INLINE bool has(Index... index) const {
    static_assert(sizeof...(Index) == Rank, "has() takes one index for each extent");
    int axis = 0;
    return ((u64(static_cast<long long>(index)) < u64(extents[axis++])) && ...);
  }

  WS_INLINE int extent(int axis) const { return extents[axis]; }
  WS_INLINE long long stride(int axis) const { return strides[axis]; }
  WS_INLINE bool aligned() const {
    constexpr int run = 16 / sizeof(T);
    bool all = first_is_aligned && strides[Rank - 1] == 1 && extents[Rank - 1] % run == 0;
    for (int axis = 0; axis + 1 < Rank; ++axis) all = all && strides[axis] % run == 0;
    return all;
  }
};

// Tensors that lie end to end along their first axis.
template <class T, int Rank, int Pieces>
struct Stack {
  using Element = T;
  static constexpr int rank = Rank;

  Tensor<T, Rank> pieces[Pieces];

  // The piece that holds this row. It takes the stack's indices, and ends where it ends in the stack.
  WS_INLINE Tensor<T, Rank> piece_at(long long row) const {
    Tensor<T, Rank> found = pieces[0];
#pragma unroll
    for (int i = 1, start = pieces[0].extent(0); i < Pieces; start += pieces[i++].extent(0)) {
      if (row < start) continue;
      found.first = pieces[i].first - start * found.stride(0);
      found.extents[0] = start + pieces[i].extent(0);
    }
    return found;
  }

  template <class... Index>
  WS_INLINE T& operator()(long long row, Index... index) const {
    return piece_at(row)(row, index...);
  }

  template <class... Index>
  WS_INLINE bool has(long long row, Index... index) const {
    return piece_at(row).has(row, index...);
  }

  WS_INLINE int extent(int axis) const { return piece_at(INT_MAX).extent(axis); }
};

}  // namespace ws
