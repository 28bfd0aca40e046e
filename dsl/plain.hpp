// How a template calls a kernel that was written in plain CUDA: its source, its arguments and its defines.
// Jobs that point at a .cu file, and T1 files, become templates of this kind.
#pragma once

#include "dsl/gene.hpp"
#include "dsl/scope.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

class Reader;

struct Define {
  std::string name;
  Expr value;
};

inline constexpr std::int64_t max_block_threads = 1024;

struct PlainCall {
  /// As C++ would name it, with namespaces and template arguments.
  std::string kernel;
  std::vector<Argument> arguments;
  std::vector<ConstantArray> constants;
  /// Besides the genes.
  std::vector<Define> defines;
  /// For the compiler.
  std::vector<std::string> options;
  Expr dynamic_shared;
  /// With the user's own headers written into it.
  Code source;
  bool cooperative = false;
};

/// Whether it is a 64-bit zero, which a pointer may take.
bool is_null(const Argument& argument);

/// What follows the keyword `plain`.
PlainCall parse_plain(Reader& in);

/// A variant for the compilers: the kernel's source between its defines and a check of its parameters.
struct PlainSource {
  std::string device_code;
  std::string with_host_code;
  /// Its name in both.
  std::string kernel;
  std::vector<std::string> options;
};

/// `bindings` has the dims and genes; `threads` are those of a block.
PlainSource render_plain(const PlainCall& call, const Genes& genes, const Bindings& bindings,
                         std::int64_t threads);

/// A variant as its user would write it.
struct EditedSource {
  /// It has the lines of the source. A line that became several has '\r' between them.
  std::string text;
  /// What it must be compiled with, such as -DBLOCK=64.
  std::vector<std::string> options;
};

EditedSource edit_plain(const PlainCall& call, const Genes& genes, std::int64_t threads);

}  // namespace warpsmith
