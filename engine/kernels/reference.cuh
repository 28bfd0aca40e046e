// What an operator's reference lines run on: tensors that read as doubles, and one call for each element.
#pragma once

#include "harness_abi.hpp"

namespace ws {

template <class T, int Rank>
struct Values : Tensor<const T, Rank> {
  // Outside the tensor there is NaN, so that a faulty reference is reported and cannot crash.
  template <class... Index>
  WS_INLINE double operator()(Index... index) const {
    if (!this->has(index...)) return NAN;
    return double(Tensor<const T, Rank>::operator()(index...));
  }
};

// A warp takes 4 rows by 8 columns, which touches far fewer cache lines in a product than 32 columns of one
// row. Only one in `every` groups of 32 rows is computed, and the last rows.
template <int Rank, class Element>
WS_INLINE void define(const Tensor<double, Rank>& tensor, int every, Element element) {
  const long long columns = tensor.extent(Rank - 1), rows = tensor.size() / columns;
  const int tall = rows >= 4 && columns >= 8 ? 4 : 1;
  const long long count = (rows + tall - 1) / tall * tall * columns;
  for (long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += 1LL * gridDim.x * blockDim.x) {
    const long long row = i / tall / columns * tall + i % tall, column = i / tall % columns;
    if (row >= rows) continue;
    if (every > 1 && row / 32 % every != 0 && row / 32 < rows / 32 - 1) {
      tensor.data()[row * columns + column] = __builtin_bit_cast(double, warpsmith::abi::unsampled);
      continue;
    }
    int at[Rank];
    at[Rank - 1] = int(column);
    long long rest = row;
    for (int axis = Rank - 2; axis >= 0; --axis) {
      at[axis] = int(rest % tensor.extent(axis));
      rest /= tensor.extent(axis);
    }
    tensor.data()[row * columns + column] = element(at);
  }
}

}  // namespace ws
