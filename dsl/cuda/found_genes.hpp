// Genes that any kernel has, though its source declares none: an unroll for each loop, a padding for each
// shared array, and what the compiler is told about the whole. Each is known by its name, and 0 leaves the
// source as it is.
#pragma once

#include "dsl/cuda/edits.hpp"
#include "dsl/cuda/outline.hpp"
#include "dsl/gene.hpp"

namespace warpsmith::cuda_text {

inline constexpr const char* launch_bounds_gene = "launch_bounds";
inline constexpr const char* max_registers_gene = "max_registers";
inline constexpr const char* restrict_gene = "restrict_pointers";
inline constexpr const char* fast_math_gene = "fast_math";

struct FoundGene {
  std::string name;
  /// Worth trying, the source's own first.
  std::vector<std::int64_t> values;
  /// What it changes, and where.
  std::string meaning;
};

/// A name that the source uses itself is left out.
std::vector<FoundGene> found_genes(const Outline& outline, std::string_view kernel);

/// `threads` are those of a block. Fast maths is no edit, but an option.
std::vector<Edit> found_edits(const Outline& outline, std::string_view kernel, const Genes& genes,
                              std::int64_t threads);

/// The extents of the shared arrays of a kernel and of the functions that it calls.
std::vector<Tokens> shared_extents(const Outline& outline, std::string_view kernel);

}  // namespace warpsmith::cuda_text
