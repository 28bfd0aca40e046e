// Notices another program on the GPU, or throttling, by a control kernel that runs slower than it did.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>

namespace warpsmith {

class DriftWatch {
 public:
  /// Seconds between two runs of the control, which takes about 10 ms.
  static constexpr double interval = 2;

  /// Whether a time that was just taken is in doubt. `now` is in seconds. While it is, the control runs more
  /// often.
  bool disturbed(double now, const std::function<double()>& control_us) {
    constexpr double tolerated = 1.15;
    if (now < due_) return disturbed_;
    const double time_us = control_us();
    fastest_us_ = std::min(fastest_us_, time_us);
    disturbed_ = time_us > tolerated * fastest_us_;
    due_ = now + (disturbed_ ? interval / 8 : interval);
    return disturbed_;
  }

 private:
  double due_ = std::numeric_limits<double>::lowest();
  double fastest_us_ = std::numeric_limits<double>::infinity();
  bool disturbed_ = false;
};

}  // namespace warpsmith
