#include "app/jobs/plain/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/plain/declarations.hpp"
#include "app/jobs/plain/stored_text.hpp"
#include "base/text.hpp"
#include "dsl/cuda/found_genes.hpp"
#include "dsl/cuda/host_code.hpp"
#include "dsl/cuda/names.hpp"

namespace warpsmith {
namespace {

using cuda_text::short_name;

struct SortedOptions {
  std::vector<fs::path> folders;
  std::string macros;
  std::vector<std::string> for_compiler;
};

// Include paths and macros are applied here, so that the template holds all that it needs. Options that
// choose the architecture or drive the host's compiler are dropped.
SortedOptions sorted_options(const PlainKernel& kernel) {
  SortedOptions sorted{kernel.include_folders};
  for (std::size_t i = 0; i < kernel.options.size(); ++i) {
    Word option = kernel.options[i];
    if (quotable(option).empty()) continue;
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
      sorted.for_compiler.push_back(quotable(option));
    }
  }
  return sorted;
}

GeneKind kind_of(const Gene& gene) {
  if (gene.symbolic() || std::ranges::min(gene.values, {}, &GeneValue::number).number <= 0)
    return GeneKind::choice;
  return lowercase(gene.name).find("unroll") == std::string::npos ? GeneKind::tile : GeneKind::unroll;
}

void refuse_textures(const cuda_text::Outline& outline, const Word& kernel) {
  const cuda_text::Item* own = outline.kernel(short_name(kernel.text));
  for (const char* type : {"cudaTextureObject_t", "cudaSurfaceObject_t"}) {
    if (own != nullptr && cuda_text::has(outline.heading(*own), type))
      fail(kernel.where,
           fmt::format("this kernel takes a {}; textures and surfaces are not supported", type));
  }
}

// The compiler takes one or the other.
std::vector<Expr> constraints_of(const PlainKernel& kernel, const PlainUnit& unit) {
  std::vector<Expr> rules = kernel.constraints;
  std::vector<Expr> unset;
  for (const auto& gene : kernel.genes) {
    if ((gene.name == cuda_text::launch_bounds_gene || gene.name == cuda_text::max_registers_gene) &&
        !mentions(unit.source.text, gene.name))
      unset.push_back(Expr::apply(Op::equal, {Expr::named({gene.name, gene.where}), 0}, gene.where));
  }
  if (unset.size() == 2) rules.push_back(Expr::apply(Op::logical_or, unset, unset.front().where()));
  return rules;
}

PlainCall call_of(const PlainKernel& kernel, const PlainLaunch& launch, const PlainUnit& unit) {
  const std::string& source = unit.source.text;
  const fs::path path = resolve_path(kernel.folder, launch.file.text);
  const std::string name = short_name(launch.kernel.text);
  if (!is_identifier(name) || !mentions(source, name))
    fail(launch.kernel.where, fmt::format("{} has no kernel named '{}'", path.string(), name));
  const cuda_text::Outline outline(source);
  refuse_textures(outline, launch.kernel);

  const auto wanted = [&](const std::string& macro) {
    return outline.mentions(macro) && !cuda_text::declares(outline, macro);
  };
  std::string macros;
  for (const auto& [macro, value] : kernel.offered_macros) {
    if (wanted(macro)) macros += fmt::format("#define {} {}\n", macro, value);
  }
  const Source whole = make_source(path, macros + source);
  PlainCall call{.kernel = quotable(launch.kernel),
                 .defines = kernel.defines,
                 .options = unit.options,
                 .dynamic_shared = launch.dynamic_shared,
                 .source = {whole, 0, whole->text.size()},
                 .cooperative = launch.cooperative};
  std::ranges::copy_if(kernel.offered_defines, std::back_inserter(call.defines), wanted, &Define::name);
  for (const auto& each : kernel.parameters) {
    if (each.extents.empty()) {
      call.arguments.push_back(
          {each.scalar.tensor, each.type, each.scalar.integer, each.scalar.real, each.offset});
      continue;
    }
    if (each.constant && !each.passed && !mentions(source, each.name.text))
      fail(each.name.where, fmt::format("the source has no __constant__ array named '{}'", each.name.text));
    if (each.passed) call.arguments.push_back({.tensor = each.name.text, .offset = each.offset});
    if (each.constant) call.constants.push_back({each.name.text, each.name.text});
  }
  return call;
}

std::string operator_name(const PlainKernel& kernel) {
  return short_name(kernel.launch.kernel.text) + kernel.suffix;
}

Template template_of(const PlainKernel& kernel, const PlainLaunch& launch, const PlainUnit& unit,
                     std::vector<Gene> genes) {
  const Word name{operator_name(kernel), launch.kernel.where};
  for (auto& gene : genes) gene.kind = kind_of(gene);
  Template made{.name = name.text,
                .operators = {name},
                .genes = std::move(genes),
                .launches = {{.name = name, .grid = launch.grid, .block = launch.block}},
                .plain = call_of(kernel, launch, unit)};
  made.where = {make_source(name.text + ".kern", stored_text(made, kernel.parameters))};
  return made;
}

// Without its oracle and its text.
Operator operator_of(const PlainKernel& kernel) {
  Operator op{.name = operator_name(kernel),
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
    tensor.compared = each.compared;
    if (tensor.values) tensor.distribution = from_a_file();
    if (tensor.judged()) usual_tolerance = std::max(usual_tolerance, info(tensor.type).usual_tolerance);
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
  const PlainLaunch launch = kernel.reference.value_or(kernel.launch);
  op.oracle_name = kernel.reference ? "the reference kernel " + short_name(kernel.reference->kernel.text)
                                    : "the default variant";
  const auto with_source = [&](const PlainUnit& unit) {
    op.oracle = std::make_shared<const Template>(template_of(kernel, launch, unit, fixed));
  };
  // A corpus may hold this operator with its device code alone, and those results are this one's too.
  const PlainUnit whole = unit_of(kernel, launch.file);
  PlainUnit bare = whole;
  bare.source.text = device_code_of(whole.source.text);
  if (bare.source.text != whole.source.text && mentions(bare.source.text, short_name(launch.kernel.text))) {
    with_source(bare);
    op.predecessor = fingerprint({stored_text(op)});
  }
  with_source(whole);
}

}  // namespace

GeneValue gene_value(const Word& text) {
  const auto number = parse_integer(text.text);
  return number ? GeneValue{*number, ""} : GeneValue{0, quotable(text)};
}

PlainUnit unit_of(const PlainKernel& kernel, const Word& file) {
  SortedOptions options = sorted_options(kernel);
  PlainUnit unit{
      with_includes(read_source(resolve_path(kernel.folder, file.text), file.where), options.folders),
      std::move(options.for_compiler)};
  unit.source.text.insert(0, options.macros);
  return unit;
}

Entry entry_of(const PlainKernel& kernel) {
  const Word& written = kernel.launch.kernel;
  if (!is_identifier(short_name(written.text))) fail(written.where, "this is not the name of a kernel");
  check_declarations(kernel);

  const PlainUnit unit = unit_of(kernel, kernel.launch.file);
  Entry entry{.op = operator_of(kernel),
              .templates = {template_of(kernel, kernel.launch, unit, kernel.genes)},
              .where = written.where,
              .narrowing = {.constraints = constraints_of(kernel, unit)},
              .plain = {.files = unit.source.files, .guessed = kernel.guessed}};
  for (const auto& each : kernel.parameters) {
    if (each.passed) entry.plain.arguments.push_back(each.whole.value_or(each.name));
  }
  Operator& op = entry.op;
  if (kernel.may_round_differently) entry.plain.rounding_error = op.tolerance / 100;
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
