// An operator's reference as CUDA source.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "dsl/operator_code.hpp"
#include "dsl/render.hpp"

namespace warpsmith {
namespace {

class ReferenceWriter {
 public:
  ReferenceWriter(const Operator& op, const Shape& shape)
      : op_(op), shape_(shape), code_(op, shape, OperatorCode::Form::reference) {}

  std::string write() && {
    std::string kernels;
    for (std::size_t line = 0; line < op_.computed.size(); ++line)
      kernels += kernel(computing_entry(line), op_.computed[line], true);
    for (std::size_t line = 0; line < op_.references.size(); ++line) {
      kernels += kernel(reference_entry(line), op_.references[line], false);
      results_.push_back(&tensor_of(op_.references[line]));
    }
    std::string source =
        "#include \"warpsmith.cuh\"\n#include \"reference.cuh\"\n" + code_.preamble(!op_.hooks.empty());
    // The kernels' form of the hooks is compiled too, so that an error in it is blamed on the operator.
    if (!op_.hooks.empty())
      return source + code_.hooks_namespace(kernels) +
             OperatorCode(op_, shape_, OperatorCode::Form::kernel).hooks_namespace();
    source += code_.constants();
    for (const auto& helper : op_.helpers) source += quoted_code(helper);
    return source + kernels;
  }

 private:
  [[nodiscard]] const Tensor& tensor_of(const Reference& line) const {
    return op_.tensors[op_.tensor_index(line.tensor)];
  }
  [[nodiscard]] std::string extents_of(const Tensor& tensor) const {
    return extent_list(tensor.extents, constant_dims(op_, shape_));
  }

  [[nodiscard]] std::string parameters() const {
    std::vector<std::string> all;
    all.reserve(2 * op_.tensors.size() + op_.dims.size());
    for (const auto& tensor : op_.tensors)
      all.push_back(fmt::format("const {}* ws_in_{}", info(tensor.type).name, tensor.name));
    for (const auto& tensor : op_.tensors) all.push_back("double* ws_out_" + tensor.name);
    for (const auto& dim : op_.dims) {
      if (dim.varies) all.push_back("const int " + dim.name);
    }
    return join(all, ", ") + ", const bool ws_sample_output, const bool ws_sample_temps";
  }

  // A line sees the inputs, and the results of the lines before it. A result hides the input of an inout
  // tensor.
  [[nodiscard]] std::string tensors() const {
    std::string code = "  bool ws_strayed = false;\n" + code_.varying_lets();
    for (const auto* array : code_.inputs()) {
      if (std::ranges::count(results_, array) > 0) continue;
      const Typed input = code_.input(*array);
      code += fmt::format("  const {} {}{};\n", input.type, array->name, input.value);
    }
    for (const auto* tensor : results_) {
      code += fmt::format(
          "  const ws::Values<ws::Tensor<const double, {0}>, {1}, {2}> {3}{{{{ws_out_{3}, {{{4}}}}}, "
          "ws_sample_temps, &ws_strayed}};\n",
          tensor->extents.size(), code_.number_type(tensor->type),
          tensor->role == Role::temp ? op_.sampled_axis(*tensor) : -1, tensor->name, extents_of(*tensor));
    }
    return code;
  }

  [[nodiscard]] std::string hooks(const Tensor& defined) const {
    if (op_.hooks.empty()) return "";
    std::string code = fmt::format("  const Hooks ws_hooks{};\n", code_.hooks_value());
    for (const auto& hook : op_.hooks) {
      if (hook.tensor.text.empty() || hook.tensor.text == defined.name)
        code += fmt::format("  const auto {} = [&](auto... ws_all) {{ return ws_hooks.{}(ws_all...); }};\n",
                            hook.name.text, hook.function());
    }
    return code;
  }

  [[nodiscard]] std::string kernel(const std::string& entry, const Reference& line, bool input) const {
    const Tensor& tensor = tensor_of(line);
    const std::string type = input ? info(tensor.type).name : "double";
    const std::string target =
        fmt::format("ws::Tensor<{0}, {1}>{{reinterpret_cast<{0}*>(ws_out_{2}), {{{3}}}}}", type,
                    tensor.extents.size(), tensor.name, extents_of(tensor));
    const char* sampled = tensor.role == Role::temp ? "ws::define_temp<{}>({}, ws_sample_temps"
                                                    : "ws::define_output<{}>({}, ws_sample_output";
    const std::string definition =
        input ? "ws::define(" + target : fmt::format(fmt::runtime(sampled), op_.sampled_axis(tensor), target);
    std::string indices;
    for (std::size_t i = 0; i < line.indices.size(); ++i)
      indices += fmt::format("    const int {} = ws_at[{}];\n", line.indices[i].text, i);
    return fmt::format(
        "#line 1 \"generated\"\nextern \"C\" __global__ void {0}({1}) {{\n{2}{3}"
        "  {4}, ws::unless_strayed(ws_strayed, [&](const int* ws_at) -> double {{\n{5}    {{\n{6}    }}\n  "
        "}}));\n}}\nWS_ENTRY({0})\n",
        entry, parameters(), tensors(), hooks(tensor), definition, indices, quoted_code(line.body));
  }

  const Operator& op_;
  const Shape& shape_;
  OperatorCode code_;
  std::vector<const Tensor*> results_;
};

}  // namespace

std::string reference_entry(std::size_t line) { return fmt::format("ws_reference{}", line); }
std::string computing_entry(std::size_t line) { return fmt::format("ws_compute{}", line); }

Rendered render_references(const Operator& op, const Shape& shape, const Target& target) {
  if (!op.oracle) return {ReferenceWriter(op, shape).write()};
  Template kernel = *op.oracle;
  bind_template(kernel, op);
  Genes genes;
  for (const auto& gene : kernel.genes) genes[gene.name] = gene.values.front().text();
  return render(op, kernel, genes, shape, target);
}

}  // namespace warpsmith
