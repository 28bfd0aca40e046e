#include "app/jobs/plain/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsmith {
namespace {

void check_data(const PlainKernel& kernel, const PlainParameter& each, std::int64_t elements) {
  for (const auto& file : {each.values, each.expected}) {
    if (file && file->elements() != elements) {
      fail(each.name.where, fmt::format("'{}' has {} elements, but {} holds {}", each.name.text, elements,
                                        file->path, file->elements()));
    }
    if (file && std::ranges::any_of(kernel.dims, &Dim::varies))
      fail(each.name.where, "with data from a file, no dim can vary");
  }
  for (const auto& input : kernel.parameters) {
    const bool fixed = input.values || (input.fill.uniform && input.fill.first == input.fill.second &&
                                        !input.fill.formulas[0] && !input.fill.formulas[1]);
    if (each.expected && !input.extents.empty() && input.role != Role::out && !fixed) {
      fail(input.name.where, fmt::format("'{}' is random, so a file cannot say what '{}' should be",
                                         input.name.text, each.name.text));
    }
  }
}

}  // namespace

void check_declarations(const PlainKernel& kernel) {
  Scope scope;
  const auto declare = [&](const std::string& name, const Location& where) {
    if (!is_identifier(name)) fail(where, fmt::format("'{}' cannot be a name in CUDA", name));
    scope.declare(name, where);
  };
  Shape shape;
  for (const auto& dim : kernel.dims) {
    declare(dim.name, dim.where);
    shape[dim.name] = dim.value;
  }
  std::vector<std::string> known = names_of(kernel.dims);
  check_names(kernel.flops, known);
  for (const auto& each : kernel.parameters) {
    if (each.extents.empty()) continue;
    declare(each.name.text, each.name.where);
    if (each.extents.size() > max_rank)
      fail(each.name.where, fmt::format("an array has at most {} extents", max_rank));
    for (const auto& extent : each.extents) check_names(extent, known);
    check_distribution(each.fill, {each.name.text, each.type, each.extents, each.name.where}, known);
    check_data(kernel, each,
               Array{each.name.text, each.type, each.extents, each.name.where}.elements_at(shape));
  }
  if (std::ranges::all_of(kernel.parameters, [](const PlainParameter& each) {
        return each.role == Role::in || each.compared == Compared::none;
      }))
    fail(kernel.launch.kernel.where,
         "no argument is an output that is compared, so there is nothing to check");
  if (kernel.genes.size() > max_genes)
    fail(kernel.genes[max_genes].where, fmt::format("there are at most {} genes", max_genes));
  for (const auto& gene : kernel.genes) {
    declare(gene.name, gene.where);
    check_values(gene);
    known.push_back(gene.name);
  }
  known.insert(known.end(), {"ARCH", "SMS", "SMEM"});
  for (const auto& each : kernel.parameters) check_names(each.scalar.integer, known);
  for (const auto& [name, value] : kernel.defines) check_names(value, known);
  for (const auto& launch : {kernel.launch, kernel.reference.value_or(kernel.launch)}) {
    for (const auto& sizes : {launch.grid, launch.block, {launch.dynamic_shared}}) {
      for (const auto& size : sizes) check_names(size, known);
    }
  }
}

}  // namespace warpsmith
