#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "runtime/launcher/binding.hpp"

namespace warpsmith {
namespace {

std::size_t position_in(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InternalError(fmt::format("a launch plan names '{}', which its operator lacks", name));
  return static_cast<std::size_t>(found - names.begin());
}

void append_terms(const Expr& expr, const std::vector<std::string>& dims,
                  std::vector<launcher::Term>& terms) {
  if (expr.op() == Op::name) {
    terms.push_back({Op::slot, static_cast<std::int64_t>(position_in(dims, expr.name()))});
    return;
  }
  const std::size_t own = terms.size();
  terms.push_back({expr.op(), expr.value()});
  for (const auto& operand : expr.operands()) append_terms(operand, dims, terms);
  terms[own].span = terms.size() - own - 1;
}

launcher::Array lowered_array(const Array& array, bool written, const Signature& signature) {
  launcher::Array made{array.name, info(array.type).bytes, info(array.type).tma, {}, written};
  for (const auto& extent : array.extents) made.extents.push_back(lowered(extent, signature));
  return made;
}

launcher::Argument lowered_scalar(const Argument& scalar, const Signature& signature) {
  using Limits = std::numeric_limits<std::int64_t>;
  const TypeInfo& type = info(scalar.type);
  const Expr value =
      type.integer ? scalar.integer : static_cast<std::int64_t>(encoded(scalar.type, scalar.real));
  launcher::Argument made{launcher::Argument::Kind::scalar, 0, lowered(value, signature), Limits::min(),
                          Limits::max()};
  if (!type.integer) return made;

  made.complaint = fmt::format("the argument {} has no {} value", value.text(), type.name);
  // A number that was written out may be a pattern of bits, such as -1 for an unsigned type.
  const bool any_sign = value.op() == Op::number;
  const bool is_signed = type.kind == NumberKind::signed_integer;
  const int unused = 64 - type.bits;
  made.least = is_signed || any_sign ? Limits::min() >> unused : 0;
  made.most = Limits::max() >> (is_signed && !any_sign ? unused : std::max(unused - 1, 0));
  return made;
}

}  // namespace

std::int64_t Argument::bytes() const {
  return tensor.empty() ? info(type).bytes : std::int64_t{sizeof(launcher::Address)};
}

bool Plan::admits(const Shape& shape) const {
  return std::ranges::all_of(requirements,
                             [&](const Expr& requirement) { return requirement.at(shape).value_or(0) != 0; });
}

bool Plan::overlaps() const { return std::ranges::any_of(launches, &Launch::overlaps); }

std::vector<std::int64_t> Signature::values_at(const Shape& shape) const {
  std::vector<std::int64_t> values;
  values.reserve(dims.size());
  for (const auto& dim : dims) values.push_back(shape.at(dim));
  return values;
}

launcher::Formula lowered(const Expr& expr, const Signature& signature) {
  launcher::Formula formula;
  append_terms(expr, signature.dims, formula.terms);
  return formula;
}

launcher::Kernel lowered(const Plan& plan, const Signature& signature, const Target& target) {
  using Kind = launcher::Argument::Kind;
  launcher::Kernel kernel{.first_scratch = signature.tensors.size(), .shared_limit = target.shared_limit};
  for (const auto& requirement : plan.requirements)
    kernel.requirements.push_back(lowered(requirement, signature));
  for (const auto& tensor : signature.tensors)
    kernel.arrays.push_back(lowered_array(tensor, tensor.written, signature));
  for (const auto& array : plan.scratch)
    kernel.arrays.push_back(lowered_array(array, array.zeroed, signature));

  const auto arrays = names_of(kernel.arrays);
  for (const auto& map : plan.maps) {
    auto& made = kernel.maps.emplace_back(
        launcher::Map{position_in(arrays, map.tensor), map.box, map.swizzle, map.promotion});
    for (const auto& extent : map.window.extents) made.extents.push_back(lowered(extent, signature));
    for (const auto& stride : map.window.strides) made.strides.push_back(lowered(stride, signature));
    made.offset = lowered(map.window.offset, signature);
  }
  for (const auto& [tensor, symbol] : plan.constants)
    kernel.constants.push_back({position_in(arrays, tensor), symbol});

  for (const auto& argument : plan.arguments) {
    auto& made = kernel.arguments.emplace_back(
        argument.tensor.empty() ? lowered_scalar(argument, signature)
                                : launcher::Argument{Kind::array, position_in(arrays, argument.tensor)});
    made.offset = argument.offset;
    made.bytes = argument.bytes();
  }
  for (std::size_t i = 0; plan.arguments.empty() && i < arrays.size(); ++i)
    kernel.arguments.push_back({Kind::array, i});
  for (std::size_t i = 0; i < plan.maps.size(); ++i) kernel.arguments.push_back({Kind::map, i});
  for (const auto& scalar : plan.scalars)
    kernel.arguments.push_back(lowered_scalar({.type = Type::i32, .integer = scalar}, signature));

  for (const auto& launch : plan.launches) {
    auto& made = kernel.launches.emplace_back(launcher::Launch{.entry = launch.entry,
                                                               .when = lowered(launch.when, signature),
                                                               .cluster = launch.cluster,
                                                               .shared_bytes = launch.shared_bytes,
                                                               .cooperative = launch.cooperative,
                                                               .overlaps = launch.overlaps});
    for (std::size_t axis = 0; axis < 3; ++axis) {
      made.grid[axis] = lowered(launch.grid[axis], signature);
      made.block[axis] = lowered(launch.block[axis], signature);
    }
  }
  return kernel;
}

std::optional<std::string> obstacle_to(const Plan& plan, const Signature& signature, const Shape& shape,
                                       const Target& target) {
  const launcher::Kernel kernel = lowered(plan, signature, target);
  const auto obstacle = launcher::Binding().bind(kernel, signature.values_at(shape));
  return obstacle ? std::optional(obstacle->text(kernel)) : std::nullopt;
}

}  // namespace warpsmith
