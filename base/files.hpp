// Whole files in and out, and scratch folders.
#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace warpsmith {

namespace fs = std::filesystem;

std::optional<std::string> read_bytes(const fs::path& path);

/// Replaces the file by an atomic rename, so that a reader sees the old bytes or the new. Throws
/// MachineError.
void write_bytes(const fs::path& path, std::string_view bytes);

/// For a file that the user named. A link, a pipe or a device is written through, and anything else replaced
/// as above.
void write_output(const fs::path& path, const std::function<void(std::ostream&)>& write);
void write_output(const fs::path& path, std::string_view bytes);

/// A path that a user wrote in a file in `folder`. Backslashes separate folders too.
fs::path resolve_path(const fs::path& folder, std::string written);

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace warpsmith
