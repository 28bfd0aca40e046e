// The `arguments` of a job's `kernel` section. docs/own-kernels.md lists their keys.
#pragma once

#include "app/jobs/plain/kernel.hpp"

namespace warpsmith {

/// A structure or a vector gives one for each of its fields. `kernel` has its folder and its genes.
std::vector<PlainParameter> read_arguments(const Yaml& arguments, const PlainKernel& kernel);

/// Whether some argument has this as its `type`.
bool is_a_type_in(const Yaml& arguments, const std::string& gene);

/// From 1 to `most` expressions.
std::vector<Expr> read_sizes(const Yaml& node, std::size_t most);

}  // namespace warpsmith
