#include "dsl/joining.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsmith {
namespace {

// Whether C++ at the top level could be defining the name. Only the compiler would know for sure.
bool may_define(std::string_view code, const std::string& name) {
  for (auto at = code.find(name); at != std::string_view::npos; at = code.find(name, at + 1)) {
    const std::size_t from = at - std::min<std::size_t>(at, 1);
    if (!mentions(code.substr(from, at - from + name.size() + 1), name)) continue;
    const std::string_view before = trimmed(code.substr(0, at));
    const std::string_view after = trimmed(code.substr(at + name.size()));
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    if ((after.starts_with('=') && !after.starts_with("==")) || before.ends_with("define") ||
        before.ends_with("struct") || (after.starts_with(';') && mentions(line, "typedef")))
      return true;
  }
  return false;
}

bool has_its_own(const Template& kernel, const std::string& name) {
  const auto is_symbol = [&](const Gene& gene) {
    return gene.name == name || std::ranges::count(gene.values, name, &GeneValue::symbol) > 0;
  };
  const auto is_shared = [&](const LaunchDeclaration& launch) {
    return std::ranges::count(launch.shared, name, &Array::name) > 0;
  };
  const auto is_named = [&](const auto& each) { return each.name.text == name; };
  if (std::ranges::any_of(kernel.genes, is_symbol) || std::ranges::any_of(kernel.launches, is_shared) ||
      std::ranges::any_of(kernel.lets, is_named) || std::ranges::any_of(kernel.maps, is_named) ||
      std::ranges::count(kernel.scratch, name, &Array::name) > 0)
    return true;
  return !kernel.for_family &&
         (std::ranges::any_of(kernel.helpers,
                              [&](const Code& code) { return may_define(code.text(), name); }) ||
          std::ranges::any_of(kernel.includes,
                              [&](const Include& each) { return may_define(each.source->text, name); }));
}

void add_facts(Template& kernel, const Operator& op, std::size_t served, std::vector<Let>& lets) {
  const auto add = [&](const std::string& name, const Expr& value, bool macro) {
    lets.push_back({{name, kernel.where}, value});
    if (macro) kernel.macros.push_back(name);
  };
  const std::string& own = op.lineage.empty() ? op.name : op.lineage[served].text;
  for (const auto& name : kernel.operators) {
    if (kernel.operators.size() > 1) add("IS_" + name.text, name.text == own ? 1 : 0, true);
  }
  for (const auto& [name, value] : op.traits) {
    if (kernel.for_family && !op.generations.contains(name)) add(name, value, name.starts_with("HAS_"));
  }
}

void resolve_types(Template& kernel, const Operator& op) {
  const auto resolve = [&](Array& array) {
    if (!array.type_parameter.text.empty()) array.type = op.type_named(array.type_parameter);
  };
  std::ranges::for_each(kernel.scratch, resolve);
  for (auto& launch : kernel.launches) std::ranges::for_each(launch.shared, resolve);
}

// A member's tensor may have more leading extents than its family's, or be a view that TMA cannot describe.
void fit_map(Template& kernel, const Operator& op, TmaDeclaration& map) {
  const Array& array = mapped_array(kernel, op, map);
  if (kernel.for_family && map.box.size() < array.extents.size())
    map.box.insert(map.box.begin(), array.extents.size() - map.box.size(), 1);
  const View* view = op.view(array.name);
  if (view != &array || view->stacked()) return;
  const Window window = mapped_window(*view);
  const auto aligned = [&](const Expr& distance) {
    return Expr::apply(Op::equal, {Expr::apply(Op::remainder, {distance * info(array.type).bytes, 16}), 0});
  };
  Expr rule = Expr::apply(Op::equal, {window.strides.back(), 1});
  for (std::size_t axis = 0; axis + 1 < window.strides.size(); ++axis)
    rule = Expr::apply(
        Op::logical_and,
        {rule, Expr::apply(Op::logical_and, {window.strides[axis], aligned(window.strides[axis])})});
  const Source words =
      make_source(kernel.source().path, fmt::format("TMA can describe the view {}", array.name));
  kernel.requirements.push_back(
      Expr::apply(Op::logical_and, {rule, aligned(window.offset)}, {words, 0, words->text.size()}));
}

}  // namespace

std::optional<std::size_t> served_generation(const std::vector<Word>& operators, bool for_family,
                                             const Operator& op) {
  const auto listed = [&](const std::string& name) {
    return std::ranges::count(operators, name, &Word::text) > 0;
  };
  if (listed(op.name)) return std::max<std::size_t>(op.lineage.size(), 1) - 1;
  for (std::size_t generation = op.lineage.size(); for_family && generation-- > 0;) {
    if (listed(op.lineage[generation].text)) return generation;
  }
  return std::nullopt;
}

const Array& mapped_array(const Template& kernel, const Operator& op, const TmaDeclaration& map) {
  const auto scratch = std::ranges::find(kernel.scratch, map.tensor.text, &Scratch::name);
  if (scratch != kernel.scratch.end()) return *scratch;
  if (const View* view = op.view(map.tensor.text)) return *view;
  const Tensor& tensor = op.tensors[op.tensor_index(map.tensor)];
  if (tensor.role == Role::temp) fail(map.tensor.where, "a temp belongs to the reference");
  return tensor;
}

Window mapped_window(const View& view) {
  Window window = view.window;
  if (!view.transposed()) return window;
  for (auto* list : {&window.extents, &window.strides}) std::swap(list->back(), (*list)[list->size() - 2]);
  return window;
}

Scope join_operator(Template& kernel, const Operator& op) {
  const auto served = served_generation(kernel.operators, kernel.for_family, op);
  if (const Word& first = kernel.operators.front(); !served) {
    const bool would = served_generation(kernel.operators, true, op).has_value();
    fail(first.where,
         fmt::format("this template computes '{}', not '{}'{}", first.text, op.name,
                     would ? "; one that calls the hooks can say 'family' before the name" : ""));
  }
  const auto in_sight = [&](const std::string& name) {
    const auto found = op.generations.find(name);
    return found == op.generations.end() || found->second <= *served;
  };
  Scope scope;
  for (const auto& dim : op.dims) scope.declare(dim.name, dim.where);
  const auto add_array = [&](const Array& array) {
    scope.declare(array.name, array.where);
    kernel.sees.insert(array.name);
  };
  for (const auto& tensor : op.tensors) {
    if (tensor.role != Role::temp && in_sight(tensor.name)) add_array(tensor);
    const auto hooked = [&](const Hook& hook) { return hook.tensor.text == tensor.name; };
    if (tensor.written() && !in_sight(tensor.name) && std::ranges::none_of(op.hooks, hooked))
      fail(tensor.where, fmt::format("no hook gives '{}', so the templates of {} cannot write it",
                                     tensor.name, op.lineage[*served].text));
  }
  for (const auto& view : op.views) {
    if (in_sight(view.name)) add_array(view);
  }

  // An operator may gain such names after a template was written for it, so the template's own come first.
  const auto offered = [&](const std::string& name) { return in_sight(name) && !has_its_own(kernel, name); };
  for (const auto& each : op.types) {
    if (offered(each.name.text)) kernel.sees.insert(each.name.text);
  }
  for (const auto& each : op.parameters) {
    if (offered(each.name.text)) kernel.sees.insert(each.name.text);
  }
  std::vector<Let> lets;
  std::ranges::copy_if(op.lets, std::back_inserter(lets),
                       [&](const Let& let) { return offered(let.name.text); });
  add_facts(kernel, op, *served, lets);
  kernel.lets.insert(kernel.lets.begin(), lets.begin(), lets.end());

  resolve_types(kernel, op);
  for (auto& map : kernel.maps) fit_map(kernel, op, map);
  return scope;
}

}  // namespace warpsmith
