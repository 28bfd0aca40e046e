// The `kernel` section of a YAML job. docs/own-kernels.md lists its keys.
#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/plain/data.hpp"
#include "app/jobs/plain/kernel.hpp"
#include "base/text.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

std::vector<Expr> expressions(const Yaml& node, std::size_t most) {
  std::vector<Expr> exprs;
  for (const auto& item : node.list()) exprs.push_back(item.expression());
  if (exprs.empty() || exprs.size() > most)
    fail(node.where, fmt::format("this takes from 1 to {} sizes", most));
  return exprs;
}

Type type_named(const Word& name) {
  if (const auto type = type_called(name.text)) return *type;
  fail(name.where,
       fmt::format("unknown type '{}'; there are {}", name.text, join(names_of(type_table()), ", ")));
}

// Keys that are left out are those of `base`.
PlainLaunch read_launch(const Yaml& node, std::optional<PlainLaunch> base) {
  const auto given = [&](const char* key) { return base ? node.find(key) : &node.needed(key); };
  PlainLaunch launch = base.value_or(PlainLaunch{});
  launch.kernel = node.needed("name").word("'name'");
  if (const Yaml* file = given("file")) launch.file = file->word("'file'");
  if (const Yaml* grid = given("grid")) launch.grid = expressions(*grid, 3);
  if (const Yaml* block = given("block")) launch.block = expressions(*block, 3);
  if (const Yaml* shared = node.find("shared")) launch.dynamic_shared = shared->expression();
  return launch;
}

void read_fill(const Yaml& fill, PlainParameter& parameter) {
  const Word text = fill.word("'fill'");
  if (const auto value = parse_real(text.text)) {
    parameter.fill = {true, *value, *value};
    return;
  }
  Reader reader(fill.inner());
  parameter.fill = read_distribution(reader);
  reader.expect_end();
}

PlainParameter read_parameter(const Yaml& node, const fs::path& folder) {
  node.expect_keys({"name", "type", "shape", "role", "fill", "file", "expect", "value"}, "an argument");
  PlainParameter parameter{node.needed("name").word("'name'")};
  for (auto [key, target] :
       {std::pair("expect", &parameter.expected), std::pair("file", &parameter.values)}) {
    const Yaml* file = node.find(key);
    if (file == nullptr) continue;
    parameter.type = target
                         ->emplace(read_npy(resolve_path(folder, file->word("a path").text), file->where,
                                            parameter.extents))
                         .type;
  }
  if (parameter.extents.empty() || node.find("type") != nullptr)
    parameter.type = type_named(node.needed("type").word("'type'"));
  if (const Yaml* value = node.find("value")) {
    node.expect_keys({"name", "type", "value"}, "a scalar argument");
    if (info(parameter.type).integer) {
      parameter.scalar.integer = value->expression();
    } else {
      parameter.scalar.real = value->real("'value'");
    }
    return parameter;
  }
  if (parameter.extents.empty() || node.find("shape") != nullptr)
    parameter.extents = expressions(node.needed("shape"), max_rank);
  if (parameter.expected) parameter.role = parameter.values ? Role::inout : Role::out;
  if (const Yaml* role = node.find("role")) {
    const std::string written = role->word("'role'").text;
    parameter.constant = lowercase(written) == "constant";
    parameter.passed = !parameter.constant;
    parameter.role = parameter.constant ? Role::in : enum_named<Role>(written).value_or(Role::temp);
    if (parameter.role == Role::temp) fail(role->where, "'role' is in, out, inout or constant");
  }
  parameter.fill = usual_distribution(parameter.type);
  if (const Yaml* fill = node.find("fill")) read_fill(*fill, parameter);
  if (parameter.role == Role::out && (node.find("fill") != nullptr || parameter.values))
    fail(node.where, "an output starts out poisoned; to give it values, make it 'inout'");
  if (parameter.role == Role::in && parameter.expected) fail(node.where, "only an output can have 'expect'");
  return parameter;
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

}  // namespace

PlainKernel read_plain_job(const Yaml& job, const fs::path& folder) {
  const Yaml& section = job.needed("kernel");
  section.expect_keys({"file", "name", "dims", "varies", "arguments", "grid", "block", "shared", "defines",
                       "include", "options", "reference", "tolerance", "flops"},
                      "'kernel'");
  PlainKernel kernel{folder, read_launch(section, std::nullopt)};
  read_dims(section, kernel);
  for (const auto& item : section.needed("arguments").list())
    kernel.parameters.push_back(read_parameter(item, folder));
  if (const Yaml* reference = section.find("reference")) {
    reference->expect_keys({"file", "name", "grid", "block", "shared"}, "'reference'");
    kernel.reference = read_launch(*reference, kernel.launch);
  }
  if (const Yaml* defines = section.find("defines")) {
    defines->expect_map("'defines'");
    for (std::size_t i = 0; i < defines->keys.size(); ++i) {
      if (!is_identifier(defines->keys[i].text))
        fail(defines->keys[i].where, "this cannot be the name of a macro");
      kernel.defines.push_back({defines->keys[i].text, defines->items[i].expression()});
    }
  }
  for (const auto& item : section.listed("include"))
    kernel.include_folders.push_back(resolve_path(folder, item.word("a folder").text));
  for (const auto& item : section.listed("options")) kernel.options.push_back(item.word("an option"));
  if (const Yaml* flops = section.find("flops")) kernel.flops = flops->expression();
  if (const Yaml* tolerance = section.find("tolerance")) {
    kernel.tolerance =
        lowercase(tolerance->word("'tolerance'").text) == "exact" ? 0 : tolerance->real("'tolerance'");
    if (kernel.tolerance < 0) fail(tolerance->where, "a tolerance cannot be negative");
  }
  Narrowing narrowing = read_narrowing(job);
  kernel.constraints = std::move(narrowing.constraints);
  for (const auto& [name, values] : narrowing.overrides) {
    Gene& gene = kernel.genes.emplace_back(Gene{.name = name.text, .where = name.where});
    for (const auto& value : values) gene.values.push_back(gene_value(value));
  }
  return kernel;
}

}  // namespace warpsmith
