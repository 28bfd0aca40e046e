#include "base/installation.hpp"

#include "base/errors.hpp"

namespace warpsmith {

std::string installed_file(const fs::path& path) {
  auto text = read_bytes(path);
  if (!text) throw MachineError(path.string() + " is missing; the installation is incomplete");
  return std::move(*text);
}

}  // namespace warpsmith
