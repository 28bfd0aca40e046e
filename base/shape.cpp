#include "base/shape.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace warpsmith {

std::string describe(const Shape& shape) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : shape) parts.push_back(fmt::format("{}={}", name, value));
  return join(parts, " ");
}

}  // namespace warpsmith
