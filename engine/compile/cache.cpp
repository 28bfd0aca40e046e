#include "engine/compile/cache.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

// Keys are spread evenly over 256 folders, so each can keep to its share without a look at the others.
constexpr std::uintmax_t bytes_per_folder = 8U << 20U;

fs::path entry_path(const std::string& key) { return cache_folder() / "compiled" / key.substr(0, 2) / key; }

void trim(const fs::path& folder) {
  std::error_code error;
  std::multimap<fs::file_time_type, fs::directory_entry, std::greater<>> newest_first;
  for (const auto& entry : fs::directory_iterator(folder, error))
    newest_first.emplace(entry.last_write_time(error), entry);
  std::uintmax_t bytes = 0;
  for (const auto& [time, entry] : newest_first) {
    if (bytes > bytes_per_folder) fs::remove(entry, error);
    const auto size = entry.file_size(error);
    if (!error) bytes += size;
  }
}

}  // namespace

fs::path cache_folder() {
  if (const auto folder = environment("WARPSMITH_CACHE")) return *folder;
  if (const auto folder = environment("XDG_CACHE_HOME")) return fs::path(*folder) / "warpsmith";
  if (const auto home = environment("HOME")) return fs::path(*home) / ".cache" / "warpsmith";
  return fs::temp_directory_path() / fmt::format("warpsmith-cache-{}", getuid());
}

std::optional<std::string> cache_read(const std::string& key) {
  const auto entry = read_bytes(entry_path(key));
  if (!entry || entry->size() < key.size()) return std::nullopt;
  std::string bytes = entry->substr(key.size());
  return entry->starts_with(fingerprint({bytes})) ? std::optional(std::move(bytes)) : std::nullopt;
}

void cache_write(const std::string& key, const std::string& bytes) {
  try {
    write_bytes(entry_path(key), fingerprint({bytes}) + bytes);
  } catch (const MachineError&) {
    return;
  }
  trim(entry_path(key).parent_path());
}

}  // namespace warpsmith
