#include "app/tuning/llm/outline.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include "base/text.hpp"

namespace warpsmith {
namespace {

std::string_view code_of(std::string_view line) { return trimmed(line.substr(0, line.find("//"))); }

std::size_t indent_of(std::string_view line) { return std::min(line.find_first_not_of(' '), line.size()); }

// Up to the body, or to a constructor's initialisers.
std::string_view signature_in(std::string_view function) {
  int depth = 0;
  for (std::size_t at = 0; at < function.size(); ++at) {
    depth += static_cast<int>(function[at] == '(') - static_cast<int>(function[at] == ')');
    if (depth == 0 && (function[at] == '{' || function.substr(at, 3) == " : "))
      return trimmed(function.substr(0, at));
  }
  return function;
}

class Outliner {
 public:
  explicit Outliner(const std::string& header) {
    std::istringstream stream(header);
    for (std::string line; std::getline(stream, line);) lines_.push_back(std::move(line));
  }

  std::string write() {
    while (at_ < lines_.size()) step();
    return std::string(trimmed(text_)) + "\n";
  }

 private:
  void step() {
    const std::string& line = lines_[at_];
    const std::string_view code = code_of(line);
    if (code == "#ifdef WS_EMULATED") {
      skip_until([](std::string_view next) { return next == "#else" || next == "#endif"; });
    } else if (code.starts_with('#')) {
      directive();
    } else if (code == "namespace ws::ptx {") {
      skip_until([](std::string_view next) { return next.starts_with("}  // namespace"); });
      drop_last_comment();
      ++at_;
    } else if (code == "private:") {
      const std::string closing = std::string(indent_of(line) - 1, ' ') + "};";
      skip_until([&](std::string_view next) { return next == closing; });
      if (text_.ends_with("\n\n")) text_.pop_back();
    } else if (mentions(code, "WS_INLINE")) {
      function();
    } else {
      const bool noise = code.starts_with("WS_") || trimmed(line).starts_with("// clang-format");
      if (!noise && !(line.empty() && text_.ends_with("\n\n"))) text_ += line + '\n';
      ++at_;
    }
  }

  template <class Found>
  void skip_until(Found found) {
    while (at_ < lines_.size() && !found(lines_[at_])) ++at_;
  }

  void drop_last_comment() {
    if (const auto paragraph = text_.rfind("\n\n"); paragraph != std::string::npos)
      text_.resize(paragraph + 2);
  }

  // A macro may declare functions, whose signatures are kept.
  void directive() {
    for (bool continued = true; continued && at_ < lines_.size(); ++at_) {
      std::string_view line = lines_[at_];
      continued = line.ends_with('\\');
      line = trimmed(line.substr(0, line.size() - (continued ? 1 : 0)));
      if (line.starts_with("template <")) text_ += std::string(line) + '\n';
      if (line.starts_with("WS_INLINE")) text_ += std::string(signature_in(line)) + ";\n\n";
    }
  }

  void function() {
    text_ += std::string(indent_of(lines_[at_]), ' ');
    std::string whole;
    std::ptrdiff_t depth = 0;
    for (bool ended = false; !ended && at_ < lines_.size(); ++at_) {
      const std::string_view code = code_of(lines_[at_]);
      whole += std::string(code) + ' ';
      depth += std::ranges::count(code, '{') - std::ranges::count(code, '}');
      ended = depth == 0 && (code.ends_with('}') || code.ends_with(';'));
    }
    const std::string_view signature = signature_in(trimmed(whole));
    text_ += std::string(signature) + (signature.ends_with(';') ? "\n" : ";\n");
  }

  std::vector<std::string> lines_;
  std::size_t at_ = 0;
  std::string text_;
};

}  // namespace

std::string outline_of(const std::string& header) { return Outliner(header).write(); }

}  // namespace warpsmith
