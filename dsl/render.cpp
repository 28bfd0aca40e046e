#include "dsl/render.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "dsl/shared_memory.hpp"

namespace warpsmith {
namespace {

std::string quoted_code(const Code& code) { return line_directive(code) + code.text() + "\n"; }

std::string constant_definition(const std::string& name, std::int64_t value) {
  const bool small =
      value >= -std::numeric_limits<std::int32_t>::max() && value <= std::numeric_limits<std::int32_t>::max();
  return fmt::format("constexpr {} {} = {};\n", small ? "int" : "long long", name, value);
}

std::string extent_list(const std::vector<Expr>& extents, const Bindings& bindings) {
  std::vector<std::string> parts;
  parts.reserve(extents.size());
  for (const auto& extent : extents)
    parts.push_back(fmt::format("int({})", extent.substitute(bindings).text("ws::quotient_up")));
  return join(parts, ", ");
}

Bindings constant_dims(const Operator& op, const Shape& shape) {
  Bindings bindings;
  for (const auto& dim : op.dims) {
    if (!dim.varies) bindings[dim.name] = shape.at(dim.name);
  }
  return bindings;
}

class VariantWriter {
 public:
  VariantWriter(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                const Target& target)
      : op_(op), kernel_(kernel), genes_(genes), bindings_(constant_dims(op, shape)) {
    bindings_.merge(bindings_of(target.constants()));
    for (const auto& gene : kernel.genes) {
      const std::string& value = genes.at(gene.name);
      bindings_[gene.name] = gene.symbolic() ? kernel.symbols.at(value) : parse_integer(value).value_or(0);
    }
    bindings_ = kernel.with_lets(std::move(bindings_));
  }

  Rendered write() && {
    out_.source = "#include \"warpsmith.cuh\"\n";
    for (const auto& name : kernel_.operators) {
      // A macro, because the operators need not have the same tensors.
      if (kernel_.operators.size() > 1)
        out_.source += fmt::format("#define IS_{} {}\n", name.text, name.text == op_.name ? 1 : 0);
    }
    for (const auto& include : kernel_.includes)
      out_.source += quoted_code({include.source, 0, include.source->text.size()});
    for (const auto& requirement : kernel_.requirements) {
      const Expr rule = requirement.substitute(bindings_);
      if (rule.evaluate().value_or(0) == 0) out_.plan.requirements.push_back(rule);
    }
    if (kernel_.plain) {
      write(*kernel_.plain);
      return std::move(out_);
    }
    tensor_arguments();
    scalars_and_constants();
    for (const auto& helper : kernel_.helpers) out_.source += quoted_code(helper);
    for (const auto& launch : kernel_.launches) write(launch);
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::int64_t constant(const Expr& expr, std::int64_t least = 0) const {
    const auto value = expr.substitute(bindings_).evaluate();
    if (!value) fail(expr.where(), "this has no value: it divides by zero or overflows");
    if (*value < least) fail(expr.where(), fmt::format("this is {}, but must be at least {}", *value, least));
    return *value;
  }

  void pointer_argument(const Array& array, bool read_only) {
    const std::string type = (read_only ? "const " : "") + info(array.type).name;
    parameters_.push_back(fmt::format("{}* {}ws_{}", type, read_only ? "__restrict__ " : "", array.name));
    locals_ += fmt::format("  const ws::Tensor<{}, {}> {}{{ws_{}, {{{}}}}};\n", type, array.extents.size(),
                           array.name, array.name, extent_list(array.extents, bindings_));
  }

  void tensor_arguments() {
    for (const auto& tensor : op_.tensors) {
      if (tensor.role != Role::temp) pointer_argument(tensor, tensor.role == Role::in);
    }
    for (Scratch array : kernel_.scratch) {
      pointer_argument(array, false);
      for (auto& extent : array.extents) extent = extent.substitute(bindings_);
      out_.plan.scratch.push_back(std::move(array));
    }
    for (const auto& map : kernel_.maps) {
      TmaPlan& planned = out_.plan.maps.emplace_back(
          TmaPlan{map.tensor.text, {}, constant(map.swizzle), constant(map.promotion)});
      if (const auto bytes = planned.promotion; bytes != 0 && bytes != 64 && bytes != 128 && bytes != 256)
        fail(map.promotion.where(), fmt::format("this is {}, but 'promote' takes 0, 64, 128 or 256", bytes));
      for (const auto& extent : map.box) planned.box.push_back(constant(extent, 1));
      const auto scratch = std::ranges::find(kernel_.scratch, map.tensor.text, &Scratch::name);
      const Type type =
          scratch != kernel_.scratch.end() ? scratch->type : op_.tensors[op_.tensor_index(map.tensor)].type;
      parameters_.push_back(
          fmt::format("const __grid_constant__ ws::MapOf<{}> {}", info(type).name, map.name.text));
    }
  }

  [[nodiscard]] bool used_in_helpers(const std::string& name) const {
    return std::ranges::any_of(kernel_.helpers,
                               [&](const Code& code) { return mentions(code.text(), name); });
  }

  [[nodiscard]] bool used_in_code(const std::string& name) const {
    return used_in_helpers(name) || std::ranges::any_of(kernel_.launches, [&](const auto& launch) {
             return mentions(launch.body.text(), name);
           });
  }

  // The symbols of layout genes stay out of the code: `xor` is a keyword there, and the rest are common
  // words.
  [[nodiscard]] bool only_a_layout(const std::string& name) const {
    return kernel_.symbols.contains(name) && std::ranges::none_of(kernel_.genes, [&](const Gene& gene) {
             return gene.kind != GeneKind::layout &&
                    std::ranges::find(gene.values, name, &GeneValue::symbol) != gene.values.end();
           });
  }

  void scalars_and_constants() {
    const auto scalar = [&](const std::string& name, const Expr& value) {
      parameters_.push_back("const int " + name);
      out_.plan.scalars.push_back(value);
    };
    for (const auto& dim : op_.dims) {
      if (dim.varies) scalar(dim.name, Expr::named({dim.name, dim.where}));
    }
    for (const auto& [name, value] : bindings_) {
      // Names that the code never mentions are left out, so that they cannot split the compile cache.
      if (!used_in_code(name) || only_a_layout(name)) continue;
      if (kernel_.operators.size() > 1 &&
          std::ranges::any_of(kernel_.operators, [&](const Word& each) { return "IS_" + each.text == name; }))
        continue;
      if (value.leaves().empty()) {
        // NVRTC keeps a global constant in the cubin, where it would make equal machine code look different.
        (used_in_helpers(name) ? out_.source : locals_) +=
            constant_definition(name, constant(value, std::numeric_limits<std::int64_t>::min()));
      } else {
        scalar(name, value);
      }
    }
  }

  std::string shared_views(const LaunchDeclaration& declared, Launch& launch) const {
    if (declared.shared.empty()) return "";
    const SharedMemory memory = place_shared(declared);
    std::string views = "  unsigned char* const ws_shared = ws::shared_memory();\n";
    for (std::size_t i = 0; i < declared.shared.size(); ++i) {
      const SharedArray& array = declared.shared[i];
      const SharedPlacement& place = memory.arrays[i];
      std::vector<std::string> extents;
      extents.reserve(array.extents.size());
      for (const auto& extent : array.extents) extents.push_back(std::to_string(constant(extent, 1)));
      const std::int64_t step =
          array.layout == Layout::hardware ? constant(array.swizzle) : constant(place.run, 1);
      views += fmt::format("  const ws::Shared<{}, ws::Layout({}), {}, {}, {}> {}{{ws_shared + {}}};\n",
                           info(array.type).name, constant(place.layout), step, constant(place.pitch),
                           join(extents, ", "), array.name, constant(place.offset));
    }
    launch.shared_bytes = constant(memory.bytes);
    return views;
  }

  void write(const PlainCall& call) {
    out_.source = render_plain(call, genes_, bindings_);
    out_.kernel = call.kernel;
    out_.options = call.options;
    Launch& launch = out_.plan.launches.emplace_back(planned(kernel_.launches.front()));
    launch.entry = "plain";
    launch.shared_bytes = constant(call.dynamic_shared);
    out_.plan.constants = call.constants;
    out_.plan.arguments = call.arguments;
    for (auto& argument : out_.plan.arguments) argument.integer = argument.integer.substitute(bindings_);
  }

  [[nodiscard]] Launch planned(const LaunchDeclaration& declared) const {
    Launch launch{.entry = fmt::format("{}_{}", op_.name, declared.name.text),
                  .when = declared.when.substitute(bindings_)};
    if (launch.when.evaluate() == 0) return launch;
    for (std::size_t i = 0; i < declared.grid.size(); ++i)
      launch.grid[i] = declared.grid[i].substitute(bindings_);
    for (std::size_t i = 0; i < declared.block.size(); ++i)
      launch.block[i] = declared.block[i].substitute(bindings_);
    for (std::size_t i = 0; i < declared.cluster.size(); ++i)
      launch.cluster[i] = constant(declared.cluster[i], 1);

    return launch;
  }

  void write(const LaunchDeclaration& declared) {
    Launch launch = planned(declared);
    if (launch.when.evaluate() == 0) return;
    std::string bounds;
    if (const auto threads = (launch.block[0] * launch.block[1] * launch.block[2]).evaluate()) {
      const std::int64_t resident = constant(declared.resident);
      bounds = resident > 0 ? fmt::format("__launch_bounds__({}, {}) ", *threads, resident)
                            : fmt::format("__launch_bounds__({}) ", *threads);
    }
    const std::string shared = shared_views(declared, launch);
    out_.source += fmt::format(
        "#line 1 \"generated\"\nextern \"C\" __global__ void {}{}({}) {{\n{}{}  {{\n{}  "
        "}}\n}}\nWS_ENTRY({})\n",
        bounds, launch.entry, join(parameters_, ", "), locals_, shared, quoted_code(declared.body),
        launch.entry);
    out_.plan.launches.push_back(std::move(launch));
  }

  const Operator& op_;
  const Template& kernel_;
  const Genes& genes_;
  Bindings bindings_;
  std::vector<std::string> parameters_;
  std::string locals_;
  Rendered out_;
};

}  // namespace

Rendered render(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                const Target& target) {
  return VariantWriter(op, kernel, genes, shape, target).write();
}

bool depends_on_sms(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                    const Target& target) {
  const auto written = [&](int sms) {
    const Target other{target.arch, sms, target.shared_limit};
    const Rendered variant = render(op, kernel, genes, shape, other);
    const launcher::Variant launched{.kernel = lowered(variant.plan, op.signature(), other)};
    return variant.source + launcher::table_text({{.variants = {launched}}});
  };
  const std::string own = written(target.sms);
  try {
    // Near counts and far ones, because a minimum or a quotient is flat over a range.
    const std::array others{1, 16, target.sms / 2, target.sms - 1, target.sms + 1, 2 * target.sms, 1 << 20};
    return std::ranges::any_of(others, [&](int sms) { return written(sms) != own; });
  } catch (const InputError&) {
    return true;
  }
}

std::string reference_entry(std::size_t line) { return fmt::format("ws_reference{}", line); }

Rendered render_references(const Operator& op, const Shape& shape, const Target& target) {
  if (op.oracle) {
    Template kernel = *op.oracle;
    bind_template(kernel, op);
    Genes genes;
    for (const auto& gene : kernel.genes) genes[gene.name] = gene.values.front().text();
    return render(op, kernel, genes, shape, target);
  }
  const Bindings bindings = constant_dims(op, shape);
  std::string source = "#include \"warpsmith.cuh\"\n#include \"reference.cuh\"\n";
  for (const auto& [name, value] : bindings) source += constant_definition(name, value.value());
  for (const auto& helper : op.helpers) source += quoted_code(helper);

  std::vector<std::string> parameters;
  parameters.reserve(2 * op.tensors.size() + op.dims.size());
  for (const auto& tensor : op.tensors)
    parameters.push_back(fmt::format("const {}* ws_in_{}", info(tensor.type).name, tensor.name));
  for (const auto& tensor : op.tensors) parameters.push_back("double* ws_out_" + tensor.name);
  for (const auto& dim : op.dims) {
    if (dim.varies) parameters.push_back("const int " + dim.name);
  }
  parameters.emplace_back("const bool ws_sample_output, const bool ws_sample_temps");

  // A line sees the inputs, and the results of the lines before it. A result hides the input of an inout
  // tensor.
  std::vector<bool> computed(op.tensors.size());
  for (std::size_t line = 0; line < op.references.size(); ++line) {
    const Reference& reference = op.references[line];
    std::string views;
    for (std::size_t i = 0; i < op.tensors.size(); ++i) {
      const Tensor& tensor = op.tensors[i];
      if (!computed[i] && !tensor.read()) continue;
      views += fmt::format("  const ws::Values<{}, {}, {}> {}{{{{ws_{}_{}, {{{}}}}}, ws_sample_temps}};\n",
                           computed[i] ? "f64" : info(tensor.type).name, tensor.extents.size(),
                           tensor.role == Role::temp ? op.sampled_axis(tensor) : -1, tensor.name,
                           computed[i] ? "out" : "in", tensor.name, extent_list(tensor.extents, bindings));
    }
    const std::size_t defined = op.tensor_index(reference.tensor);
    const Tensor& tensor = op.tensors[defined];
    std::string indices;
    for (std::size_t i = 0; i < reference.indices.size(); ++i)
      indices += fmt::format("    const int {} = ws_at[{}];\n", reference.indices[i].text, i);
    const bool temp = tensor.role == Role::temp;
    const std::string definition =
        fmt::format("ws::define_{}<{}>(ws::Tensor<double, {}>{{ws_out_{}, {{{}}}}}, ws_sample_{}",
                    temp ? "temp" : "output", op.sampled_axis(tensor), tensor.extents.size(), tensor.name,
                    extent_list(tensor.extents, bindings), temp ? "temps" : "output");
    source += fmt::format(
        "#line 1 \"generated\"\nextern \"C\" __global__ void {0}({1}) {{\n{2}"
        "  {3}, [&](const int* ws_at) -> double {{\n{4}    {{\n{5}    }}\n  }});\n}}\nWS_ENTRY({0})\n",
        reference_entry(line), join(parameters, ", "), views, definition, indices,
        quoted_code(reference.body));
    computed[defined] = true;
  }
  return {source};
}

}  // namespace warpsmith
