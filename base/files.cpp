#include "base/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/errors.hpp"

namespace warpsmith {

std::optional<std::string> read_bytes(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_bytes(const fs::path& path, std::string_view bytes) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const fs::path partial = fmt::format("{}.{}.partial", path.string(), gettid());
  std::ofstream file(partial, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  if (file) {
    fs::rename(partial, path, error);
  } else {
    error.assign(errno, std::generic_category());
  }
  if (file && !error) return;
  const std::string cause = error.message();
  fs::remove(partial, error);
  throw MachineError(fmt::format("cannot write {}: {}", path.string(), cause));
}

fs::path resolve_path(const fs::path& folder, std::string written) {
  std::ranges::replace(written, '\\', '/');
  return folder / written;
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = parent / "warpsmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw MachineError(fmt::format("cannot make a folder in {}: {}", parent.string(), std::strerror(errno)));
  }
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace warpsmith
