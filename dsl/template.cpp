#include "dsl/template.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "dsl/joining.hpp"

namespace warpsmith {
namespace {

void add_layout_genes(Template& kernel) {
  for (const auto& launch : kernel.launches) {
    for (const auto& array : launch.shared) {
      if (array.layout) continue;
      Gene gene{.name = array.gene_name(), .kind = GeneKind::layout, .where = array.where};
      // Layouts move rows against each other, so an array of one row has only the plain one.
      const std::size_t count = array.extents.size() > 1 ? layout_names().size() : 1;
      for (std::size_t i = 0; i < count; ++i)
        gene.values.push_back({static_cast<std::int64_t>(i), layout_names()[i]});
      kernel.genes.push_back(std::move(gene));
    }
  }
}

// Layout names keep the numbers of `Layout`; the template's own symbols follow them.
void number_symbols(Template& kernel, Scope& scope) {
  for (auto& gene : kernel.genes) {
    for (auto& value : gene.values) {
      if (value.symbol.empty()) continue;
      const auto& layouts = layout_names();
      const auto layout = std::ranges::find(layouts, value.symbol);
      const auto fresh = static_cast<std::int64_t>(layouts.size() + kernel.symbols.size());
      const auto [symbol, added] =
          kernel.symbols.emplace(value.symbol, layout != layouts.end() ? layout - layouts.begin() : fresh);
      // A plain kernel gets the value as text for its preprocessor, and any text will do.
      if (!kernel.plain && !is_identifier(value.symbol))
        fail(gene.where, fmt::format("'{}' is not a name", value.symbol));
      if (added && gene.kind != GeneKind::layout && !kernel.plain) scope.declare(value.symbol, gene.where);
      value.number = symbol->second;
    }
  }
}

class Checker {
 public:
  Checker(const Template& kernel, const Operator& op, Scope scope)
      : kernel_(kernel), op_(op), scope_(std::move(scope)) {
    for (const auto& dim : op.dims) {
      known_.push_back(dim.name);
      if (dim.varies) varying_.push_back(dim.name);
    }
    for (const auto& [symbol, number] : kernel.symbols) known_.push_back(symbol);
  }

  void run() {
    for (const auto& gene : kernel_.genes) {
      check_values(gene);
      scope_.declare(gene.name, gene.where);
      known_.push_back(gene.name);
    }
    for (const auto& let : kernel_.lets) {
      check_names(let.value, known_);
      scope_.declare(let.name.text, let.name.where);
      known_.push_back(let.name.text);
      if (first_varying(let.value)) varying_.push_back(let.name.text);
    }
    static_cast<void>(kernel_.with_lets({}));  // enforces the limit on an expression's size
    any(kernel_.requirements);
    if (kernel_.estimate) any({*kernel_.estimate});
    for (const auto& array : kernel_.scratch) {
      scope_.declare(array.name, array.where);
      any(array.extents);
      constant({array.when});
    }
    for (const auto& map : kernel_.maps) check(map);
    if (kernel_.plain) check(*kernel_.plain);
    Scope launch_names;
    for (const auto& launch : kernel_.launches) {
      launch_names.declare(launch.name.text + " launch", launch.name.where);
      check(launch);
    }
  }

 private:
  [[nodiscard]] std::optional<Expr> first_varying(const Expr& expr) const {
    for (const auto& leaf : expr.leaves()) {
      if (std::ranges::find(varying_, leaf.name()) != varying_.end()) return leaf;
    }
    return std::nullopt;
  }

  void any(const std::vector<Expr>& exprs) const {
    for (const auto& expr : exprs) check_names(expr, known_);
  }

  void constant(const std::vector<Expr>& exprs) const {
    any(exprs);
    for (const auto& expr : exprs) {
      if (const auto leaf = first_varying(expr)) {
        fail(leaf->where(),
             fmt::format("'{}' varies at run time, but this must be known when the kernel is compiled",
                         leaf->name()));
      }
    }
  }

  void check(const PlainCall& call) const {
    if (kernel_.launches.size() > 1) fail(kernel_.where, "a template with 'plain' has one launch");
    const auto tensor = [&](const std::string& name) {
      if (op_.tensors[op_.tensor_index({name, kernel_.where})].role == Role::temp)
        fail(kernel_.where, "a temp belongs to the reference");
    };
    for (const auto& argument : call.arguments) {
      any({argument.integer});
      if (!argument.tensor.empty()) tensor(argument.tensor);
    }
    for (const auto& array : call.constants) tensor(array.tensor);
    for (const auto& define : call.defines) constant({define.value});
    constant({call.dynamic_shared});
  }

  void check(const TmaDeclaration& map) {
    constexpr std::size_t max_tma_rank = 5;
    scope_.declare(map.name.text, map.name.where);
    const std::size_t rank = mapped_array(kernel_, op_, map).extents.size();
    if (map.box.size() != rank || rank > max_tma_rank) {
      fail(map.tensor.where, fmt::format("the box needs one extent for each of the {} of '{}', and at most 5",
                                         rank, map.tensor.text));
    }
    constant(map.box);
    constant({map.swizzle, map.promotion});
  }

  void check(const LaunchDeclaration& launch) {
    const auto need = [&](bool present, const char* what) {
      if (!present) fail(launch.name.where, fmt::format("'{}' has no '{}'", launch.name.text, what));
    };
    need(!launch.grid.empty(), "grid");
    need(!launch.block.empty(), "block");
    need(launch.body.file != nullptr || kernel_.plain, "cuda");
    any(launch.grid);
    any(launch.block);
    any({launch.when});
    constant(launch.cluster);
    constant({launch.resident, launch.overlap});
    for (const auto& array : launch.shared) {
      scope_.declare(array.name, array.where);
      constant(array.extents);
      constant({array.run, array.swizzle});
    }
  }

  const Template& kernel_;
  const Operator& op_;
  Scope scope_;
  std::vector<std::string> known_{"ARCH", "SMS", "SMEM"};
  std::vector<std::string> varying_;
};

}  // namespace

const std::vector<std::string>& layout_names() {
  static const std::vector<std::string> names{"plain", "padded", "xor", "skewed"};
  return names;
}

std::string Template::hash() const {
  std::vector<std::string_view> texts{source().text};
  for (const auto& include : includes) texts.emplace_back(include.source->text);
  return fingerprint(texts);
}

Bindings Template::with_lets(Bindings bindings) const {
  for (const auto& [symbol, number] : symbols) bindings.emplace(symbol, number);
  for (const auto& let : lets) bindings[let.name.text] = let.value.substitute(bindings);
  return bindings;
}

Bindings Template::with_variant(Bindings bindings, const Genes& variant) const {
  for (const auto& gene : genes) {
    const std::string& value = variant.at(gene.name);
    bindings[gene.name] = gene.symbolic() ? symbols.at(value) : parse_integer(value).value_or(0);
  }
  return with_lets(std::move(bindings));
}

void bind_template(Template& kernel, const Operator& op) {
  Scope scope = join_operator(kernel, op);
  add_layout_genes(kernel);
  if (kernel.genes.size() > max_genes)
    fail(kernel.genes[max_genes].where, fmt::format("a template has at most {} genes", max_genes));
  number_symbols(kernel, scope);
  Checker(kernel, op, std::move(scope)).run();
}

}  // namespace warpsmith
