#include "base/setting.hpp"

#include <fmt/format.h>
#include <algorithm>

namespace warpsmith {

std::string Setting::key() const {
  const std::string cold = fingerprint({name_of(source), device, target.name(), std::to_string(target.sms),
                                        compiler, options, runtime, op.text, describe(shape)});
  return timing == Timing::cold ? cold : fingerprint({cold, name_of(timing)});
}

double Setting::floor_at(double error) const {
  if (roofline.most_passes <= 1) return floor_us;
  // TF32 keeps 11 bits. Three bf16 products keep about 16, for one and a half times its work.
  constexpr double of_tf32 = 1e-4;
  constexpr double of_bf16x3 = 3e-6;
  if (error >= of_tf32) return floor_us;
  const double passes = error >= of_bf16x3 ? std::min(1.5, roofline.most_passes) : roofline.most_passes;
  return std::max(floor_us, passes * std::min(floor_us, 1e6 * roofline.flops / roofline.peak_flops));
}

std::string Setting::card() const {
  return measured() ? device : fmt::format("{} ({})", device, name_of(source));
}

}  // namespace warpsmith
