#include "engine/judge/inputs.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "base/random.hpp"

namespace warpsmith {
namespace {

abi::Recipe recipe_of(const Distribution& written, const Tensor& tensor, const Shape& shape) {
  const Distribution law = written.at(shape);
  abi::Recipe recipe{.first = law.first,
                     .second = law.second,
                     .uniform = law.uniform,
                     .masked = law.masked,
                     .offset = law.offset};
  if (law.offset_along.text.empty()) return recipe;
  const auto extents = tensor.extents_at(shape);
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    recipe.offset_run = recipe.offset_period;
    recipe.offset_period *= static_cast<std::uint64_t>(extents[axis]);
    if (tensor.extents[axis].name() == law.offset_along.text) break;
  }
  return recipe;
}

// The first value from `wanted` on at which the shape is admitted; failing that, the first before it.
std::optional<Shape> admitted_near(Shape shape, const std::string& dim, std::int64_t wanted,
                                   const std::function<bool(const Shape&)>& admits) {
  constexpr std::int64_t reach = 1024;
  for (const std::int64_t step : {1, -1}) {
    for (std::int64_t value = wanted; value > 0 && std::abs(value - wanted) <= reach; value += step) {
      shape[dim] = value;
      if (admits(shape)) return shape;
    }
  }
  return std::nullopt;
}

double most_elements(const Operator& op, const Shape& shape) {
  double most = 0;
  for (const auto& tensor : op.tensors) most = std::max(most, static_cast<double>(tensor.elements_at(shape)));
  return most;
}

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
      return tensor.role != Role::temp && depends_on(tensor.extents.back(), dim);
    };
    return !dim.varies && original_.at(dim.name) <= largest_count &&
           std::ranges::none_of(op_.tensors, runs_along);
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
      return tensor.read() && info(tensor.type).integer && law.uniform && !law.formulas[1] &&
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

Inputs Inputs::seeded(std::uint64_t seed) const {
  Inputs inputs = *this;
  Rng rng(seed);
  for (auto& recipe : inputs.recipes) recipe.seed = rng.next();
  return inputs;
}

Inputs usual_inputs(const Operator& op, const Shape& shape) {
  Inputs inputs{.name = "the usual", .usual = true};
  for (const auto& tensor : op.tensors)
    inputs.recipes.push_back(recipe_of(tensor.distribution, tensor, shape));
  return inputs;
}

std::vector<Inputs> further_inputs(const Operator& op, const Shape& shape) {
  std::vector<Inputs> all;
  const auto add = [&](const char* name, const abi::Recipe& change, double leniency = 1) {
    Inputs inputs{name, usual_inputs(op, shape).recipes, leniency};
    bool changed = false;
    for (std::size_t i = 0; i < op.tensors.size(); ++i) {
      abi::Recipe& recipe = inputs.recipes[i];
      if (recipe.uniform || !op.tensors[i].read()) continue;
      const abi::Recipe law = std::exchange(recipe, change);
      recipe.first = law.first;
      recipe.second = law.second;
      recipe.masked = law.masked;
      recipe.shift *= law.second;
      changed = true;
    }
    if (changed) all.push_back(std::move(inputs));
  };
  const double stress = op.stress;
  add("positive", {.folded = true});
  add("negative", {.folded = true, .scale = -1});
  // Zeros shrink the mean size of a row, which errors are relative to, but not the roundings of its other
  // terms.
  constexpr double sparse_leniency = 4;
  add("sparse", {.sparse = true}, sparse_leniency);
  if (stress > 1) {
    add("shifted-up", {.shift = stress});
    add("shifted-down", {.shift = -stress});
    add("scaled-up", {.scale = stress});
    add("scaled-down", {.scale = 1 / (8 * stress)});
    add("large negative", {.folded = true, .scale = -4 * stress * stress, .shift = -4 * stress * stress});
    add("unevenly scaled", {.unevenness = stress});
  }
  for (const auto& named : op.distributions) {
    Inputs& inputs = all.emplace_back(Inputs{named.name.text, usual_inputs(op, shape).recipes});
    for (const auto& [tensor, law] : named.inputs) {
      const std::size_t index = op.tensor_index(tensor);
      inputs.recipes[index] = recipe_of(law, op.tensors[index], shape);
    }
  }
  return all;
}

double work_at(const Operator& op, const Shape& shape) {
  return std::max(static_cast<double>(op.flops.at(shape).value_or(0)) / 32, most_elements(op, shape));
}

std::vector<Shape> further_shapes(const Operator& op, const Plan& plan, const Shape& shape,
                                  double most_work) {
  const auto admits = [&](const Shape& other) { return plan.admits(other) && op.admits(other); };
  // Just past and just short of the usual tile sizes, then around the tuned value.
  constexpr std::array<std::int64_t, 9> ragged{1, 2, 7, 17, 33, 63, 100, 129, 333};
  std::set<Shape> found;
  std::array<Shape, ragged.size()> together;
  together.fill(shape);
  std::size_t offset = 0;
  for (const auto& dim : op.dims) {
    if (!dim.varies) continue;
    const std::int64_t tuned = shape.at(dim.name);
    for (std::size_t i = 0; i < ragged.size(); ++i) {
      // With several dims that vary, each takes the values in another order, so that they are not all equal.
      const std::int64_t wanted = i == 0 ? 1 : ragged[(i + offset) % ragged.size()];
      together[i] = admitted_near(together[i], dim.name, wanted, admits).value_or(together[i]);
    }
    for (const std::int64_t wanted : {tuned - 1, tuned + tuned / 8 + 1}) {
      if (const auto near = admitted_near(shape, dim.name, wanted, admits)) found.insert(*near);
    }
    offset += 2;
  }
  found.insert(together.begin(), together.end());
  found.erase(shape);
  std::vector<Shape> shapes(found.begin(), found.end());
  std::ranges::stable_sort(shapes, {}, [&](const Shape& other) { return work_at(op, other); });
  // The smallest few are kept whatever they cost: there is no other way to see a ragged edge.
  constexpr std::size_t always_kept = 5;
  while (shapes.size() > always_kept && work_at(op, shapes.back()) > most_work) shapes.pop_back();
  return shapes;
}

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
