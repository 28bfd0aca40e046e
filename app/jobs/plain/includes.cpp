#include "app/jobs/plain/includes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/text.hpp"
#include "dsl/cuda/host_code.hpp"

namespace warpsmith {
namespace {

// What follows `#word` on a line, if the line is that directive.
std::optional<std::string_view> directive(std::string_view line, std::string_view word) {
  line = trimmed(line);
  if (!line.starts_with('#') || !trimmed(line.substr(1)).starts_with(word)) return std::nullopt;
  return trimmed(trimmed(line.substr(1)).substr(word.size()));
}

class Expander {
 public:
  explicit Expander(const std::vector<fs::path>& folders) : folders_(folders) {}

  void expand(const Source& source) {
    const fs::path path = fs::weakly_canonical(source->path);
    // Its guard would make it empty.
    if (std::ranges::find(open_, path) != open_.end()) return;
    open_.push_back(path);
    if (std::ranges::count(files, path) == 0) files.push_back(path);
    const std::string guard = "WS_ONCE_" + fingerprint({source->text});
    const bool once = source->text.find("pragma once") != std::string::npos;
    if (once) text += fmt::format("#ifndef {0}\n#define {0}\n", guard);
    text += line_directive({source});
    std::istringstream lines(source->text);
    std::size_t offset = 0;
    bool in_comment = false;
    for (std::string line; std::getline(lines, line); offset += line.size() + 1) {
      const auto named = in_comment ? std::nullopt : directive(line, "include");
      if (named && include(*named, {source, offset, line.size()})) continue;
      text += (directive(line, "pragma") == "once" ? "" : line) + '\n';
      const auto opens = line.rfind("/*", line.find("//"));
      const auto closes = line.rfind("*/");
      if (opens != closes)
        in_comment = closes == std::string::npos || (opens != std::string::npos && opens > closes);
    }
    if (once) text += "#endif\n";
    open_.pop_back();
  }

  std::string text;
  std::vector<fs::path> files;

 private:
  bool include(std::string_view named, const Location& where) {
    constexpr std::size_t deepest = 64;
    const auto end = named.find_first_of("\">", 1);
    if (end == std::string_view::npos) return false;
    const std::string header(named.substr(1, end - 1));
    std::vector<fs::path> places = folders_;
    if (named.starts_with('"')) places.insert(places.begin(), open_.back().parent_path());
    const auto home = std::ranges::find_if(places, [&](const fs::path& place) {
      std::error_code ignored;
      return fs::is_regular_file(resolve_path(place, header), ignored);
    });
    if (home == places.end() && !is_standard_header(header)) return false;
    if (text.size() > max_included_bytes || open_.size() > deepest)
      fail(where, fmt::format("too many includes: the limits are 8 MiB in all and {} levels", deepest));
    if (home == places.end()) {
      text += fmt::format("#include <{}>\n", header);
    } else {
      expand(read_source(resolve_path(*home, header), where));
    }
    // The rest of the line may open a comment.
    text += line_directive(where) + std::string(named.substr(end + 1)) + '\n';
    return true;
  }

  const std::vector<fs::path>& folders_;
  std::vector<fs::path> open_;
};

}  // namespace

WholeSource with_includes(const Source& source, const std::vector<fs::path>& folders) {
  Expander expander(folders);
  expander.expand(source);
  return {std::move(expander.text), std::move(expander.files)};
}

}  // namespace warpsmith
