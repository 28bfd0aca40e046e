#include "dsl/finish.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/text.hpp"

namespace warpsmith {
namespace {

template <class Item>
Item& named(std::vector<Item>& items, const Word& name, const char* what) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(item.name.text);
  const auto index = find_name(names, name.text);
  if (!index)
    fail(name.where, fmt::format("unknown {} '{}'{}", what, name.text,
                                 names.empty() ? "; this operator has none" : suggestion(name.text, names)));
  return items[*index];
}

// A member may define a let of its family's in terms of a later one of its own, so each generation takes a
// pass.
Bindings resolve_lets(Operator& op) {
  Bindings lets;
  for (std::size_t pass = 0; pass < op.lineage.size(); ++pass) {
    for (const auto& [name, value] : op.lets) lets[name.text] = value.substitute(lets);
  }
  for (auto& [name, value] : op.lets) check_names(value = lets.at(name.text), names_of(op.dims));
  return lets;
}

void substitute(Distribution& law, const Bindings& lets) {
  for (auto& formula : law.formulas) {
    if (formula) formula = formula->substitute(lets);
  }
  if (const auto let = lets.find(law.offset_along.text); let != lets.end())
    law.offset_along.text = let->second.text();
}

void place_views(Operator& op, const Bindings& lets) {
  for (auto& view : op.views) {
    const auto declared = std::ranges::find(op.tensors, view.name, &Tensor::name);
    if (declared == op.tensors.end() && view.stacked()) continue;
    const Tensor& tensor = op.tensors[op.tensor_index({view.name, view.where})];
    if (tensor.role != Role::in) fail(view.where, "only an 'in' tensor can be a view");
    view.extents = tensor.extents;
    op.tensors.erase(declared);
  }
  for (auto& view : op.views) {
    std::vector<Array> pieces;
    for (const auto& name : view.pieces) {
      const Tensor& piece = op.tensors[op.tensor_index(name)];
      if (piece.role != Role::in || piece.absent) fail(name.where, "a view lies in 'in' tensors");
      pieces.push_back(piece);
    }
    if (view.stacked()) {
      place_stack(view, pieces);
      continue;
    }
    auto known = names_of(op.dims);
    Scope scope = op.scope();
    for (const auto& index : view.indices) {
      scope.declare(index.text, index.where);
      known.push_back(index.text);
    }
    for (auto& index : view.at) check_names(index = index.substitute(lets), known);
    op.requirements.push_back(place_view(view, pieces.front()));
  }
}

void apply_notes(Operator& op, const Bindings& lets) {
  for (const auto& [kind, name, elements] : op.notes) {
    const View* view = op.view(name.text);
    const std::vector<Word> pieces = view != nullptr ? view->pieces : std::vector{name};
    for (const auto& piece : pieces) {
      Tensor& tensor = op.tensors[op.tensor_index(piece)];
      if (kind == TensorNote::Kind::settled) {
        if (tensor.role != Role::in) fail(name.where, "only an 'in' tensor can be settled");
        tensor.settled = true;
        continue;
      }
      const bool written = kind == TensorNote::Kind::writes;
      if (written ? !tensor.written() : !tensor.read())
        fail(name.where, fmt::format("'{}' is not an {}", name.text, written ? "output" : "input"));
      const Expr share = Expr::apply(Op::divide, {elements.substitute(lets), std::ssize(pieces)});
      check_names(share, names_of(op.dims));
      (written ? tensor.writes : tensor.reads) = share;
    }
  }
}

Bindings traits_of(const Operator& op) {
  Bindings traits;
  const auto describe = [&](const Array& array, bool transposed, const std::vector<Expr>& starts) {
    traits[array.name + "_BYTES"] = info(array.type).bytes;
    traits[array.name + "_TYPE"] = static_cast<std::int64_t>(array.type);
    traits[array.name + "_ROWS"] =
        array.extents[array.extents.size() - std::min<std::size_t>(2, array.extents.size())];
    traits[array.name + "_TRANSPOSED"] = transposed ? 1 : 0;
    Expr& seams = traits[array.name + "_SEAMS"];
    for (const auto& start : starts) seams = Expr::apply(Op::bit_or, {seams, start});
  };
  for (const auto& tensor : op.tensors) {
    if (tensor.role != Role::temp) describe(tensor, false, {});
    if (tensor.role == Role::in) traits[tensor.name + "_SETTLED"] = tensor.settled ? 1 : 0;
  }
  for (const auto& view : op.views) {
    describe(view, view.transposed(), view.starts);
    const auto settled = [&](const Word& piece) { return op.tensors[op.tensor_index(piece)].settled; };
    traits[view.name + "_SETTLED"] = std::ranges::all_of(view.pieces, settled) ? 1 : 0;
  }
  for (const auto& type : op.types) traits[type.name.text + "_TYPE"] = static_cast<std::int64_t>(type.value);
  for (const auto& dim : op.dims) traits[dim.name + "_VARIES"] = dim.varies ? 1 : 0;
  traits["OUTPUTS"] = std::ranges::count_if(
      op.tensors, [](const Tensor& tensor) { return tensor.written() && !tensor.absent; });
  return traits;
}

// A family's distribution cannot draw an input that a member has made a view, and means nothing without it.
void drop_absent(Operator& op) {
  const auto absent = [&](const Word& name) {
    const auto found = std::ranges::find(op.tensors, name.text, &Tensor::name);
    return op.view(name.text) != nullptr || (found != op.tensors.end() && found->absent);
  };
  std::erase_if(op.references, [&](const Reference& line) { return absent(line.tensor); });
  std::erase_if(op.computed, [&](const Reference& line) { return absent(line.tensor); });
  std::erase_if(op.distributions, [&](const NamedDistribution& each) {
    return std::ranges::any_of(each.inputs, [&](const auto& input) { return absent(input.first); });
  });
  std::erase_if(op.tensors, [](const Tensor& tensor) { return tensor.absent; });
}

// A further output has the reference of the first that this hook is for, and calls its own form of the hook
// there.
void refer_through_hooks(Operator& op) {
  const auto shape_of = [&](const Word& name) {
    const Tensor& tensor = op.tensors[op.tensor_index(name)];
    if (tensor.role != Role::out) fail(name.where, fmt::format("'{}' is not an 'out' tensor", name.text));
    std::vector<std::string> extents;
    extents.reserve(tensor.extents.size());
    for (const auto& extent : tensor.extents) extents.push_back(extent.text());
    return join(extents, ", ");
  };
  for (const auto& hook : op.hooks) {
    if (hook.tensor.text.empty()) continue;
    const Word& first =
        std::ranges::find(op.hooks, hook.name.text, [](const Hook& each) { return each.name.text; })->tensor;
    if (shape_of(hook.tensor) != shape_of(first))
      fail(hook.tensor.where, fmt::format("'{}' must have the extents of '{}': [{}]", hook.tensor.text,
                                          first.text, shape_of(first)));
    const auto line_of = [&](const Word& tensor) {
      return std::ranges::find(op.references, tensor.text,
                               [](const Reference& line) { return line.tensor.text; });
    };
    if (line_of(hook.tensor) != op.references.end() || line_of(first) == op.references.end()) continue;
    Reference line = *line_of(first);
    line.tensor = hook.tensor;
    op.references.push_back(std::move(line));
  }
}

}  // namespace

bool choose_type(Operator& op, const Word& name, const Word& type) {
  TypeParameter& parameter = named(op.types, name, "type");
  const auto chosen = type_called(type.text);
  if (!chosen || std::ranges::count(parameter.options, *chosen) == 0) {
    std::vector<std::string> options;
    options.reserve(parameter.options.size());
    for (const Type option : parameter.options) options.push_back(info(option).name);
    fail(type.where, fmt::format("{} of {} can be {}, not '{}'", parameter.name.text, op.name,
                                 join(options, " or "), type.text));
  }
  if (std::exchange(parameter.value, *chosen) == *chosen) return false;
  op.predecessor.clear();
  return true;
}

bool choose_parameter(Operator& op, const Word& name, const Word& number) {
  Parameter& parameter = named(op.parameters, name, "parameter");
  const TypeInfo& type = info(parameter.type);
  const auto value = parse_real(number.text);
  if (!value || std::abs(*value) > std::min(type.largest, type.integer ? 0x1p53 : type.largest) ||
      (type.integer && *value != std::floor(*value)) ||
      (type.kind == NumberKind::unsigned_integer && *value < 0))
    fail(number.where, fmt::format("{} takes a number that fits {}, not '{}'", parameter.name.text, type.name,
                                   number.text));
  if (std::exchange(parameter.value, *value) == *value) return false;
  op.predecessor.clear();
  return true;
}

void record_choices(Operator& op, const Choices& choices) {
  std::set<std::string> made;
  for (const auto& [name, type] : choices.types) {
    if (!choose_type(op, name, type)) continue;
    const TypeParameter& chosen = named(op.types, name, "type");
    made.insert(fmt::format("{} = {}", chosen.name.text, info(chosen.value).name));
  }
  for (const auto& [name, number] : choices.parameters) {
    if (!choose_parameter(op, name, number)) continue;
    const Parameter& chosen = named(op.parameters, name, "parameter");
    made.insert(fmt::format("{} = {}", chosen.name.text, chosen.value));
  }
  if (made.empty()) return;
  op.whole = make_source(op.source().path, fmt::format("{}\nwith {};\n", op.source().text,
                                                       join({made.begin(), made.end()}, ", ")));
}

void finish_operator(Operator& op) {
  Bindings lets = resolve_lets(op);
  for (auto& tensor : op.tensors) {
    if (!tensor.type_parameter.text.empty()) tensor.type = op.type_named(tensor.type_parameter);
    for (auto& extent : tensor.extents) extent = extent.substitute(lets);
    substitute(tensor.distribution, lets);
  }
  place_views(op, lets);
  apply_notes(op, lets);
  op.traits.merge(traits_of(op));
  drop_absent(op);
  for (auto& distribution : op.distributions) {
    for (auto& [name, law] : distribution.inputs) substitute(law, lets);
  }

  lets.insert(op.traits.begin(), op.traits.end());
  for (const auto& dim : op.dims) lets.erase(dim.name);
  for (auto& requirement : op.requirements) requirement = requirement.substitute(lets);
  op.flops = op.flops.substitute(lets);
  refer_through_hooks(op);
}

}  // namespace warpsmith
