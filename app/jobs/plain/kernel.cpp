#include "app/jobs/plain/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/plain/declarations.hpp"
#include "app/jobs/plain/host_code.hpp"
#include "app/jobs/plain/includes.hpp"
#include "app/jobs/plain/stored_text.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

// "ns::blur<float, 4>" gives "blur".
std::string short_name(const std::string& kernel) {
  const std::string qualified(trimmed(kernel.substr(0, kernel.find('<'))));
  return qualified.substr(qualified.rfind(':') + 1);
}

struct SortedOptions {
  std::vector<fs::path> folders;
  std::string macros;
  std::vector<std::string> for_nvrtc;
};

// Include paths and macros are applied here, so that the template holds all that it needs. Options that
// choose the architecture or drive the host's compiler have no meaning for NVRTC.
SortedOptions sorted_options(const PlainKernel& kernel) {
  SortedOptions sorted{kernel.include_folders};
  for (std::size_t i = 0; i < kernel.options.size(); ++i) {
    Word option = kernel.options[i];
    quotable(option);
    const std::vector<std::string> with_value{"-I",         "-D",      "-arch",         "-gencode",
                                              "-Xcompiler", "-Xptxas", "-maxrregcount", "--maxrregcount"};
    if (std::ranges::find(with_value, option.text) != with_value.end() && i + 1 < kernel.options.size())
      option.text += (option.text.size() > 2 ? "=" : "") + kernel.options[++i].text;
    const auto starts = [&](std::string_view prefix) { return option.text.starts_with(prefix); };
    if (starts("-I")) {
      sorted.folders.push_back(resolve_path(kernel.folder, option.text.substr(2)));
    } else if (starts("-D")) {
      const auto equals = option.text.find('=');
      sorted.macros += fmt::format("#define {} {}\n", option.text.substr(2, equals - 2),
                                   equals == std::string::npos ? "1" : option.text.substr(equals + 1));
    } else if (std::ranges::none_of(std::array{"-O", "-arch", "--gpu-architecture", "-gencode", "-Xcompiler"},
                                    starts)) {
      sorted.for_nvrtc.push_back(quotable(option));
    }
  }
  return sorted;
}

GeneKind kind_of(const Gene& gene) {
  if (gene.symbolic() || std::ranges::min(gene.values, {}, &GeneValue::number).number <= 0)
    return GeneKind::choice;
  return lowercase(gene.name).find("unroll") == std::string::npos ? GeneKind::tile : GeneKind::unroll;
}

PlainCall call_of(const PlainKernel& kernel, const PlainLaunch& launch) {
  const SortedOptions options = sorted_options(kernel);
  const fs::path path = resolve_path(kernel.folder, launch.file.text);
  const std::string source =
      without_host_functions(with_includes(read_source(path, launch.file.where), options.folders));
  const std::string name = short_name(launch.kernel.text);
  if (!is_identifier(name) || !mentions(source, name))
    fail(launch.kernel.where, fmt::format("{} has no kernel named '{}'", path.string(), name));

  const Source whole = make_source(path, options.macros + source);
  PlainCall call{.kernel = quotable(launch.kernel),
                 .defines = kernel.defines,
                 .options = options.for_nvrtc,
                 .dynamic_shared = launch.dynamic_shared,
                 .source = {whole, 0, whole->text.size()}};
  for (const auto& each : kernel.parameters) {
    if (each.extents.empty()) {
      call.arguments.push_back({"", each.type, each.scalar.integer, each.scalar.real});
      continue;
    }
    if (each.constant && !each.passed && !mentions(source, each.name.text))
      fail(each.name.where, fmt::format("the source has no __constant__ array named '{}'", each.name.text));
    if (each.passed) call.arguments.push_back({each.name.text});
    if (each.constant) call.constants.push_back({each.name.text, each.name.text});
  }
  return call;
}

Template template_of(const PlainKernel& kernel, const PlainLaunch& launch, std::vector<Gene> genes) {
  const Word name{short_name(kernel.launch.kernel.text), launch.kernel.where};
  for (auto& gene : genes) gene.kind = kind_of(gene);
  Template made{.name = name.text,
                .operators = {name},
                .genes = std::move(genes),
                .launches = {{.name = name, .grid = launch.grid, .block = launch.block}},
                .plain = call_of(kernel, launch)};
  made.where = {make_source(name.text + ".kern", stored_text(made, kernel.parameters))};
  return made;
}

// Without its oracle and its text.
Operator operator_of(const PlainKernel& kernel) {
  Operator op{.name = short_name(kernel.launch.kernel.text),
              .dims = kernel.dims,
              .flops = kernel.flops,
              .absolute_tolerance = kernel.absolute_tolerance,
              .stress = 1};
  double usual_tolerance = 0;
  for (const auto& each : kernel.parameters) {
    if (each.extents.empty()) continue;
    Tensor& tensor =
        op.tensors.emplace_back(Tensor{{each.name.text, each.type, each.extents, each.name.where},
                                       each.role,
                                       each.fill,
                                       each.values,
                                       each.expected});
    if (tensor.values) tensor.distribution = from_a_file();
    if (tensor.written()) usual_tolerance = std::max(usual_tolerance, info(tensor.type).usual_tolerance);
  }
  op.tolerance = kernel.tolerance.value_or(usual_tolerance);
  return op;
}

void add_oracle(const PlainKernel& kernel, const Genes& defaults, Operator& op) {
  if (std::ranges::none_of(op.tensors,
                           [](const Tensor& tensor) { return tensor.written() && !tensor.expected; }))
    return;
  std::vector<Gene> fixed = kernel.genes;
  for (auto& gene : fixed) gene.values = {gene_value({defaults.at(gene.name), gene.where})};
  op.oracle =
      std::make_shared<const Template>(template_of(kernel, kernel.reference.value_or(kernel.launch), fixed));
  op.oracle_name = kernel.reference ? "the reference kernel " + short_name(kernel.reference->kernel.text)
                                    : "the default variant";
}

}  // namespace

GeneValue gene_value(const Word& text) {
  const auto number = parse_integer(text.text);
  return number ? GeneValue{*number, ""} : GeneValue{0, quotable(text)};
}

Entry entry_of(const PlainKernel& kernel) {
  const Word& written = kernel.launch.kernel;
  if (!is_identifier(short_name(written.text))) fail(written.where, "this is not the name of a kernel");
  check_declarations(kernel);

  Entry entry{.op = operator_of(kernel),
              .templates = {template_of(kernel, kernel.launch, kernel.genes)},
              .where = written.where,
              .narrowing = {.constraints = kernel.constraints}};
  Operator& op = entry.op;
  entry.name = op.name;
  entry.shape = op.default_shape();
  op.check_shape(entry.shape, {});
  bind_template(entry.templates.front(), op);
  check_narrowing(entry.narrowing, op, entry.templates);

  // The reference runs with the default variant's genes, and only the space can say which those are.
  add_oracle(kernel, entry.default_genes(std::nullopt), op);
  op.where = {make_source(op.name + ".op", stored_text(op))};
  check_operator(op);
  return entry;
}

}  // namespace warpsmith
