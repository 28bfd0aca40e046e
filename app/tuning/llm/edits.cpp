#include "app/tuning/llm/edits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <sstream>
#include <vector>

#include "base/source.hpp"
#include "base/text.hpp"

namespace warpsmith {

const char* const edit_form = R"(<<<<<<< SEARCH
lines that stand exactly once in the template
=======
the lines that take their place
>>>>>>> REPLACE
)";

namespace {

constexpr std::size_t max_edits = 100;

struct Edit {
  std::string search;
  std::string replacement;
};

std::vector<Edit> edits_in(const std::string& reply) {
  enum class Part : std::uint8_t { outside, search, replacement };
  std::vector<Edit> edits;
  Part part = Part::outside;
  const auto pass = [&](Part from, Part to) {
    if (part != from)
      fail({}, fmt::format("the marker lines of edit {} are out of order. Each edit has this form:\n{}",
                           std::max<std::size_t>(1, edits.size()), edit_form));
    part = to;
  };
  std::istringstream lines(reply);
  for (std::string line; std::getline(lines, line);) {
    const std::string_view marker = trimmed(line);
    if (marker.starts_with("<<<<<") && marker.ends_with("SEARCH")) {
      pass(Part::outside, Part::search);
      edits.emplace_back();
    } else if (marker.starts_with(">>>>>") && marker.ends_with("REPLACE")) {
      pass(Part::replacement, Part::outside);
    } else if (part == Part::outside) {
      continue;
    } else if (marker.size() >= 5 && marker.find_first_not_of('=') == std::string_view::npos) {
      pass(Part::search, Part::replacement);
    } else {
      (part == Part::search ? edits.back().search : edits.back().replacement) += line + '\n';
    }
  }
  if (part != Part::outside) fail({}, "the reply ends inside an edit, so it is truncated");
  if (edits.size() > max_edits) fail({}, fmt::format("a reply may have at most {} edits", max_edits));
  return edits;
}

// The first two. Unlike `find`, memmem takes linear time on any text.
std::vector<std::size_t> places_of(std::string_view part, std::string_view text) {
  std::vector<std::size_t> places;
  for (std::size_t from = 0; places.size() < 2 && from < text.size(); from = places.back() + 1) {
    const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
    if (found == nullptr) break;
    places.push_back(static_cast<std::size_t>(static_cast<const char*>(found) - text.data()));
  }
  return places;
}

// Each line without its indent, and between line ends.
std::string flush_left(const std::string& text) {
  std::string flush = "\n";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) flush += std::string(trimmed(line)) + '\n';
  return flush;
}

std::size_t after_lines(const std::string& text, std::size_t at, std::ptrdiff_t count) {
  for (; count > 0 && at < text.size(); --count) at = std::min(text.find('\n', at), text.size() - 1) + 1;
  return at;
}

std::string why_unmatched(const std::string& search, const std::string& text) {
  constexpr std::size_t longest = 200;
  constexpr int most_lines = 200;
  std::istringstream lines(search);
  std::string line;
  for (int i = 0; i < most_lines && std::getline(lines, line); ++i) {
    if (!trimmed(line).empty() && places_of(trimmed(line), text).empty())
      return fmt::format("the template has no line '{}'", cut_short(trimmed(line), longest));
  }
  return "the lines of its SEARCH part do not follow each other in the template";
}

// Models often get an indent wrong, or quote only part of a line. Returns why it cannot be made, if so.
std::string make_edit(const Edit& edit, std::string& text) {
  if (trimmed(edit.search).empty()) return "its SEARCH part is empty; to insert, quote a line and repeat it";
  const std::string flush = flush_left(text);
  const auto as_lines = places_of(flush_left(edit.search), flush);
  if (as_lines.size() == 1) {
    const std::size_t start =
        after_lines(text, 0, std::ranges::count(std::string_view(flush).substr(0, as_lines.front()), '\n'));
    text.replace(start, after_lines(text, start, std::ranges::count(edit.search, '\n')) - start,
                 edit.replacement);
    return "";
  }
  const auto unended = [](std::string_view lines) { return lines.substr(0, lines.size() - 1); };
  const auto as_written = places_of(unended(edit.search), text);
  if (as_written.size() == 1) {
    text.replace(as_written.front(), edit.search.size() - 1, unended(edit.replacement));
    return "";
  }
  return as_lines.empty() && as_written.empty()
             ? why_unmatched(edit.search, text)
             : "its SEARCH part stands more than once in the template; quote more lines around it";
}

}  // namespace

std::optional<std::string> with_edits(std::string text, const std::string& reply) {
  const auto edits = edits_in(reply);
  if (edits.empty()) return std::nullopt;
  for (std::size_t i = 0; i < edits.size(); ++i) {
    if (const std::string cause = make_edit(edits[i], text); !cause.empty())
      fail({}, fmt::format("edit {} of {} cannot be made: {}", i + 1, edits.size(), cause));
  }
  return text;
}

}  // namespace warpsmith
