#include "engine/judge/inputs.hpp"

#include <algorithm>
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
    add(scaled_up, {.scale = stress});
    add("scaled-down", {.scale = 1 / (8 * stress)});
    add("large negative", {.folded = true, .scale = -4 * stress * stress, .shift = -4 * stress * stress});
    add("unevenly scaled", {.unevenness = stress});
  }
  for (const auto& named : op.distributions) {
    Inputs& inputs = all.emplace_back(Inputs{named.name.text, usual_inputs(op, shape).recipes});
    for (const auto& [tensor, law] : named.inputs) {
      const std::size_t index = op.tensor_index(tensor);
      inputs.recipes[index] = recipe_of(law, op.tensors[index], shape);
      inputs.drawn.push_back(index);
    }
  }
  return all;
}

double most_elements(const Operator& op, const Shape& shape) {
  double most = 0;
  for (const auto& tensor : op.tensors) most = std::max(most, static_cast<double>(tensor.elements_at(shape)));
  return most;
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

}  // namespace warpsmith
