// Constraints of a plain kernel's job, whose genes may be real numbers.
#pragma once

#include "app/jobs/yaml.hpp"
#include "dsl/gene.hpp"
#include "dsl/operator.hpp"

namespace warpsmith {

/// One that names a gene of real numbers is worked out exactly, division too. Any other is the DSL's.
Expr read_constraint(const Yaml& written, const std::vector<Gene>& genes, const std::vector<Dim>& dims);

}  // namespace warpsmith
