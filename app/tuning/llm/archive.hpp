// Which templates may be parents: the best of each kind of structure, and those that hold a part of the
// front. A slower template of another kind stays, because its line may overtake the leader's.
#pragma once

#include "dsl/template.hpp"
#include "search/front.hpp"

namespace warpsmith {

/// What a template's declarations tell of how it works.
struct Structure {
  bool several_launches = false;
  bool shared_memory = false;
  bool stages = false;
  bool tma = false;
  bool clusters = false;
  bool scratch = false;
  std::set<std::string> helpers;

  bool operator==(const Structure&) const = default;
};

Structure structure_of(const Template& kernel);

struct TimedVariant {
  /// Its template's position.
  std::size_t kernel = 0;
  Performance performance;
};

struct Elite {
  /// The position of the variant that earns its template the place.
  std::size_t variant = 0;
  /// 1 for the leader, and towards 0 for a template that is far behind.
  double promise = 0;
};

/// Within the limit on the error first, and then by time.
inline std::pair<bool, double> rank_of(const Performance& point, double max_error) {
  return {!point.ok() || point.error > max_error, point.time};
}

/// At most one for each template, the leader first. `structures` has one for each template.
std::vector<Elite> archive_of(const std::vector<TimedVariant>& variants,
                              const std::vector<Structure>& structures, double max_error);

}  // namespace warpsmith
