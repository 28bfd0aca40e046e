// The C++ face of an export. Users' names reach it only as identifiers that the DSL has checked, or as
// escaped strings.
#include <fmt/format.h>

#include <algorithm>

#include "app/export/package.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

std::string literal(std::string_view bytes) {
  constexpr std::size_t line = 64;
  std::string text = "\"";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    if (i > 0 && i % line == 0) text += "\"\n    \"";
    text += byte >= ' ' && byte < 127 && byte != '"' && byte != '\\' && byte != '?'
                ? std::string(1, bytes[i])
                : fmt::format("\\{:03o}", byte);
  }
  return text + '"';
}

template <class Items, class Write>
std::string braced(const Items& items, Write write) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(write(item));
  return "{" + join(parts, ", ") + "}";
}

std::vector<const Tensor*> tensors_of(const Operator& op) {
  std::vector<const Tensor*> tensors;
  for (const auto& tensor : op.tensors) {
    if (tensor.role != Role::temp) tensors.push_back(&tensor);
  }
  return tensors;
}

// Expressions read the dims from an array `d`.
class TableWriter {
 public:
  explicit TableWriter(const Operator& op) : op_(op) {}

  [[nodiscard]] std::string tensors() const {
    return fmt::format("[]([[maybe_unused]] const Int* d) -> std::vector<Array> {{\n{}    return {};\n  }}",
                       guards(op_.requirements), braced(tensors_of(op_), [&](const Tensor* tensor) {
                         return array(*tensor, tensor->written());
                       }));
  }

  [[nodiscard]] std::string variant(const ExportedVariant& exported) const {
    const Plan& plan = exported.plan;
    const Setting& setting = exported.setting;
    std::vector<Expr> requirements;
    for (const auto& dim : op_.dims) {
      if (!dim.varies)
        requirements.push_back(
            Expr::apply(Op::equal, {Expr::named({dim.name, {}}), setting.shape.at(dim.name)}));
    }
    requirements.insert(requirements.end(), plan.requirements.begin(), plan.requirements.end());
    for (const auto& scalar : plan.scalars)
      requirements.push_back(Expr::apply(Op::less, {scalar, std::int64_t{1} << 31}));
    const auto number = [](std::int64_t value) { return std::to_string(value); };
    return fmt::format(
        "\n    {{{}, {}, {}, {}, image_{},\n     []([[maybe_unused]] const Int* d) -> std::optional<Plan> "
        "{{\n{}    return Plan{{{},\n      {},\n      {},\n      {},\n      {}}};\n  }}}}",
        literal(setting.device), setting.target.arch, exported.depends_on_sms ? setting.target.sms : 0,
        braced(op_.dims, [&](const Dim& dim) { return number(setting.shape.at(dim.name)); }),
        exported.record.id, guards(requirements),
        braced(plan.scratch, [&](const Scratch& scratch) { return array(scratch, scratch.zeroed); }),
        braced(plan.maps,
               [&](const TmaPlan& map) {
                 return fmt::format("{{{}, {}, {}, {}}}", index_of(map.tensor, plan), braced(map.box, number),
                                    map.swizzle, map.promotion);
               }),
        braced(plan.constants,
               [&](const ConstantArray& each) {
                 return fmt::format("{{{}, {}}}", index_of(each.tensor, plan), literal(each.symbol));
               }),
        arguments(plan), braced(plan.launches, [&](const Launch& launch) {
          return fmt::format("{{{}, {} != 0, {}, {}, {}, {}}}", literal(launch.entry), code(launch.when),
                             list(launch.grid), list(launch.block), braced(launch.cluster, number),
                             launch.shared_bytes);
        }));
  }

 private:
  [[nodiscard]] std::string code(const Expr& expr) const {
    if (expr.op() == Op::number) return fmt::format("Int({})", expr.value());
    if (expr.op() == Op::name)
      return fmt::format("d[{}]", std::ranges::find(op_.dims, expr.name(), &Dim::name) - op_.dims.begin());
    std::vector<std::string> parts;
    for (const auto& operand : expr.operands()) parts.push_back(code(operand));
    if (expr.op() == Op::select) return fmt::format("({} ? {} : {})", parts[0], parts[1], parts[2]);
    if (expr.op() == Op::divide || expr.op() == Op::remainder) parts[1] = "divisor(" + parts[1] + ")";
    const Spelling& spelling = *std::ranges::find(spellings(), expr.op(), &Spelling::op);
    if (spelling.precedence > 0) return fmt::format("Int({} {} {})", parts[0], spelling.text, parts[1]);
    return fmt::format("Int({}{}({}))", expr.op() == Op::min || expr.op() == Op::max ? "std::" : "",
                       spelling.text, join(parts, ", "));
  }

  template <class Exprs>
  [[nodiscard]] std::string list(const Exprs& exprs) const {
    return braced(exprs, [&](const Expr& expr) { return code(expr); });
  }

  [[nodiscard]] std::string guards(const std::vector<Expr>& requirements) const {
    std::string text;
    for (const auto& requirement : requirements)
      text += fmt::format("    if (!{}) return {{}};\n", code(requirement));
    return text;
  }

  [[nodiscard]] std::string array(const Array& declared, bool written) const {
    // CUtensorMapDataType, in the order of `Type`.
    constexpr std::array map_types{8, 7, 6, 9, 3, 2, 4, 0, 0, 1, 1, 5};
    return fmt::format("{{{}, {}, {}, {}}}", info(declared.type).bytes,
                       map_types[static_cast<std::size_t>(declared.type)], list(declared.extents), written);
  }

  [[nodiscard]] std::size_t index_of(const std::string& name, const Plan& plan) const {
    std::vector<std::string> names;
    for (const Tensor* tensor : tensors_of(op_)) names.push_back(tensor->name);
    for (const auto& scratch : plan.scratch) names.push_back(scratch.name);
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  }

  [[nodiscard]] std::string arguments(const Plan& plan) const {
    std::vector<std::string> parts;
    const auto add = [&](const char* kind, const auto& value) {
      parts.push_back(fmt::format("{{Argument::{}, std::uint64_t({})}}", kind, value));
    };
    for (const auto& argument : plan.arguments) {
      if (!argument.tensor.empty()) {
        add("array", index_of(argument.tensor, plan));
      } else {
        add("bits",
            info(argument.type).integer ? code(argument.integer) : fmt::format("{}U", argument.bits({})));
      }
    }
    for (std::size_t i = 0; plan.arguments.empty() && i < tensors_of(op_).size() + plan.scratch.size(); ++i)
      add("array", i);
    for (std::size_t i = 0; i < plan.maps.size(); ++i) add("map", i);
    for (const auto& scalar : plan.scalars) add("bits", code(scalar));
    return "{" + join(parts, ", ") + "}";
  }

  const Operator& op_;
};

}  // namespace

std::string cpp_header(const std::string& name, const std::vector<ExportedOperator>& operators) {
  std::string text = fmt::format(
      R"(// Kernels that warpsmith tuned. Tensors are contiguous, row-major, in the current GPU's memory and aligned to 16 bytes.
// A call is queued on its stream. It throws std::runtime_error if no kernel covers the GPU and the dims.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

struct CUstream_st;

/// Returns null or an error. Given `scratch_bytes`, it only says how much scratch the call needs; without `scratch`, it allocates that.
extern "C" const char* {0}_run(int function, void* const* tensors, const std::int64_t* dims, CUstream_st* stream, void* scratch, std::size_t* scratch_bytes);

namespace {0} {{
)",
      name);
  for (std::size_t i = 0; i < operators.size(); ++i) {
    const Operator& op = operators[i].op;
    std::vector<std::string> parameters;
    text += "\n";
    for (const Tensor* tensor : tensors_of(op)) {
      parameters.push_back(fmt::format("{}void* {}", tensor->written() ? "" : "const ", tensor->name));
      text += fmt::format("/// {}: {} {}\n", tensor->name, info(tensor->type).name,
                          braced(tensor->extents, [](const Expr& extent) { return extent.text(); }));
    }
    for (const auto& dim : op.dims) parameters.push_back("std::int64_t " + dim.name);
    for (const auto& variant : operators[i].variants)
      text += fmt::format("/// Tuned at {} for {} ({} times).\n", describe(variant.setting.shape),
                          variant.setting.target.name(),
                          variant.setting.source == "measured" ? "measured" : "replayed");
    text += fmt::format(
        "inline void {}({}, CUstream_st* ws_stream = nullptr) {{\n  void* const ws_tensors[] = {};\n  const "
        "std::int64_t ws_dims[{}] = {};\n"
        "  if (const char* ws_error = {}_run({}, ws_tensors, ws_dims, ws_stream, nullptr, nullptr)) throw "
        "std::runtime_error(ws_error);\n}}\n",
        op.name, join(parameters, ", "),
        braced(tensors_of(op),
               [](const Tensor* tensor) { return "const_cast<void*>(" + tensor->name + ")"; }),
        std::max<std::size_t>(1, op.dims.size()), braced(op.dims, [](const Dim& dim) { return dim.name; }),
        name, i);
  }
  return fmt::format("{}\n}}  // namespace {}\n", text, name);
}

std::string cpp_table(const std::string& name, const std::vector<ExportedOperator>& operators) {
  std::string text = fmt::format(
      "// The machine code that was verified, and how each kernel is launched. source/ has the "
      "CUDA.\n#include \"{}.hpp\"\n\n#include \"dispatch.hpp\"\n\n",
      name);
  for (const auto& [op, variants] : operators) {
    for (const auto& variant : variants)
      text += fmt::format("alignas(64) static const char image_{}[] =\n    {};\n\n", variant.record.id,
                          literal(variant.image));
  }
  const std::string functions = braced(operators, [](const ExportedOperator& each) {
    const TableWriter writer(each.op);
    return fmt::format(
        "\n  {{{}, {},\n  {},\n  {}}}", literal(each.op.name),
        braced(each.op.dims, [](const Dim& dim) { return literal(dim.name); }), writer.tensors(),
        braced(each.variants, [&](const ExportedVariant& variant) { return writer.variant(variant); }));
  });
  return fmt::format(
      R"({}const char* {}_run(int function, void* const* tensors, const std::int64_t* dims, CUstream_st* stream, void* scratch, std::size_t* scratch_bytes) {{
  static const std::vector<Function> functions{};
  if (function < 0 || std::size_t(function) >= functions.size()) return "there is no such function";
  return run_for_c(functions[std::size_t(function)], tensors, dims, stream, scratch, scratch_bytes);
}}
)",
      text, name, functions);
}

}  // namespace warpsmith
