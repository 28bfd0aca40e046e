#include "engine/judge/shrinking.hpp"

#include <algorithm>
#include <bit>

namespace warpsmith {
namespace {

bool depends_on(const Expr& formula, const Dim& dim) {
  return std::ranges::any_of(formula.leaves(), [&](const Expr& leaf) { return leaf.name() == dim.name; });
}

class Shrinker {
 public:
  Shrinker(const Operator& op, Shape shape, const std::function<bool(const Shape&)>& admits)
      : op_(op), original_(shape), shape_(std::move(shape)), admits_(admits) {}

  [[nodiscard]] const Shape& shape() const { return shape_; }

  [[nodiscard]] bool reuses_its_data() const {
    return work_at(op_, original_) > most_elements(op_, original_);
  }

  /// Of heads or a batch, say: small, and no tensor's rows run along it.
  [[nodiscard]] bool is_a_count(const Dim& dim) const {
    constexpr std::int64_t largest_count = 128;
    const auto runs_along = [&](const Tensor& tensor) {
      return tensor.role != Role::temp && tensor.extents.size() > 1 && depends_on(tensor.extents.back(), dim);
    };
    const auto has_it = [&](const Tensor& tensor) {
      return std::ranges::any_of(tensor.extents, [&](const Expr& extent) { return depends_on(extent, dim); });
    };
    return !dim.varies && original_.at(dim.name) <= largest_count &&
           std::ranges::any_of(op_.tensors, has_it) && std::ranges::none_of(op_.tensors, runs_along);
  }

  [[nodiscard]] bool is_summed(const Dim& dim) const {
    return std::ranges::none_of(op_.tensors, [&](const Tensor& tensor) {
      return tensor.written() &&
             std::ranges::any_of(tensor.extents, [&](const Expr& extent) { return depends_on(extent, dim); });
    });
  }

  /// Shrinks the largest of the chosen dims that can be, again and again, until the work is at most `most`.
  void shrink(const std::function<bool(const Dim&)>& chosen, std::int64_t least, double most) {
    std::vector<Dim> dims;
    std::ranges::copy_if(op_.dims, std::back_inserter(dims), chosen);
    while (work_at(op_, shape_) > most) {
      std::ranges::stable_sort(dims, std::greater(), [&](const Dim& dim) { return shape_.at(dim.name); });
      if (std::ranges::none_of(dims, [&](const Dim& dim) { return try_smaller(dim, least); })) return;
    }
  }

 private:
  bool try_smaller(const Dim& dim, std::int64_t least) {
    const std::int64_t value = shape_.at(dim.name);
    const auto half = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)) / 2);
    if (half >= least && try_value(dim, half + value % half)) return true;
    if (half < least && dim.varies) return try_value(dim, least + value % (least & -least));
    // Counts often have to divide each other, which halving does not keep.
    for (std::int64_t count = least; is_a_count(dim) && count < value; ++count) {
      if (try_value(dim, count)) return true;
    }
    return false;
  }

  bool try_value(const Dim& dim, std::int64_t value) {
    Shape smaller = shape_;
    smaller[dim.name] = value;
    if (value >= shape_.at(dim.name) || strands_an_index(dim, value) || merges_counts(dim, value) ||
        !op_.admits(smaller) || !admits_(smaller))
      return false;
    shape_ = std::move(smaller);
    return true;
  }

  // Integers whose range lies within a dim may be indices into it, or lengths along it.
  [[nodiscard]] bool strands_an_index(const Dim& dim, std::int64_t value) const {
    const auto size = static_cast<double>(original_.at(dim.name));
    return std::ranges::any_of(op_.tensors, [&](const Tensor& tensor) {
      // A range that is written in terms of the dims follows them.
      const Distribution& law = tensor.distribution;
      const bool computed = std::ranges::any_of(
          op_.computed, [&](const Reference& line) { return line.tensor.text == tensor.name; });
      return !computed && tensor.read() && info(tensor.type).integer && law.uniform && !law.formulas[1] &&
             law.second <= size && law.second >= static_cast<double>(value);
    });
  }

  // With as many heads of keys as of queries, a kernel that confused the two would pass.
  [[nodiscard]] bool merges_counts(const Dim& dim, std::int64_t value) const {
    const auto related = [&](const Dim& other) {
      return std::ranges::any_of(op_.requirements, [&](const Expr& rule) {
        return depends_on(rule, dim) && depends_on(rule, other);
      });
    };
    return is_a_count(dim) && std::ranges::any_of(op_.dims, [&](const Dim& other) {
             return shape_.at(other.name) == value && original_.at(other.name) != original_.at(dim.name) &&
                    related(other);
           });
  }

  const Operator& op_;
  Shape original_;
  Shape shape_;
  const std::function<bool(const Shape&)>& admits_;
};

}  // namespace

Shape shrunk_to_emulate(const Operator& op, Shape shape, const std::function<bool(const Shape&)>& admits,
                        const Tiling& tiling) {
  Shrinker shrinker(op, std::move(shape), admits);
  const auto varies = [](const Dim& dim) { return dim.varies; };
  const auto any = [](const Dim&) { return true; };
  // A plain kernel is its own reference, at the emulator's speed, so it gets no more than the least.
  if (!shrinker.reuses_its_data() || op.references.empty()) {
    shrinker.shrink(varies, 64, emulated_elements);
    shrinker.shrink(any, 2, emulated_elements);
    return shrinker.shape();
  }
  // Three tiles of the usual 128 along a dim that varies, two tiles along the outputs' others, and along a
  // sum enough steps of the usual 64 to use a stage again.
  const auto length = [](std::int64_t wanted, std::int64_t most) {
    return static_cast<std::int64_t>(
        std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(wanted, 256, most))));
  };
  shrinker.shrink(varies, 384, emulated_work);
  shrinker.shrink([&](const Dim& dim) { return !dim.varies && !shrinker.is_summed(dim); },
                  length(2 * tiling.longest_tile, 512), emulated_work);
  shrinker.shrink([&](const Dim& dim) { return !dim.varies && shrinker.is_summed(dim); },
                  length(64 * (tiling.stages + 1), 2048), emulated_work);
  shrinker.shrink([&](const Dim& dim) { return shrinker.is_a_count(dim); }, 2, emulated_work);
  shrinker.shrink(any, 256, most_emulated_work);
  shrinker.shrink(any, 2, most_emulated_work);
  return shrinker.shape();
}

}  // namespace warpsmith
