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
namespace {

using Writer = std::function<void(std::ostream&)>;

[[noreturn]] void cannot_write(const fs::path& path, const std::string& cause) {
  throw MachineError(fmt::format("cannot write {}: {}", path.string(), cause));
}

void write_through(const fs::path& path, const fs::path& name, const Writer& write) {
  std::ofstream file(path, std::ios::binary);
  if (file) write(file);
  if (file) file.close();
  if (!file) cannot_write(name, std::strerror(errno));
}

void replace_file(const fs::path& path, const Writer& write) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  const fs::path partial = fmt::format("{}.{}.partial", path.string(), gettid());
  try {
    write_through(partial, path, write);
    fs::rename(partial, path, error);
    if (error) cannot_write(path, error.message());
  } catch (...) {
    fs::remove(partial, error);
    throw;
  }
}

}  // namespace

std::optional<std::string> read_bytes(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_bytes(const fs::path& path, std::string_view bytes) {
  replace_file(path, [&](std::ostream& file) { file << bytes; });
}

void write_output(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  if (!fs::exists(status) || (fs::is_regular_file(status) && fs::hard_link_count(path, ignored) == 1)) {
    replace_file(path, write);
  } else {
    write_through(path, path, write);
  }
}

void write_output(const fs::path& path, std::string_view bytes) {
  write_output(path, [&](std::ostream& file) { file << bytes; });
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
