// How a template calls a kernel that was written in plain CUDA: its source, its arguments and its defines.
// Jobs that point at a .cu file, and T1 files, become templates of this kind.
#pragma once

#include "dsl/scope.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

class Reader;

struct Define {
  std::string name;
  Expr value;
};

struct PlainCall {
  /// As C++ would name it, with namespaces and template arguments.
  std::string kernel;
  std::vector<Argument> arguments;
  std::vector<ConstantArray> constants;
  /// Besides the genes.
  std::vector<Define> defines;
  /// For NVRTC.
  std::vector<std::string> options;
  Expr dynamic_shared;
  Code source;
};

/// What follows the keyword `plain`.
PlainCall parse_plain(Reader& in);

/// The kernel's source between its defines and a check of its parameters. `bindings` has the dims and genes.
std::string render_plain(const PlainCall& call, const std::map<std::string, std::string>& genes,
                         const Bindings& bindings);

}  // namespace warpsmith
