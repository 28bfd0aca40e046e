#include "dsl/derived_template.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <span>
#include <utility>

#include "base/text.hpp"

namespace warpsmith {
namespace {

class Deriver {
 public:
  explicit Deriver(const Operator& op) : op_(op) {}

  [[nodiscard]] std::string write() const {
    std::string launches;
    for (std::size_t line = 0; line < op_.references.size(); ++line) launches += launch_of(line);
    for (const auto& tensor : op_.tensors) {
      if (tensor.role != Role::inout) continue;
      const std::string at = indices(tensor);
      launches += launch(own("copy_" + tensor.name), tensor, tensor.name,
                         store(tensor, fmt::format("{}({})", staging(tensor), at)), "");
    }
    return fmt::format(
        "// The reference of {0} as kernels: a launch for each line, and a thread for each element.\n"
        "kernel derived : {0} {{\n  include \"elements.cuh\";\n{1}{2}\n{3}{4}}}\n",
        op_.name, genes(), scratch(), helpers(), launches);
  }

 private:
  /// A name that the operator does not use.
  [[nodiscard]] std::string own(std::string name) const {
    while (mentions(op_.source().text, name)) name += "_";
    return name;
  }

  [[nodiscard]] const Tensor& tensor_of(const Reference& line) const {
    return op_.tensors[op_.tensor_index(line.tensor)];
  }

  [[nodiscard]] bool has_loops() const {
    const auto loops = [](const Code& code) { return mentions(code.text(), "for"); };
    return std::ranges::any_of(op_.references, loops, &Reference::body) ||
           std::ranges::any_of(op_.helpers, loops);
  }

  [[nodiscard]] std::string genes() const {
    constexpr double least_tolerance_of_floats = 1e-6;
    const bool needs_doubles = std::ranges::any_of(op_.tensors, [&](const Tensor& tensor) {
      return tensor.written() && (tensor.type == Type::f64 ||
                                  tensor.tolerance.value_or(op_.tolerance) < least_tolerance_of_floats);
    });
    std::string text = fmt::format("  tile   {} in {{256, 64, 128, 512}};\n", own("THREADS"));
    if (std::ranges::any_of(op_.references, [](const Reference& line) { return line.indices.size() > 1; }))
      text +=
          fmt::format("  tile   {} in {{32, 1, 4, 8, 16, 64}};   // threads along a row\n", own("ACROSS"));
    text += fmt::format("  unroll {} in {{1, 2, 4, 8}};   // elements for each thread\n", own("EACH"));
    if (has_loops()) text += fmt::format("  unroll {} in {{4, 1, 2, 8}};   // of each loop\n", own("UNROLL"));
    return text + fmt::format("  choice {} in {{64{}}};   // of the arithmetic\n", own("BITS"),
                              needs_doubles ? "" : ", 32");
  }

  // Later lines read a result before it is rounded, and a tensor that is changed in place is read until the
  // end.
  [[nodiscard]] bool is_staged(const Tensor& tensor) const {
    if (tensor.role != Role::out) return tensor.role != Role::in;
    return std::ranges::any_of(
        op_.references, [&](const Reference& line) { return mentions(line.body.text(), tensor.name); });
  }
  [[nodiscard]] std::string staging(const Tensor& tensor) const { return own("exact_" + tensor.name); }

  static std::vector<std::string> extents_of(const Tensor& tensor) {
    std::vector<std::string> extents;
    extents.reserve(tensor.extents.size());
    for (const auto& extent : tensor.extents) extents.push_back(extent.text());
    return extents;
  }

  [[nodiscard]] std::string scratch() const {
    std::string text;
    for (const auto& tensor : op_.tensors) {
      if (is_staged(tensor))
        text += fmt::format("  scratch f64 {}[{}];\n", staging(tensor), join(extents_of(tensor), ", "));
    }
    return text;
  }

  /// With the genes' arithmetic and unrolling.
  [[nodiscard]] std::string adapted(const Code& code) const {
    static const std::regex doubles(R"(\bdouble\b)");
    static const std::regex loops(R"(\bfor\s*\()");
    std::string text = std::regex_replace(code.text(), doubles, own("real"));
    if (mentions(text, "pragma")) return text;
    return std::regex_replace(text, loops, fmt::format(R"(_Pragma("unroll {}") $&)", own("UNROLL")));
  }

  [[nodiscard]] std::string helpers() const {
    const bool integers =
        std::ranges::any_of(op_.tensors, [](const Tensor& each) { return info(each.type).integer; });
    std::string text =
        fmt::format("  device {{\n{}    using {} = FloatOf<{}>::Type;\n",
                    integers ? "    #include \"integer_maths.cuh\"\n" : "", own("real"), own("BITS"));
    for (const auto& helper : op_.helpers) text += adapted(helper) + "\n";
    return text + "  }\n";
  }

  [[nodiscard]] std::string indices(const Tensor& tensor) const {
    std::vector<std::string> all;
    all.reserve(tensor.extents.size());
    for (std::size_t axis = 0; axis < tensor.extents.size(); ++axis)
      all.push_back(fmt::format("{}[{}]", own("at"), axis));
    return join(all, ", ");
  }

  [[nodiscard]] std::string store(const Tensor& tensor, const std::string& value) const {
    return fmt::format("        {}({}) = {}({});\n", tensor.name, indices(tensor), info(tensor.type).name,
                       value);
  }

  [[nodiscard]] std::string launch(const std::string& name, const Tensor& tensor, const std::string& array,
                                   const std::string& statements, const std::string& definitions) const {
    const std::vector<std::string> extents = extents_of(tensor);
    const std::string threads = own("THREADS");
    const std::string across = extents.size() > 1 ? own("ACROSS") : threads;
    std::string grid = fmt::format("cdiv({}, {} * {})", extents.back(), across, own("EACH"));
    std::string block = across;
    if (extents.size() > 1) {
      const std::string down = fmt::format("{} / {}", threads, across);
      grid += fmt::format(" * cdiv({}, {})", join({extents.begin(), extents.end() - 1}, " * "), down);
      block += ", " + down;
    }
    return fmt::format(
        "\n  launch {} {{\n    grid {};\n    block {};\n    cuda {{\n{}"
        "      for_each_element<{}>({}, [&](const int* {}) {{\n{}      }});\n    }}\n  }}\n",
        name, grid, block, definitions, own("EACH"), array, own("at"), statements);
  }

  // A line sees the inputs, and the results of the lines before it, which hide the input of an inout tensor.
  [[nodiscard]] std::string captures(std::size_t line) const {
    std::string text = "&";
    const auto capture = [&](const Array& array, const std::string& source) {
      if (!mentions(op_.references[line].body.text(), array.name)) return;
      const char* integer = array.type == Type::u64 ? "u64" : "long long";
      text += fmt::format(", {} = as_numbers<{}>({})", array.name,
                          info(array.type).integer ? integer : own("real"), source);
    };
    const auto earlier = std::span(op_.references).first(line);
    for (const auto& tensor : op_.tensors) {
      if (std::ranges::any_of(earlier,
                              [&](const Reference& each) { return each.tensor.text == tensor.name; })) {
        capture(tensor, staging(tensor));
      } else if (tensor.read()) {
        capture(tensor, tensor.name);
      }
    }
    for (const auto& view : op_.views) capture(view, view.name);
    return text;
  }

  [[nodiscard]] std::string launch_of(std::size_t line) const {
    const Reference& reference = op_.references[line];
    const Tensor& tensor = tensor_of(reference);
    std::vector<std::string> parameters;
    parameters.reserve(reference.indices.size());
    for (const auto& index : reference.indices) parameters.push_back("const int " + index.text);
    // A float holds too few of an integer's digits.
    const std::string definition = fmt::format(
        "      const auto {} = [{}]({}) -> {} {{{}}};\n", own("element"), captures(line),
        join(parameters, ", "), info(tensor.type).integer ? "double" : own("real"), adapted(reference.body));

    const std::string at = indices(tensor);
    std::string value = fmt::format("{}({})", own("element"), at);
    std::string statements;
    if (is_staged(tensor)) {
      const std::string staged = fmt::format("{}({})", staging(tensor), at);
      statements = fmt::format("        {} = {};\n", staged, std::exchange(value, staged));
    }
    if (tensor.role == Role::out) statements += store(tensor, value);
    return launch(own("compute_" + tensor.name), tensor, is_staged(tensor) ? staging(tensor) : tensor.name,
                  statements, definition);
  }

  const Operator& op_;
};

}  // namespace

Source derived_template(const Operator& op) {
  const auto lacks_a_reference = [&](const Tensor& tensor) {
    return tensor.written() && std::ranges::none_of(op.references, [&](const Reference& line) {
             return line.tensor.text == tensor.name;
           });
  };
  if (!op.hooks.empty() || std::ranges::any_of(op.tensors, lacks_a_reference)) return nullptr;
  return make_source(fs::path(op.source().path).replace_filename("derived.kern"), Deriver(op).write());
}

}  // namespace warpsmith
