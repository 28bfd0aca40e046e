#include "app/plain/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/plain/host_code.hpp"
#include "app/plain/includes.hpp"
#include "dsl/parse.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

std::string quoted(const Word& word) {
  if (std::ranges::any_of(
          word.text, [](unsigned char letter) { return letter < ' ' || letter == '"' || letter == '\\'; }))
    fail(word.where, "this cannot hold quotes, backslashes or line breaks");
  return '"' + word.text + '"';
}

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
  return fmt::format(" from {} {} {} \"{}\"", quoted({file.path, where}), info(file.type).name, file.offset,
                     file.hash);
}

// "ns::blur<float, 4>" gives "blur".
std::string short_name(const std::string& kernel) {
  const std::string qualified(trimmed(kernel.substr(0, kernel.find('<'))));
  return qualified.substr(qualified.rfind(':') + 1);
}

class Writer {
 public:
  explicit Writer(const PlainKernel& kernel) : kernel_(kernel), name_(short_name(kernel.launch.kernel.text)) {
    if (!is_identifier(name_)) fail(kernel.launch.kernel.where, "this is not the name of a kernel");
    check_declarations();
    read_options();
  }

  [[nodiscard]] std::string operator_text(const Genes& defaults) const {
    std::string text = fmt::format("op {} {{\n  flops {};\n  stress 1;\n", name_, kernel_.flops.text());
    for (const auto& dim : kernel_.dims)
      text += fmt::format("  dims {} = {}{};\n", dim.name, dim.value, dim.varies ? " varies" : "");
    double tolerance = 0;
    bool computed = false;
    for (const auto& each : kernel_.parameters) {
      if (each.extents.empty()) continue;
      const Tensor tensor{{}, each.role};
      std::string fill = fmt::format(" ~ {}({}, {})", each.fill.uniform ? "uniform" : "normal",
                                     each.fill.first, each.fill.second);
      if (each.values) fill = from(*each.values, each.name.where);
      text +=
          fmt::format("  {} {} {}[{}]{};\n", role_names[static_cast<std::size_t>(each.role)],
                      info(each.type).name, each.name.text, listed(each.extents), tensor.read() ? fill : "");
      if (each.expected)
        text += fmt::format("  reference {}{};\n", each.name.text, from(*each.expected, each.name.where));
      if (!tensor.written()) continue;
      computed = computed || !each.expected;
      const std::map<std::int64_t, double> by_size{{2, 1e-2}, {4, 1e-4}, {8, 1e-10}};
      if (!info(each.type).integer) tolerance = std::max(tolerance, by_size.at(info(each.type).bytes));
    }
    text += fmt::format("  tolerance {} plus {};\n", kernel_.tolerance.value_or(tolerance),
                        kernel_.absolute_tolerance);
    if (!computed) return text + "}\n";
    std::vector<Gene> fixed = kernel_.genes;
    for (auto& gene : fixed) gene.values = {gene_value({defaults.at(gene.name), gene.where})};
    const std::string oracle = kernel_.reference
                                   ? "the reference kernel " + short_name(kernel_.reference->kernel.text)
                                   : "the default variant";
    return fmt::format("{}  oracle \"{}\" {};\n}}\n", text, oracle,
                       raw(template_text(kernel_.reference.value_or(kernel_.launch), fixed)));
  }

  [[nodiscard]] std::string template_text(const PlainLaunch& launch, const std::vector<Gene>& genes) const {
    const fs::path path = resolve_path(kernel_.folder, launch.file.text);
    const std::string source =
        without_host_functions(with_includes(read_source(path, launch.file.where), folders_));
    const std::string name = short_name(launch.kernel.text);
    if (!is_identifier(name) || !mentions(source, name))
      fail(launch.kernel.where, fmt::format("{} has no kernel named '{}'", path.string(), name));
    std::string text = fmt::format("kernel {0} : {0} {{\n", name_);
    for (const auto& gene : genes) {
      std::vector<std::string> values;
      values.reserve(gene.values.size());
      for (const auto& value : gene.values)
        values.push_back(gene.symbolic() ? quoted({value.symbol, gene.where}) : value.text());
      const bool size = !gene.symbolic() && std::ranges::min(gene.values, {}, &GeneValue::number).number > 0;
      const char* kind = lowercase(gene.name).find("unroll") == std::string::npos ? "tile" : "unroll";
      text += fmt::format("  {} {} in {{{}}};\n", size ? kind : "choice", gene.name, join(values, ", "));
    }
    text += fmt::format("  grid {};\n  block {};\n  plain {} {{\n    dynamic {};\n", listed(launch.grid),
                        listed(launch.block), quoted(launch.kernel), launch.dynamic_shared.text());
    for (const auto& each : kernel_.parameters) text += argument_lines(each, source);
    for (const auto& [defined, value] : kernel_.defines)
      text += fmt::format("    define {} {};\n", defined, value.text());
    for (const auto& option : options_) text += fmt::format("    option {};\n", quoted(option));
    return fmt::format("{}    source {};\n  }}\n}}\n", text, raw(macros_ + source));
  }

 private:
  static std::string argument_lines(const PlainParameter& each, const std::string& source) {
    const TypeInfo& type = info(each.type);
    if (each.extents.empty())
      return fmt::format("    argument {} {};\n", type.name,
                         type.integer ? each.scalar.integer.text() : fmt::format("{}", each.scalar.real));
    if (each.constant && !each.passed && !mentions(source, each.name.text))
      fail(each.name.where, fmt::format("the source has no __constant__ array named '{}'", each.name.text));
    return (each.passed ? fmt::format("    argument tensor {};\n", each.name.text) : "") +
           (each.constant ? fmt::format("    constant {0} \"{0}\";\n", each.name.text) : "");
  }

  // Whatever could be wrong with the generated text is found here first, where it can be shown in the user's
  // file.
  void check_declarations() const {
    Scope scope;
    const auto declare = [&](const std::string& name, const Location& where) {
      if (!is_identifier(name)) fail(where, fmt::format("'{}' cannot be a name in CUDA", name));
      scope.declare(name, where);
    };
    Shape shape;
    for (const auto& dim : kernel_.dims) {
      declare(dim.name, dim.where);
      shape[dim.name] = dim.value;
    }
    std::vector<std::string> known = names_of(kernel_.dims);
    check_names(kernel_.flops, known);
    for (const auto& each : kernel_.parameters) {
      if (each.extents.empty()) continue;
      declare(each.name.text, each.name.where);
      if (each.extents.size() > max_rank)
        fail(each.name.where, fmt::format("an array has at most {} extents", max_rank));
      for (const auto& extent : each.extents) check_names(extent, known);
      check_data(each, Array{each.name.text, each.type, each.extents, each.name.where}.elements_at(shape));
    }
    if (std::ranges::all_of(kernel_.parameters,
                            [](const PlainParameter& each) { return each.role == Role::in; }))
      fail(kernel_.launch.kernel.where, "no argument is an output, so there is nothing to check");
    if (kernel_.genes.size() > max_genes)
      fail(kernel_.genes[max_genes].where, fmt::format("there are at most {} genes", max_genes));
    for (const auto& gene : kernel_.genes) {
      declare(gene.name, gene.where);
      check_values(gene);
      known.push_back(gene.name);
    }
    known.insert(known.end(), {"ARCH", "SMS", "SMEM"});
    for (const auto& each : kernel_.parameters) check_names(each.scalar.integer, known);
    for (const auto& [name, value] : kernel_.defines) check_names(value, known);
    for (const auto& launch : {kernel_.launch, kernel_.reference.value_or(kernel_.launch)}) {
      for (const auto& sizes : {launch.grid, launch.block, {launch.dynamic_shared}}) {
        for (const auto& size : sizes) check_names(size, known);
      }
    }
  }

  void check_data(const PlainParameter& each, std::int64_t elements) const {
    for (const auto& file : {each.values, each.expected}) {
      if (file && file->elements() != elements) {
        fail(each.name.where, fmt::format("'{}' has {} elements, but {} holds {}", each.name.text, elements,
                                          file->path, file->elements()));
      }
      if (file && std::ranges::any_of(kernel_.dims, &Dim::varies))
        fail(each.name.where, "with data from a file, no dim can vary");
    }
    for (const auto& input : kernel_.parameters) {
      const bool fixed = input.values || (input.fill.uniform && input.fill.first == input.fill.second);
      if (each.expected && !input.extents.empty() && input.role != Role::out && !fixed) {
        fail(input.name.where, fmt::format("'{}' is random, so a file cannot say what '{}' should be",
                                           input.name.text, each.name.text));
      }
    }
  }

  // Include paths and macros are applied here, so that the template holds all that it needs. Options that
  // choose the architecture or drive the host's compiler have no meaning for NVRTC.
  void read_options() {
    folders_ = kernel_.include_folders;
    for (std::size_t i = 0; i < kernel_.options.size(); ++i) {
      Word option = kernel_.options[i];
      static_cast<void>(quoted(option));
      const std::vector<std::string> with_value{"-I",         "-D",      "-arch",         "-gencode",
                                                "-Xcompiler", "-Xptxas", "-maxrregcount", "--maxrregcount"};
      if (std::ranges::find(with_value, option.text) != with_value.end() && i + 1 < kernel_.options.size())
        option.text += (option.text.size() > 2 ? "=" : "") + kernel_.options[++i].text;
      const auto starts = [&](std::string_view prefix) { return option.text.starts_with(prefix); };
      if (starts("-I")) {
        folders_.push_back(resolve_path(kernel_.folder, option.text.substr(2)));
      } else if (starts("-D")) {
        const auto equals = option.text.find('=');
        macros_ += fmt::format("#define {} {}\n", option.text.substr(2, equals - 2),
                               equals == std::string::npos ? "1" : option.text.substr(equals + 1));
      } else if (std::ranges::none_of(
                     std::array{"-O", "-arch", "--gpu-architecture", "-gencode", "-Xcompiler"}, starts)) {
        options_.push_back(std::move(option));
      }
    }
  }

  const PlainKernel& kernel_;
  std::string name_;
  std::vector<fs::path> folders_;
  std::string macros_;
  std::vector<Word> options_;
};

}  // namespace

GeneValue gene_value(const Word& text) {
  const auto number = parse_integer(text.text);
  if (number) return {*number, ""};
  static_cast<void>(quoted(text));
  return {0, text.text};
}

Entry entry_of(const PlainKernel& kernel) {
  const Writer writer(kernel);
  const std::string stem = short_name(kernel.launch.kernel.text);
  const Source text = make_source(stem + ".kern", writer.template_text(kernel.launch, kernel.genes));
  const auto entry_with = [&](const Genes& defaults) {
    const Operator op = read_operator(make_source(stem + ".op", writer.operator_text(defaults)));
    Entry entry{op.name, op, {parse_template(text)}, op.default_shape(), kernel.launch.kernel.where};
    bind_template(entry.templates.front(), op);
    entry.narrowing.constraints = kernel.constraints;
    check_narrowing(entry.narrowing, op, entry.templates);
    return entry;
  };
  // The reference runs with the default variant's genes, and only the space can say which those are.
  Genes firsts;
  for (const auto& gene : kernel.genes) firsts[gene.name] = gene.values.front().text();
  return entry_with(entry_with(firsts).default_genes(std::nullopt));
}

}  // namespace warpsmith
