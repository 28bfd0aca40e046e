// What an operator's reference lines run on: tensors that read as doubles, and one call for each element.
#pragma once

#include "harness_abi.hpp"
#include "integer_maths.cuh"
#include "views.cuh"

namespace ws {

using warpsmith::abi::Sample;

// Elements read as a `Number`. With `sampled`, it holds only a sample along `Axis`.
template <class Array, class Number, int Axis = -1>
struct Values : Array {
  bool sampled;
  // Set by a read outside the tensor, so that a faulty reference is reported and cannot crash. A double
  // says so by being NaN.
  bool* strayed;

  template <class... Index>
  WS_INLINE Number operator()(Index... index) const {
    if (!this->has(index...)) {
      if constexpr (Number(0.5) != 0) return NAN;
      *strayed = true;
      return 0;
    }
    if constexpr (Axis >= 0) {
      if (sampled) return in_sample({int(index)...});
    }
    return Number(Array::operator()(index...));
  }

 private:
  WS_INLINE double in_sample(const int (&at)[Array::rank]) const {
    long long offset = 0;
#pragma unroll
    for (int axis = 0; axis < Array::rank; ++axis) {
      const Sample sample{this->extents[axis]};
      const int slot = axis == Axis ? sample.slot_of(at[axis]) : at[axis];
      if (slot < 0) return NAN;
      offset = offset * (axis == Axis ? sample.slots() : sample.extent) + slot;
    }
    return this->first[offset];
  }
};

template <class Element>
WS_INLINE auto unless_strayed(bool& strayed, Element element) {
  return [&strayed, element](const int* at) {
    strayed = false;
    const double value = element(at);
    return strayed ? double(NAN) : value;
  };
}

// A warp takes 4 rows by 8 columns, which touches far fewer cache lines in a product than 32 columns of one
// row.
template <class T, int Rank, class Element>
WS_INLINE void define(const Tensor<T, Rank>& tensor, Element element) {
  const long long columns = tensor.extent(Rank - 1), rows = tensor.size() / columns;
  const int tall = rows >= 4 && columns >= 8 ? 4 : 1;
  const long long count = (rows + tall - 1) / tall * tall * columns;
  for (long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += 1LL * gridDim.x * blockDim.x) {
    const long long row = i / tall / columns * tall + i % tall, column = i / tall % columns;
    if (row >= rows) continue;
    int at[Rank];
    at[Rank - 1] = int(column);
    long long rest = row;
    for (int axis = Rank - 2; axis >= 0; --axis) {
      at[axis] = int(rest % tensor.extent(axis));
      rest /= tensor.extent(axis);
    }
    tensor.data()[row * columns + column] = T(element(at));
  }
}

// With `sampled`, the elements outside the sample along `Axis` are marked as such.
template <int Axis, int Rank, class Element>
WS_INLINE void define_output(const Tensor<double, Rank>& tensor, bool sampled, Element element) {
  define(tensor, [&](int* at) {
    if constexpr (Axis >= 0) {
      if (sampled && Sample{tensor.extent(Axis)}.slot_of(at[Axis]) < 0)
        return __builtin_bit_cast(double, warpsmith::abi::unsampled);
    }
    return element(at);
  });
}

// With `sampled`, they take no room either.
template <int Axis, int Rank, class Element>
WS_INLINE void define_temp(Tensor<double, Rank> tensor, bool sampled, Element element) {
  constexpr int axis = Axis < 0 ? 0 : Axis;
  const Sample sample{tensor.extent(axis)};
  sampled = sampled && Axis >= 0;
  if (sampled) tensor.extents[axis] = sample.slots();
  define(tensor, [&](int* at) {
    if (sampled) at[axis] = sample.index_at(at[axis]);
    return at[axis] >= 0 && at[axis] < sample.extent ? element(at) : 0.0;
  });
}

}  // namespace ws
