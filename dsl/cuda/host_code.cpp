#include "dsl/cuda/host_code.hpp"

#include <algorithm>
#include <set>

#include "dsl/cuda/edits.hpp"
#include "dsl/cuda/outline.hpp"

namespace warpsmith {
namespace {

using namespace cuda_text;

// With its quotes or angles; empty unless it is an #include.
std::string_view header_of(const Directive& directive) {
  if (directive.word(0) != "include" || directive.tokens.size() < 2) return {};
  const std::string_view named = spanned(Tokens(directive.tokens).subspan(1));
  return named.size() > 2 && (named.starts_with('<') || named.starts_with('"')) ? named : std::string_view();
}

bool declares_host_function(Tokens heading, const std::set<Token>& macros) {
  static const std::set<Token> kept{"__global__",    "__device__", "__constant__", "__shared__", "constexpr",
                                    "static_assert", "typedef",    "using",        "="};
  return !heading.empty() && heading.back() == ")" &&
         std::none_of(heading.begin(), std::ranges::find(heading, "("),
                      [&](Token token) { return kept.contains(token) || macros.contains(token); }) &&
         !has(heading, "__global__") && !has(heading, "__device__");
}

}  // namespace

bool is_standard_header(std::string_view header) {
  static const std::set<std::string_view> names{
      "assert.h",
      "cassert",
      "cfloat",
      "climits",
      "cmath",
      "cstddef",
      "cstdint",
      "cstdio",
      "cstdlib",
      "cstring",
      "float.h",
      "limits.h",
      "math.h",
      "stddef.h",
      "stdint.h",
      "stdio.h",
      "stdlib.h",
      "string.h",
      "inttypes.h",
      "iostream",
      "algorithm",
      "chrono",
      "ctime",
      "fstream",
      "iomanip",
      "random",
      "string",
      "sys/time.h",
      "time.h",
      "unistd.h",
      "vector",
      "cuda.h",
      "cuda_runtime.h",
      "cuda_runtime_api.h",
      "device_launch_parameters.h",
  };
  return names.contains(header);
}

std::vector<std::string> included_headers(std::string_view source) {
  std::vector<std::string> headers;
  const Outline outline(source);
  for (const auto& directive : outline.directives) {
    if (const auto named = header_of(directive); !named.empty())
      headers.emplace_back(named.substr(1, named.size() - 2));
  }
  return headers;
}

std::string device_code_of(std::string_view source) {
  const Outline outline(source);
  std::vector<Edit> edits;
  std::set<Token> macros;
  for (const auto& directive : outline.directives) {
    if (directive.word(0) == "define") macros.insert(directive.word(1));
    if (const auto named = header_of(directive);
        !named.empty() && is_standard_header(named.substr(1, named.size() - 2)))
      edits.push_back({named, "\"standard.cuh\""});
  }
  for (const auto& item : outline.items) {
    if (!declares_host_function(outline.heading(item), macros)) continue;
    for (const Token token : outline.between(item.first, item.end)) {
      edits.push_back({token, std::string(token.size(), ' ')});
    }
  }
  return edited(source, std::move(edits));
}

std::string without_other_kernels(std::string_view source, std::string_view kernel) {
  const Outline outline(source);
  const auto reached = outline.reached_from(kernel);
  std::vector<Edit> edits;
  for (const auto& item : outline.items) {
    if (!outline.is_kernel(item) || reached.empty() ||
        std::ranges::count(reached, item.first, &Item::first) > 0)
      continue;
    for (const Token token : outline.between(item.stop + 1, item.end - 1)) edits.push_back({token, ""});
  }
  // A host function of the kernel's name would make its address ambiguous.
  const auto namesake = [&](const Item& item) {
    return outline.name(item) == kernel && !outline.is_kernel(item);
  };
  for (const auto& item : outline.kernel(kernel) != nullptr && std::ranges::any_of(outline.items, namesake)
                              ? outline.items
                              : std::vector<Item>()) {
    for (std::size_t i = item.first; i < item.end && !has(outline.heading(item), "__global__"); ++i) {
      if (outline.at(i) == kernel && outline.at(i + 1) == "(")
        edits.push_back(insert_after(outline.at(i), "_ws_on_host"));
    }
  }
  return edited(source, std::move(edits));
}

}  // namespace warpsmith
