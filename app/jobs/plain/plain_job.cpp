// The `kernel` section of a YAML job. docs/own-kernels.md lists its keys.
#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/plain/arguments.hpp"
#include "app/jobs/plain/kernel.hpp"
#include "app/jobs/plain/real_constraints.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

// Keys that are left out are those of `base`.
PlainLaunch read_launch(const Yaml& node, std::optional<PlainLaunch> base) {
  const auto given = [&](const char* key) { return base ? node.find(key) : &node.needed(key); };
  PlainLaunch launch = base.value_or(PlainLaunch{});
  launch.kernel = node.needed("name").word("'name'");
  if (const Yaml* file = given("file")) launch.file = file->word("'file'");
  if (const Yaml* grid = given("grid")) launch.grid = read_sizes(*grid, 3);
  if (const Yaml* block = given("block")) launch.block = read_sizes(*block, 3);
  if (const Yaml* shared = node.find("shared")) launch.dynamic_shared = shared->expression();
  if (const Yaml* together = node.find("cooperative"))
    launch.cooperative = together->boolean("'cooperative'");
  return launch;
}

void read_dims(const Yaml& section, PlainKernel& kernel) {
  if (const Yaml* dims = section.find("dims")) {
    dims->expect_map("'dims'");
    for (std::size_t i = 0; i < dims->keys.size(); ++i)
      kernel.dims.push_back(
          {dims->keys[i].text, dims->items[i].integer("a dim"), false, dims->keys[i].where});
  }
  for (const auto& item : section.listed("varies")) {
    const Word name = item.word("a dim");
    const auto index = find_name(names_of(kernel.dims), name.text);
    if (!index)
      fail(name.where,
           fmt::format("unknown dim '{}'{}", name.text, suggestion(name.text, names_of(kernel.dims))));
    kernel.dims[*index].varies = true;
  }
}

// Where some values are no whole numbers, all are text.
void read_genes(const Yaml& job, const Yaml& section, PlainKernel& kernel) {
  for (const auto& [name, values] : read_space(job)) {
    Gene& gene = kernel.genes.emplace_back(Gene{.name = name.text, .where = name.where});
    std::ranges::transform(values, std::back_inserter(gene.values), gene_value);
    if (std::ranges::any_of(gene.values, [](const GeneValue& value) { return !value.symbol.empty(); })) {
      for (auto& value : gene.values) value = {0, value.text()};
    }
    check_values(gene);
  }
  for (const auto& constraint : written_constraints(job))
    kernel.constraints.push_back(read_constraint(constraint, kernel.genes, kernel.dims));
  for (const auto& item : section.listed("guessed")) {
    const auto index = find_name(names_of(kernel.genes), item.word("a gene").text);
    // A gene is switched off by deleting its line in `space`, which should be enough.
    if (index) kernel.guessed.push_back(kernel.genes[*index].name);
  }
}

// A value is an expression if it names a dim or a gene, or is made of whole numbers. Any other is text.
void read_defines(const Yaml& defines, PlainKernel& kernel) {
  defines.expect_map("'defines'");
  std::vector<std::string> known{"ARCH", "SMS", "SMEM"};
  for (const auto& names : {names_of(kernel.dims), names_of(kernel.genes)})
    known.insert(known.end(), names.begin(), names.end());
  for (std::size_t i = 0; i < defines.keys.size(); ++i) {
    const Word& name = defines.keys[i];
    if (!is_identifier(name.text)) fail(name.where, "this cannot be the name of a macro");
    const Word value = defines.items[i].word("a macro's value");
    try {
      const Expr expression = defines.items[i].expression();
      check_names(expression, known);
      kernel.defines.push_back({name.text, expression});
    } catch (const InputError&) {
      if (std::ranges::any_of(known, [&](const std::string& each) { return mentions(value.text, each); }))
        throw;
      kernel.options.push_back({fmt::format("-D{}={}", name.text, value.text), value.where});
    }
  }
}

// Tensors of other types make another operator, so each value of such a gene gets a kernel of its own.
std::vector<PlainKernel> one_for_each_type(const PlainKernel& kernel, const Yaml& arguments) {
  constexpr std::size_t most = 64;
  std::vector kernels{kernel};
  for (std::size_t i = 0; i < kernel.genes.size(); ++i) {
    const Gene& gene = kernel.genes[i];
    if (!is_a_type_in(arguments, gene.name)) continue;
    if (kernels.size() * gene.values.size() > most)
      fail(gene.where,
           fmt::format("the genes that are types have more than {} combinations, which is the limit", most));
    std::vector<PlainKernel> more;
    for (const auto& earlier : kernels) {
      for (const auto& value : gene.values) {
        PlainKernel& one = more.emplace_back(earlier);
        one.genes[i].values = {value};
        one.suffix += "_" + value.text();
        std::ranges::replace(one.suffix, ' ', '_');
      }
    }
    kernels = std::move(more);
  }
  return kernels;
}

}  // namespace

std::vector<PlainKernel> read_plain_job(const Yaml& job, const fs::path& folder) {
  const Yaml& section = job.needed("kernel");
  section.expect_keys(
      {"file", "name", "dims", "varies", "arguments", "grid", "block", "shared", "cooperative", "defines",
       "include", "options", "reference", "tolerance", "flops", "guessed", "may_round_differently"},
      "'kernel'");
  PlainKernel kernel{folder, read_launch(section, std::nullopt)};
  read_dims(section, kernel);
  read_genes(job, section, kernel);
  if (const Yaml* reference = section.find("reference")) {
    reference->expect_keys({"file", "name", "grid", "block", "shared", "cooperative"}, "'reference'");
    kernel.reference = read_launch(*reference, kernel.launch);
  }
  for (const auto& item : section.listed("include"))
    kernel.include_folders.push_back(resolve_path(folder, item.word("a folder").text));
  for (const auto& item : section.listed("options")) kernel.options.push_back(item.word("an option"));
  if (const Yaml* defines = section.find("defines")) read_defines(*defines, kernel);
  if (const Yaml* flops = section.find("flops")) kernel.flops = flops->expression();
  if (const Yaml* tolerance = section.find("tolerance")) {
    kernel.tolerance =
        lowercase(tolerance->word("'tolerance'").text) == "exact" ? 0 : tolerance->real("'tolerance'");
    if (kernel.tolerance < 0) fail(tolerance->where, "a tolerance cannot be negative");
  }
  if (const Yaml* rounds = section.find("may_round_differently"))
    kernel.may_round_differently = rounds->boolean("'may_round_differently'");
  const Yaml& arguments = section.needed("arguments");
  auto kernels = one_for_each_type(kernel, arguments);
  for (auto& each : kernels) each.parameters = read_arguments(arguments, each);
  return kernels;
}

}  // namespace warpsmith
