#include "app/tuning/llm/manual.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "app/tuning/llm/outline.hpp"
#include "base/text.hpp"
#include "dsl/library.hpp"

namespace warpsmith {
namespace {

constexpr const char* short_guide = R"(A template is declarations around a CUDA body:

kernel NAME : OPERATOR {
  tile BM in {32, 16};      // a gene, with its default first; the other kinds are unroll, stages and choice
  let STEPS = cdiv(N, BM);  // integers: C's operators, cdiv, min, max, the dims, ARCH and SMS
  require STEPS >= 1;       // which combinations are valid
  shared f32 s[BM, BM];     // used as s(r, c); its layout is searched for you
  grid cdiv(M, BM); block BM;
  cuda { ... }
}

In the body, genes, lets and dims are constants, except that a dim which varies is an int that may have any value.
x(i, j) is an element, x.has(i, j) its bounds test and x.data() the pointer. float(v) and bf16(f) convert.
Helper functions go in device { ... }.
Outputs and shared memory start out as rubbish, and every element is checked on other inputs and shapes.
)";

std::string manual_page(const Installation& installation, const std::string& name) {
  return installed_file(installation.share() / "docs" / name);
}

// With its subsections.
std::string manual_section(const Installation& installation, const std::string& name,
                           const std::string& title) {
  const std::string page = manual_page(installation, name);
  const auto start = page.find("\n## " + title + "\n");
  if (start == std::string::npos)
    throw MachineError(fmt::format("the installed {} has no section '{}'", name, title));
  return page.substr(start, page.find("\n## ", start + 1) - start);
}

// A helper's opening comment names what it needs: an architecture, and the helpers that go before it.
bool runs_on(const Target& target, const Library& library, const std::string& helper,
             std::vector<std::string> asked = {}) {
  static const std::regex architecture(R"(sm_(\d{2,3})(a?))");
  const std::string text = library.helper({helper, {}})->text;
  const std::string opening = text.substr(0, text.find("\n\n"));
  if (std::smatch needed; std::regex_search(opening, needed, architecture)) {
    const int arch = std::stoi(needed[1]);
    if (needed[2].length() > 0 ? target.arch != arch : target.arch < arch) return false;
  }
  asked.push_back(helper);
  return std::ranges::all_of(library.helper_names(), [&](const std::string& other) {
    return std::ranges::count(asked, other) > 0 || !mentions(opening, other) ||
           runs_on(target, library, other, asked);
  });
}

}  // namespace

std::string manual_for(const Installation& installation, const Target& target, bool whole) {
  const Library library(installation.templates());
  auto helpers = library.helper_names();
  std::erase_if(helpers, [&](const std::string& name) { return !runs_on(target, library, name); });
  const std::string allowed = fmt::format(
      "\nThe only files that may be named, as in include \"vectors.cuh\";, are {}.\n", join(helpers, ", "));
  if (!whole) return short_guide + allowed;

  std::string text = manual_page(installation, "dsl.md") + "\n# What CUDA code can use\n" +
                     manual_section(installation, "helpers.md", "The prelude") +
                     manual_section(installation, "helpers.md", "The layout of sums") + allowed;
  for (const auto& name : helpers) {
    text += fmt::format("\n## {}, without its bodies\n\n```cuda\n{}```\n", name,
                        outline_of(library.helper({name, {}})->text));
  }
  return text + "\n# How a template is judged\n" +
         manual_section(installation, "judge.md", "Is it correct?") +
         manual_section(installation, "explain.md", "Counters");
}

}  // namespace warpsmith
