#include "app/jobs/plain/stored_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsmith {
namespace {

std::string in_quotes(const Word& word) { return '"' + quotable(word) + '"'; }

std::string raw(const std::string& text) {
  return fmt::format("R\"{0}({1}){0}\"", fingerprint({text}), text);
}

std::string listed(const std::vector<Expr>& exprs) {
  std::vector<std::string> parts;
  parts.reserve(exprs.size());
  for (const auto& expr : exprs) parts.push_back(expr.text());
  return join(parts, ", ");
}

std::string from(const DataFile& file, const Location& where) {
  return fmt::format(" from {} {} {} \"{}\"", in_quotes({file.path, where}), info(file.type).name,
                     file.offset, file.hash);
}

std::string drawn(const Distribution& law) {
  const auto parameter = [](const std::optional<Expr>& formula, double number) {
    return formula ? formula->text() : fmt::format("{}", number);
  };
  const std::string& dim = law.offset_along.text;
  return fmt::format(" ~ {}({}, {}){}{}", law.uniform ? "uniform" : "normal",
                     parameter(law.formulas[0], law.first), parameter(law.formulas[1], law.second),
                     dim.empty() ? "" : fmt::format(" plus {} at first {}", law.offset, dim),
                     law.masked ? " masked" : "");
}

std::string argument_lines(const PlainParameter& each) {
  const TypeInfo& type = info(each.type);
  const std::string lead =
      each.offset == launcher::whole_parameter ? "argument" : fmt::format("field {}:", each.offset);
  if (!each.scalar.tensor.empty()) return fmt::format("    {} tensor {};\n", lead, each.scalar.tensor);
  if (each.extents.empty())
    return fmt::format("    {} {} {};\n", lead, type.name,
                       type.integer ? each.scalar.integer.text() : fmt::format("{}", each.scalar.real));
  return (each.passed ? fmt::format("    {} tensor {};\n", lead, each.name.text) : "") +
         (each.constant ? fmt::format("    constant {0} \"{0}\";\n", each.name.text) : "");
}

}  // namespace

const std::string& quotable(const Word& word) {
  if (std::ranges::any_of(
          word.text, [](unsigned char letter) { return letter < ' ' || letter == '"' || letter == '\\'; }))
    fail(word.where, "this cannot hold quotes, backslashes or line breaks");
  return word.text;
}

std::string stored_text(const Operator& op) {
  std::string text =
      fmt::format("op {} {{\n  flops {};\n  stress {};\n", op.name, op.flops.text(), op.stress);
  for (const auto& dim : op.dims)
    text += fmt::format("  dims {} = {}{};\n", dim.name, dim.value, dim.varies ? " varies" : "");
  for (const auto& tensor : op.tensors) {
    const std::string fill = tensor.values ? from(*tensor.values, tensor.where) : drawn(tensor.distribution);
    text += fmt::format("  {} {} {}[{}]{};\n", name_of(tensor.role), info(tensor.type).name, tensor.name,
                        listed(tensor.extents), tensor.read() ? fill : "");
    if (tensor.compared != Compared::elements)
      text += fmt::format("  compare {} {};\n", tensor.name, name_of(tensor.compared));
    if (tensor.expected)
      text += fmt::format("  reference {}{};\n", tensor.name, from(*tensor.expected, tensor.where));
  }
  text += fmt::format("  tolerance {} plus {};\n", op.tolerance, op.absolute_tolerance);
  if (!op.predecessor.empty()) text += fmt::format("  succeeds \"{}\";\n", op.predecessor);
  if (op.oracle) text += fmt::format("  oracle \"{}\" {};\n", op.oracle_name, raw(op.oracle->source().text));
  return text + "}\n";
}

std::string stored_text(const Template& kernel, const std::vector<PlainParameter>& parameters) {
  if (!kernel.plain) throw InternalError("only a plain kernel's template can be written out");
  const PlainCall& call = *kernel.plain;
  std::string text = fmt::format("kernel {0} : {0} {{\n", kernel.name);
  for (const auto& gene : kernel.genes) {
    std::vector<std::string> values;
    values.reserve(gene.values.size());
    for (const auto& value : gene.values)
      values.push_back(gene.symbolic() ? in_quotes({value.symbol, gene.where}) : value.text());
    text += fmt::format("  {} {} in {{{}}};\n", name_of(gene.kind), gene.name, join(values, ", "));
  }
  const LaunchDeclaration& launch = kernel.launches.front();
  text += fmt::format("  grid {};\n  block {};\n  plain \"{}\" {{\n    dynamic {};\n", listed(launch.grid),
                      listed(launch.block), call.kernel, call.dynamic_shared.text());
  for (const auto& each : parameters) text += argument_lines(each);
  for (const auto& [name, value] : call.defines)
    text += fmt::format("    define {} {};\n", name, value.text());
  if (call.cooperative) text += "    cooperative;\n";
  for (const auto& option : call.options) text += fmt::format("    option \"{}\";\n", option);
  return fmt::format("{}    source {};\n  }}\n}}\n", text, raw(call.source.text()));
}

}  // namespace warpsmith
