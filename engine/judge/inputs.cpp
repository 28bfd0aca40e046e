#include "engine/judge/inputs.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "base/random.hpp"

namespace warpsmith {
namespace {

abi::Recipe recipe_of(const Distribution& law) {
  return {.first = law.first, .second = law.second, .uniform = law.uniform};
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

Inputs usual_inputs(const Operator& op) {
  Inputs inputs{"the usual", {}};
  for (const auto& tensor : op.tensors) inputs.recipes.push_back(recipe_of(tensor.distribution));
  return inputs;
}

std::vector<Inputs> further_inputs(const Operator& op) {
  std::vector<Inputs> all;
  const auto add = [&](const char* name, const abi::Recipe& change, double leniency = 1) {
    Inputs inputs{name, usual_inputs(op).recipes, leniency};
    bool changed = false;
    for (std::size_t i = 0; i < op.tensors.size(); ++i) {
      abi::Recipe& recipe = inputs.recipes[i];
      if (recipe.uniform || !op.tensors[i].read()) continue;
      const abi::Recipe law = std::exchange(recipe, change);
      recipe.first = law.first;
      recipe.second = law.second;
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
    Inputs& inputs = all.emplace_back(Inputs{named.name.text, usual_inputs(op).recipes});
    for (const auto& [tensor, law] : named.inputs) inputs.recipes[op.tensor_index(tensor)] = recipe_of(law);
  }
  return all;
}

double work_at(const Operator& op, const Shape& shape) {
  double work = static_cast<double>(op.flops.at(shape).value_or(0)) / 32;
  for (const auto& tensor : op.tensors) work = std::max(work, static_cast<double>(tensor.elements_at(shape)));
  return work;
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

Shape shrunk_to_emulate(const Operator& op, Shape shape, const std::function<bool(const Shape&)>& admits) {
  const auto shrink = [&](bool only_varying, std::int64_t least) {
    std::vector<std::string> open;
    for (const auto& dim : op.dims) {
      if (dim.varies || !only_varying) open.push_back(dim.name);
    }
    while (!open.empty() && work_at(op, shape) > emulated_work) {
      const auto largest =
          std::ranges::max_element(open, {}, [&](const std::string& name) { return shape.at(name); });
      const std::int64_t value = shape.at(*largest);
      const auto half = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(value)) / 2);
      Shape smaller = shape;
      if (half >= least) smaller[*largest] = half + value % half;
      if (smaller != shape && op.admits(smaller) && admits(smaller)) {
        shape = std::move(smaller);
      } else {
        open.erase(largest);
      }
    }
  };
  shrink(true, 64);
  shrink(false, 1);
  return shape;
}

}  // namespace warpsmith
