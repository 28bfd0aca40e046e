// The rules of the diagnosis, and the derived figures that they share. A new rule is one function in
// rules.cpp, and one line in its list.
#pragma once

#include <functional>

#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

struct Vitals : Symptoms {
  std::map<Resource, double> utilisation;

  /// 0 if it was not counted.
  [[nodiscard]] double count(const std::string& name) const {
    return counters.contains(name) ? counters.at(name) : 0;
  }
  /// A count over another; 0 if that one is missing.
  [[nodiscard]] double ratio(const std::string& above, const std::string& below) const {
    return count(below) > 0 ? count(above) / count(below) : 0;
  }
  /// The share of the run that these events would fill, at one a cycle on every SM.
  [[nodiscard]] double share(double events) const {
    return count("cycles") > 0 ? events / count("cycles") / target.sms : 0;
  }
  /// The share of the time that lies above the floor.
  [[nodiscard]] double gap() const { return time_us > floor_us ? 1 - floor_us / time_us : 0; }
  [[nodiscard]] double use_of(Resource resource) const {
    return utilisation.contains(resource) ? utilisation.at(resource) : 0;
  }
  [[nodiscard]] double busiest() const;
};

/// A resource this busy is what bounds the kernel.
inline constexpr double saturated = 0.6;

/// A rule that does not apply returns a cost of 0. Of equal costs, the earlier rule's finding comes first.
const std::vector<Finding (*)(const Vitals&)>& rules();

}  // namespace warpsmith
