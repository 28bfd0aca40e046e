#include "app/tuning/llm/plain_rewrites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/text.hpp"
#include "dsl/cuda/host_code.hpp"

namespace warpsmith {
namespace {

// Whether the line is `#include <NAME>`, with a name that cannot lead out of the toolkit's folders.
bool includes_from_toolkit(std::string_view line) {
  constexpr std::string_view opening = "#include <";
  line = trimmed(line);
  if (!line.starts_with(opening) || !line.ends_with('>')) return false;
  std::string name(line.substr(opening.size(), line.size() - opening.size() - 1));
  if (name.starts_with('/') || name.find("..") != std::string::npos) return false;
  std::erase_if(name, [](char letter) { return letter == '/' || letter == '.'; });
  return is_identifier(name);
}

std::vector<std::string> interface_of(const PlainCall& call) {
  std::vector<std::string> parts = call.options;
  for (const auto& [tensor, type, integer, real, offset] : call.arguments)
    parts.push_back(fmt::format("{} {} {} {} {}", tensor, info(type).name, integer.text(), real, offset));
  for (const auto& [tensor, symbol] : call.constants) parts.push_back(fmt::format("{} {}", tensor, symbol));
  return parts;
}

}  // namespace

const char* const plain_guide = R"guide(A template wraps a kernel in plain CUDA, and says how it is launched:

kernel NAME : OPERATOR {
  tile BM in {32, 16};      // a gene, with its default first; the other kinds are unroll, stages and choice
  require BM * BM <= 1024;  // which combinations are valid: integers, C's operators, cdiv, min, max, the dims, SMS
  grid cdiv(M, BM); block BM, BM;
  plain "the_kernel" {
    dynamic 0;              // bytes of dynamic shared memory
    argument tensor x;      // the kernel's parameters, in order
    define WIDTH N;         // a macro
    source R"cu( ... )cu";
  }
}

A gene is a macro in the source, or replaces the value of a #define or a constant of its name. These names are special:
unroll_loop_N sets the unrolling of the Nth loop, pad_NAME pads the rows of that __shared__ array, and launch_bounds,
max_registers, restrict_pointers and fast_math do what they say. For these, 0 changes nothing.

You may change the genes, the launch, the macros and the source. The new kernel takes the old one's place in a program,
so keep its parameters, and keep every `argument`, `field`, `constant` and `option` line as it is. There is one launch.
The source is compiled by NVRTC, and holds device code alone. It may have inline PTX, and lines such as
`#include <cuda_bf16.h>` for the CUDA Toolkit's headers, with nothing else on them.
An `out` array starts as rubbish. Every element is checked, on other inputs too, and at other values of a dim that varies.
)guide";

std::string shown_source(const std::string& source) {
  std::istringstream whole(source);
  std::istringstream device(device_code_of(source));
  std::string shown;
  for (std::string line, original; std::getline(device, line) && std::getline(whole, original);) {
    if (line.starts_with("#line ")) continue;
    if (const auto headers = included_headers(original); !headers.empty())
      line = fmt::format("#include <{}>", headers.front());
    line.erase(line.find_last_not_of(" \t") + 1);
    if (!line.empty() || !shown.ends_with("\n\n")) shown += line + '\n';
  }
  return '\n' + shown;
}

std::string without_toolkit_includes(const std::string& text) {
  std::istringstream lines(text);
  std::string disarmed;
  for (std::string line; std::getline(lines, line);)
    disarmed += (includes_from_toolkit(line) ? "header" : line) + '\n';
  return disarmed;
}

void check_same_call(const Template& rewrite, const Template& parent) {
  if (!rewrite.plain || !parent.plain || interface_of(*rewrite.plain) != interface_of(*parent.plain))
    fail(rewrite.where,
         "keep the 'plain' block, with its 'argument', 'field', 'constant' and 'option' lines as they are");
}

}  // namespace warpsmith
