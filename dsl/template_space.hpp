// The space of one template at one shape on one GPU, narrowed by what a job asks for.
#pragma once

#include "base/target.hpp"
#include "dsl/space.hpp"
#include "dsl/template.hpp"

namespace warpsmith {

/// A job's `space` entry: new values for a gene.
struct Override {
  Word gene;
  std::vector<Word> values;
};

struct Narrowing {
  std::vector<Override> overrides;
  std::vector<Expr> constraints;
};

/// Fails at an override or constraint that fits none of the templates. Each applies to those that it fits.
void check_narrowing(const Narrowing& narrowing, const Operator& op, const std::vector<Template>& templates);

/// Without a target, the constraints that depend on one are left out. The space may be empty.
Space space_of(const Template& kernel, const Shape& shape, const std::optional<Target>& target,
               const Narrowing& narrowing = {});

/// Whether these genes are valid at the shape and on the target. They need not be among the template's own
/// values.
bool applies(const Template& kernel, const Genes& genes, const Shape& shape, const Target& target,
             const std::vector<Expr>& constraints = {});

/// One variant's estimate, as one dim of a shape varies.
class EstimateAlong {
 public:
  EstimateAlong(const Template& kernel, const Genes& genes, const Shape& shape, const Target& target,
                const std::string& dim);

  /// 0 where the template's requirements do not hold, and otherwise at least 1, as it is without an estimate.
  [[nodiscard]] double at(std::int64_t value) const;

 private:
  std::vector<Expr> requirements_;
  Expr estimate_;
};

}  // namespace warpsmith
