#include "engine/support.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace warpsmith {
namespace {

// Without the words, 12: its cubins do not all say who made them.
int cuda_major_after(std::string_view words, std::string_view text) {
  const auto at = text.find(words);
  return at == std::string_view::npos
             ? 12
             : static_cast<int>(parse_integer(text.substr(at + words.size(), 2)).value_or(12));
}

std::string least_driver(int cuda_major) {
  if (cuda_major > 13) return fmt::format("one for CUDA {} or later", cuda_major);
  return cuda_major == 13 ? "R580 or later" : "R525 or later";
}

std::string obstacle(const DeviceInfo& gpu, const Toolchain& toolchain) {
  const auto& known = toolchain.architectures;
  const std::string card = fmt::format("{} is {}", gpu.name, gpu.target.name());
  if (gpu.target.arch < known.at(0)) {
    return fmt::format(
        "{}, which {} no longer compiles for: its oldest is sm_{}. Set CUDA_HOME to an older toolkit, "
        "from CUDA 12.8 on",
        card, toolchain.compiler, known.front());
  }
  if (std::ranges::count(known, gpu.target.arch) == 0)
    return fmt::format("{}, which {} does not know yet. Set CUDA_HOME to a newer toolkit", card,
                       toolchain.compiler);
  const int needed = cuda_major_after("NVRTC ", toolchain.compiler);
  if (gpu.cuda_major >= needed) return "";
  return fmt::format("the driver of {} is too old: it is for {}, and the toolkit has {}. Update it to {}{}",
                     gpu.name, gpu.driver, toolchain.compiler, least_driver(needed),
                     gpu.cuda_major < 12
                         ? ""
                         : fmt::format(", or set CUDA_HOME to a toolkit of CUDA {}{}", gpu.cuda_major,
                                       gpu.cuda_major == 12 ? ".8 or 12.9" : ""));
}

}  // namespace

std::string least_driver_for(const std::vector<std::string_view>& cubins) {
  int major = 0;
  for (const auto cubin : cubins)
    major = std::max(major, cuda_major_after("Cuda compilation tools, release ", cubin));
  return least_driver(major);
}

void check_support(const DeviceInfo& gpu, const Toolchain& toolchain) {
  if (const std::string cause = obstacle(gpu, toolchain); !cause.empty()) throw UnusableGpu(cause);
}

}  // namespace warpsmith
