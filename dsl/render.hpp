// Variants and references as CUDA source.
#pragma once

#include "dsl/template.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

struct Rendered {
  /// It includes "warpsmith.cuh", and holds the text of the template's includes.
  std::string source;
  Plan plan;
  /// Of a plain kernel: its C++ name, which the compiler turns into the launch's entry.
  std::string kernel;
  /// For the compiler, besides the usual ones.
  std::vector<std::string> options;
  /// Of a plain kernel: the source with the host's code and headers left in, for nvcc.
  std::string with_host_code;
};

/// Fails if a compile-time value of the template is undefined for these genes.
Rendered render(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                const Target& target);

/// Of a plain kernel's variant: the user's text with what its genes change there, line for line.
EditedSource edit_plain(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                        const Target& target);

/// Whether a variant's code, launches or requirements would be any different with another number of SMs.
bool depends_on_sms(const Operator& op, const Template& kernel, const Genes& genes, const Shape& shape,
                    const Target& target);

/// One kernel for each reference line and each computed input, with the same code for every shape. Arguments:
/// a pointer to each tensor's input values, one to each tensor's doubles, the dims that vary, and whether to
/// sample the last output and the temps. A computed input's new values go where its doubles would. For an
/// operator with an oracle, that template's default variant instead, with its plan.
Rendered render_references(const Operator& op, const Shape& shape, const Target& target);
std::string reference_entry(std::size_t line);
std::string computing_entry(std::size_t line);

}  // namespace warpsmith
