#include "dsl/operator_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/text.hpp"

namespace warpsmith {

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

OperatorCode::OperatorCode(const Operator& op, const Shape& shape, Form form)
    : op_(op), bindings_(constant_dims(op, shape)), form_(form) {}

std::string OperatorCode::formula(const Expr& expr) const {
  return expr.substitute(bindings_).text("ws::quotient_up");
}

bool OperatorCode::mentioned(const std::string& name) const {
  const auto in = [&](const Code& code) { return mentions(code.text(), name); };
  return std::ranges::any_of(op_.helpers, in) || std::ranges::any_of(op_.hooks, in, &Hook::body) ||
         (form_ == Form::reference && (std::ranges::any_of(op_.references, in, &Reference::body) ||
                                       std::ranges::any_of(op_.computed, in, &Reference::body)));
}

std::string OperatorCode::preamble(bool with_hooks) const {
  std::string code = op_.views.empty() ? "" : "#include \"views.cuh\"\n";
  if (with_hooks) code += "#include \"hooks.cuh\"\n";
  for (const auto& [name, value] : op_.traits) {
    if (name.starts_with("HAS_") && mentioned(name))
      code += fmt::format("#define {} {}\n", name, value.text());
  }
  return code;
}

std::string OperatorCode::constants() const {
  std::string code;
  for (const auto& [name, value] : bindings_) {
    if (mentioned(name)) code += constant_definition(name, value.value());
  }
  for (const auto& [name, written] : op_.lets) {
    const auto value = written.substitute(bindings_).evaluate();
    if (value && mentioned(name.text)) code += constant_definition(name.text, *value);
  }
  for (const auto& each : op_.types)
    code += fmt::format("using {} = {};\n", each.name.text, info(each.value).name);
  for (const auto& [name, type, value] : op_.parameters) {
    // The reference works with the very value that a kernel has.
    const bool wide = type == Type::f64;
    code += info(type).integer ? constant_definition(name.text, static_cast<std::int64_t>(value))
                               : fmt::format("constexpr {} {} = {:a};\n", wide ? "double" : number_type(type),
                                             name.text, decoded(type, encoded(type, value)));
  }
  return code;
}

std::string OperatorCode::varying_lets() const {
  std::string code;
  for (const auto& [name, value] : op_.lets) {
    if (!value.substitute(bindings_).evaluate())
      code += fmt::format("  const int {} = int({});\n", name.text, formula(value));
  }
  return code;
}

std::string OperatorCode::number_type(Type type) const {
  const TypeInfo& element = info(type);
  if (!element.integer) return form_ == Form::reference ? "double" : "float";
  if (type == Type::u64) return "u64";
  return form_ == Form::kernel && element.largest <= std::numeric_limits<std::int32_t>::max() ? "int"
                                                                                              : "long long";
}

std::vector<const Array*> OperatorCode::inputs() const {
  std::vector<const Array*> all;
  for (const auto& tensor : op_.tensors) {
    if (tensor.read()) all.push_back(&tensor);
  }
  for (const auto& view : op_.views) all.push_back(&view);
  return all;
}

Typed OperatorCode::array(const Array& array) const {
  const View* view = op_.view(array.name);
  const auto tensor_named = [&](const Word& name) -> const Tensor& {
    return op_.tensors[op_.tensor_index(name)];
  };
  const Tensor& base = tensor_named(view != nullptr ? view->pieces.front() : Word{array.name, {}});
  const bool read_only = form_ == Form::reference || base.role == Role::in;
  const std::string element =
      fmt::format("{}{}, {}", read_only ? "const " : "", info(array.type).name, array.extents.size());
  const std::string pointer = (form_ == Form::reference ? "ws_in_" : "ws_") + base.name;

  const std::string extents = extent_list(array.extents, bindings_);
  if (view == nullptr)
    return {fmt::format("ws::Tensor<{}>", element), fmt::format("{{{}, {{{}}}}}", pointer, extents)};

  std::vector<std::string> parts;
  if (view->stacked()) {
    for (const auto& piece : view->pieces) parts.push_back(this->array(tensor_named(piece)).value);
    return {fmt::format("ws::Stack<{}, {}>", element, parts.size()),
            fmt::format("{{{{{}}}}}", join(parts, ", "))};
  }
  // A product of dims may pass an int, so each is widened first.
  Bindings wide = bindings_;
  for (const auto& dim : op_.dims)
    wide[dim.name] = Expr::named({fmt::format("(1LL * {})", formula(Expr::named({dim.name, {}}))), {}});
  for (const auto& stride : view->window.strides)
    parts.push_back(stride.substitute(wide).text("ws::quotient_up"));
  return {fmt::format("ws::View<{}>", element),
          fmt::format("{{{0} + {1}, {{{2}}}, {{{3}}}, {1} * {4} % 16 == 0}}", pointer,
                      view->window.offset.substitute(wide).text("ws::quotient_up"), extents,
                      join(parts, ", "), info(array.type).bytes)};
}

Typed OperatorCode::input(const Array& array) const {
  const Typed plain = this->array(array);
  if (form_ == Form::reference)
    return {fmt::format("ws::Values<{}, {}>", plain.type, number_type(array.type)),
            fmt::format("{{{}, false, &ws_strayed}}", plain.value)};
  const auto& wanted = std::ranges::find_if(op_.tensors, &Tensor::written)->extents;
  const auto text = [](const Expr& extent) { return extent.text(); };
  const auto alike = std::ranges::mismatch(array.extents, wanted, {}, text, text).in2 - wanted.begin();
  const bool comparable = array.extents.size() == wanted.size() && alike + 1 >= std::ssize(wanted);
  const char* fit = alike == std::ssize(wanted) ? "whole" : "rows";
  return {fmt::format("ws::Input<{}, {}, ws::Fit::{}>", plain.type, number_type(array.type),
                      comparable ? fit : "other"),
          fmt::format("{{{}}}", plain.value)};
}

std::vector<std::pair<std::string, Typed>> OperatorCode::members() const {
  std::vector<std::pair<std::string, Typed>> all;
  for (const auto* each : inputs()) {
    if (mentioned(each->name)) all.emplace_back(each->name, input(*each));
  }
  for (const auto& dim : op_.dims) {
    if (dim.varies) all.emplace_back(dim.name, Typed{"int", dim.name});
  }
  for (const auto& [name, value] : op_.lets) {
    if (!value.substitute(bindings_).evaluate())
      all.emplace_back(name.text, Typed{"int", fmt::format("int({})", formula(value))});
  }
  for (const auto& hook : op_.hooks) {
    if (form_ == Form::kernel && !hook.tensor.text.empty())
      all.emplace_back(hook.function() + "_tensor", array(op_.tensors[op_.tensor_index(hook.tensor)]));
  }
  return all;
}

// How a template gets at inputs and outputs whose names it does not know.
std::string OperatorCode::visitors() const {
  std::string reads;
  for (const auto* each : inputs()) {
    if (mentioned(each->name)) reads += fmt::format(" ws_visit({});", each->name);
  }
  std::map<std::string, std::string> writes;
  for (const auto& hook : op_.hooks) {
    if (hook.tensor.text.empty()) continue;
    std::string& calls = writes[hook.name.text];
    calls += fmt::format(
        " ws_visit({0}_tensor, [this](auto... ws_all) {{ return {0}(ws_all...); }}, ws::Flag<{1}>());",
        hook.function(), calls.empty());
  }
  const auto visitor = [](const std::string& name, const std::string& calls) {
    return fmt::format("  template <class ws_Visit> WS_INLINE void each_{}(ws_Visit ws_visit) {{{} }}\n",
                       name, calls);
  };
  std::string code = visitor("input", reads);
  for (const auto& [name, calls] : writes) code += visitor(name, calls);
  return code;
}

std::string OperatorCode::hooks_struct() const {
  std::string code = "#line 1 \"generated\"\nstruct Hooks {\n";
  for (const auto& [name, member] : members()) code += fmt::format("  {} {};\n", member.type, name);
  for (const auto& hook : op_.hooks) {
    std::vector<std::string> parameters;
    parameters.reserve(hook.indices.size() + hook.given.size());
    for (const auto& index : hook.indices) parameters.push_back("const int " + index.text);
    for (const auto& name : hook.given) parameters.push_back("real " + name.text);
    code +=
        fmt::format("{}  WS_INLINE {} {}({}) const {{\n{}}}\n", line_directive(hook.body),
                    name_of(hook.result), hook.function(), join(parameters, ", "), quoted_code(hook.body));
  }
  return code + "#line 1 \"generated\"\n" + (form_ == Form::kernel ? visitors() : "") + "};\n";
}

std::string OperatorCode::namespace_name() const {
  return form_ == Form::reference ? "ws_reference" : "ws_kernel";
}

// The operator's own names lie one level further in, so that they may hide those of the maths functions.
std::string OperatorCode::hooks_namespace(const std::string& more) const {
  std::string code =
      fmt::format("namespace {} {{\nusing real = {};\n#include \"maths.cuh\"\nnamespace op {{\n{}",
                  namespace_name(), number_type(Type::f32), constants());
  for (const auto& helper : op_.helpers) code += quoted_code(helper);
  return code + hooks_struct() + more + "}\n}\n";
}

std::string OperatorCode::hooks_value() const {
  std::vector<std::string> values;
  for (const auto& [name, member] : members()) values.push_back(member.value);
  return fmt::format("{{{}}}", join(values, ", "));
}

}  // namespace warpsmith
