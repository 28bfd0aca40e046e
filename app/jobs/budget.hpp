// How much searching a user allows: a duration, or a count of variants to try.
#pragma once

#include "base/source.hpp"

namespace warpsmith {

struct Budget {
  /// Seconds, or variants.
  double amount = 60;
  bool counts_variants = false;
};

/// "500", or a duration.
Budget parse_budget(const Word& text);

/// "90s", "10m", "1h30m", "2 hours", "250ms"; a bare number is seconds.
double parse_seconds(const Word& text);

}  // namespace warpsmith
