#include "base/setting.hpp"

#include <fmt/format.h>

namespace warpsmith {

std::string Setting::key() const {
  return fingerprint({name_of(source), device, target.name(), std::to_string(target.sms), compiler, options,
                      runtime, op.text, describe(shape)});
}

std::string Setting::card() const {
  return measured() ? device : fmt::format("{} ({})", device, name_of(source));
}

}  // namespace warpsmith
