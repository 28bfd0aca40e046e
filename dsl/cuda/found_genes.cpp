#include "dsl/cuda/found_genes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"

namespace warpsmith::cuda_text {
namespace {

constexpr const char* unroll_prefix = "unroll_loop_";
constexpr const char* pad_prefix = "pad_";

struct Site {
  FoundGene gene;
  std::function<void(std::int64_t value, std::vector<Edit>& edits)> edit;
};

/// By the positions of tokens.
struct SharedDeclaration {
  std::size_t name = 0;
  /// Of the function that has it.
  std::size_t end = 0;
};

// The positions of the opening brackets after a name.
std::vector<std::size_t> subscripts(const Outline& outline, std::size_t name) {
  std::vector<std::size_t> found;
  for (std::size_t i = name + 1; outline.at(i) == "[" && outline.closing(i) < outline.code.size();
       i = outline.closing(i) + 1)
    found.push_back(i);
  return found;
}

std::vector<SharedDeclaration> shared_arrays(const Outline& outline, std::string_view kernel) {
  std::vector<SharedDeclaration> arrays;
  for (const auto& function : outline.reached_from(kernel)) {
    bool shared = false;
    for (std::size_t i = function.stop; i < function.end; ++i) {
      const Token token = outline.at(i);
      shared = token == "__shared__" || (shared && token != ";");
      if (!shared) continue;
      if (is_identifier(token) && outline.at(i + 1) == "[" && outline.at(i + 2) != "]")
        arrays.push_back({i, function.end});
      if (token == "[") i = outline.closing(i);
    }
  }
  return arrays;
}

// With one extent, the gap follows every 32 elements, so each subscript changes. With more, rows grow longer.
std::optional<Site> padding_site(const Outline& outline, const SharedDeclaration& array) {
  const Token name = outline.at(array.name);
  const std::size_t rank = subscripts(outline, array.name).size();
  std::vector<std::size_t> uses;
  bool addressed = false;
  for (std::size_t i = array.name; i < array.end; ++i) {
    if (outline.at(i) != name || outline.at(i - 1) == ".") continue;
    uses.push_back(i);
    addressed = addressed || subscripts(outline, i).size() != rank ||
                (outline.at(i - 1) == "&" && outline.at(i - 2) != "&");
  }
  if (rank == 0 || (rank == 1 && addressed)) return std::nullopt;
  if (rank > 1) uses.resize(1);
  // An address may be that of a vector, which has to stay aligned.
  FoundGene gene{
      pad_prefix + std::string(name),
      addressed ? std::vector<std::int64_t>{0, 4, 8} : std::vector<std::int64_t>{0, 1, 2, 4},
      fmt::format("elements added to each {} of {}, {}", rank > 1 ? "row" : "32", name, outline.place(name))};
  return Site{std::move(gene), [&outline, uses, rank](std::int64_t value, std::vector<Edit>& edits) {
                for (const std::size_t use : uses) {
                  const std::size_t opening = subscripts(outline, use).back();
                  const std::size_t closing = outline.closing(opening);
                  const bool bare = closing == opening + 2;
                  const std::string change =
                      rank > 1 ? fmt::format(" + {}", value) : fmt::format(" * {} / 32", 32 + value);
                  if (!bare) edits.push_back(insert_after(outline.at(opening), "("));
                  edits.push_back(insert_before(outline.at(closing), (bare ? "" : ")") + change));
                }
              }};
}

Site unroll_site(const Outline& outline, std::size_t loop, std::size_t number) {
  const Token keyword = outline.at(loop);
  FoundGene gene{unroll_prefix + std::to_string(number),
                 {0, 1, 2, 4, 8, 16, 32},
                 "the unroll of the loop at " + outline.place(keyword)};
  return {std::move(gene), [&outline, loop, keyword](std::int64_t value, std::vector<Edit>& edits) {
            const std::size_t earlier = edits.size();
            for (const auto& directive : outline.directives) {
              if (directive.before == loop && directive.word(0) == "pragma" && directive.word(1) == "unroll")
                edits.push_back({spanned(directive.tokens), fmt::format("pragma unroll {}", value)});
            }
            if (edits.size() > earlier) return;
            const std::string_view before = outline.source.substr(0, outline.offset(keyword));
            const std::string_view line = before.substr(before.rfind('\n') + 1);
            const std::string_view indent = line.substr(0, line.find_first_not_of(" \t"));
            edits.push_back(insert_before(
                keyword, fmt::format("{}#pragma unroll {}\r{}",
                                     indent == line ? "" : fmt::format("\r{}", indent), value, indent)));
          }};
}

// The compiler takes launch bounds or a cap on registers, not both, so either replaces what is there.
void set_attribute(const Outline& outline, const Item& kernel, const std::string& attribute,
                   std::vector<Edit>& edits) {
  for (std::size_t i = kernel.first; i < kernel.stop; ++i) {
    if ((outline.at(i) != "__launch_bounds__" && outline.at(i) != "__maxnreg__") || outline.at(i + 1) != "(")
      continue;
    edits.push_back({spanned(outline.between(i, outline.closing(i + 1) + 1)), attribute});
    return;
  }
  edits.push_back(insert_before(outline.name(kernel), attribute + " "));
}

void add_kernel_sites(const Outline& outline, const Item& kernel, std::int64_t threads,
                      std::vector<Site>& sites) {
  sites.push_back({{launch_bounds_gene, {0, 1, 2, 4}, "__launch_bounds__, with this many blocks on an SM"},
                   [&outline, &kernel, threads](std::int64_t value, std::vector<Edit>& edits) {
                     set_attribute(outline, kernel, fmt::format("__launch_bounds__({}, {})", threads, value),
                                   edits);
                   }});
  sites.push_back({{max_registers_gene, {0, 32, 64, 128}, "a cap on each thread's registers"},
                   [&outline, &kernel](std::int64_t value, std::vector<Edit>& edits) {
                     set_attribute(outline, kernel, fmt::format("__maxnreg__({})", value), edits);
                   }});
  std::vector<Edit> restricted;
  for (const Tokens parameter : outline.parameters(kernel)) {
    if (has(parameter, "*") && is_identifier(parameter.back()) && !has(parameter, "__restrict__") &&
        !has(parameter, "__restrict"))
      restricted.push_back(insert_before(parameter.back(), "__restrict__ "));
  }
  if (restricted.empty()) return;
  sites.push_back(
      {{restrict_gene, {0, 1}, "__restrict__ on its pointers; leave this out if the arrays may overlap"},
       [restricted](std::int64_t /*value*/, std::vector<Edit>& edits) {
         edits.insert(edits.end(), restricted.begin(), restricted.end());
       }});
}

std::vector<Site> sites_of(const Outline& outline, std::string_view kernel, std::int64_t threads) {
  std::vector<Site> sites;
  for (const auto& array : shared_arrays(outline, kernel)) {
    if (auto site = padding_site(outline, array)) sites.push_back(std::move(*site));
  }
  std::size_t loops = 0;
  for (const auto& function : outline.reached_from(kernel)) {
    for (std::size_t i = function.stop; i < function.end; ++i) {
      // After a brace, `while` may end a `do`.
      if (outline.at(i) == "for" || (outline.at(i) == "while" && outline.at(i + 1) == "(" &&
                                     outline.at(outline.closing(i + 1) + 1) != ";"))
        sites.push_back(unroll_site(outline, i, ++loops));
    }
  }
  if (const Item* own = outline.kernel(kernel)) add_kernel_sites(outline, *own, threads, sites);
  sites.push_back({{fast_math_gene, {0, 1}, "--use_fast_math, which trades accuracy for speed"}});
  std::erase_if(sites, [&](const Site& site) { return outline.mentions(site.gene.name); });
  return sites;
}

}  // namespace

std::vector<FoundGene> found_genes(const Outline& outline, std::string_view kernel) {
  std::vector<FoundGene> genes;
  for (auto& site : sites_of(outline, kernel, 0)) {
    if (std::ranges::count(genes, site.gene.name, &FoundGene::name) == 0)
      genes.push_back(std::move(site.gene));
  }
  return genes;
}

std::vector<Edit> found_edits(const Outline& outline, std::string_view kernel, const Genes& genes,
                              std::int64_t threads) {
  std::vector<Edit> edits;
  for (const auto& site : sites_of(outline, kernel, threads)) {
    const auto gene = genes.find(site.gene.name);
    const std::int64_t value = gene == genes.end() ? 0 : parse_integer(gene->second).value_or(0);
    if (value > 0 && site.edit) site.edit(value, edits);
  }
  return edits;
}

std::vector<Tokens> shared_extents(const Outline& outline, std::string_view kernel) {
  std::vector<Tokens> extents;
  for (const auto& array : shared_arrays(outline, kernel)) {
    for (const std::size_t opening : subscripts(outline, array.name))
      extents.push_back(outline.between(opening + 1, outline.closing(opening)));
  }
  return extents;
}

}  // namespace warpsmith::cuda_text
