// One thread for each element of a tensor, as in the template that is derived from an operator's reference.

template <int Bits>
struct FloatOf {
  using Type = double;
};
template <>
struct FloatOf<32> {
  using Type = float;
};

// Reads a tensor or a view as a reference does: each element is a `Number`, and none lies outside it.
template <class Number, class Array>
struct Numbers : Array {
  template <class... Index>
  WS_INLINE Number operator()(Index... index) const {
    return this->has(index...) ? Number(Array::operator()(index...)) : Number(0);
  }
};

template <class Number, class Array>
WS_INLINE Numbers<Number, Array> as_numbers(const Array& array) {
  return {array};
}

// Calls `visit(at)` with the indices of each of this thread's elements. A block takes `blockDim.y` rows by
// `Each * blockDim.x` columns, where all extents but the last count as rows. The grid has one axis.
template <int Each, class Array, class Visit>
WS_INLINE void for_each_element(const Array& array, Visit visit) {
  constexpr int last = Array::rank - 1;
  const u32 width = Each * blockDim.x, across = (array.extent(last) - 1) / width + 1;
  u64 row = u64(blockIdx.x / across) * blockDim.y + threadIdx.y;
  int at[Array::rank];
#pragma unroll
  for (int axis = last - 1; axis > 0; --axis) {
    at[axis] = int(row % array.extent(axis));
    row /= array.extent(axis);
  }
  if (row >= (last > 0 ? array.extent(0) : 1)) return;
  at[0] = int(row);
#pragma unroll
  for (int i = 0; i < Each; ++i) {
    const u32 column = blockIdx.x % across * width + i * blockDim.x + threadIdx.x;
    at[last] = int(column);
    if (column < u32(array.extent(last))) visit(at);
  }
}
