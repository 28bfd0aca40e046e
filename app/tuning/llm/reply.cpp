#include "app/tuning/llm/reply.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "app/tuning/llm/edits.hpp"
#include "app/tuning/llm/plain_rewrites.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "dsl/parse.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

std::vector<std::string> fenced_blocks(const std::string& reply) {
  std::vector<std::string> blocks;
  bool inside = false;
  std::istringstream lines(reply);
  for (std::string line; std::getline(lines, line);) {
    if (trimmed(line).starts_with("```") || trimmed(line).starts_with("~~~")) {
      inside = !inside;
      if (inside) blocks.emplace_back();
    } else if (inside) {
      blocks.back() += line + '\n';
    }
  }
  if (inside) fail({}, "the reply ends inside a fenced block, so it is truncated");
  return blocks;
}

// Some servers leave a model's reasoning in its text, with or without the opening tag.
std::string answer_in(const std::string& reply) {
  constexpr std::string_view closing = "</think>";
  if (const auto end = reply.rfind(closing); end != std::string::npos)
    return reply.substr(end + closing.size());
  if (trimmed(reply).starts_with("<think>"))
    fail({}, "the reply ends inside its reasoning, so it has no answer");
  return reply;
}

bool opens_with(const std::string& block, const char* keyword) {
  try {
    const Source source = make_source("reply", block);
    Reader reader({source, 0, source->text.size()});
    return reader.accept_keyword(keyword) && reader.at_name();
  } catch (const InputError&) {
    return false;
  }
}

// A directive's name cannot come from a macro, but line splices and comments can hide it. Every '#' counts,
// in comments and strings too, so that no reading of those can differ from the compiler's.
bool has_includes(const std::string& written) {
  std::string text;
  for (std::size_t i = 0; i < written.size(); ++i) {
    const auto end = written[i] == '\\' ? written.find_first_not_of(" \t\v\f", i + 1) : std::string::npos;
    if (end != std::string::npos && written[end] == '\n') {
      i = end;
    } else {
      text += written[i];
    }
  }
  bool found = text.find("__has_") != std::string::npos || text.find("?\?/") != std::string::npos ||
               text.find("?\?=") != std::string::npos;
  const std::size_t last_closing = text.rfind("*/");
  for (std::size_t at = 0, comments = 0; at < text.size() && !found; ++at) {
    if (text[at] != '#' && text.compare(at, 2, "%:") != 0) continue;
    auto next = text.find_first_not_of(" \t\v\f", at + (text[at] == '#' ? 1 : 2));
    while (next != std::string::npos && last_closing != std::string::npos && next + 2 <= last_closing &&
           text.compare(next, 2, "/*") == 0 && !found) {
      next = text.find_first_not_of(" \t\v\f", text.find("*/", next + 2) + 2);
      found = ++comments > 100;
    }
    for (const std::string_view name : {"include", "import", "embed"})
      found = found || (next != std::string::npos && text.compare(next, name.size(), name) == 0);
  }
  return found;
}

void refuse_includes(const std::string& text, bool plain) {
  if (plain && has_includes(without_toolkit_includes(text)))
    fail({}, "a rewrite can include only the toolkit's headers, each on a line such as: #include <mma.h>");
  if (!plain && has_includes(text))
    fail({},
         "a rewrite cannot use #include; it may name the library's helpers, as in: include \"vectors.cuh\";");
}

std::string stamp_of(const std::string& origin) { return fmt::format(" origin \"{}\";", origin); }

std::string text_in(const std::string& reply, const Template& parent) {
  const std::string answer = normalise_text(answer_in(reply));
  std::optional<std::string> text;
  for (auto& block : fenced_blocks(answer)) {
    if (opens_with(block, "op"))
      fail({}, "the reply declares an operator; the operator is fixed, and only the template may change");
    if (opens_with(block, "kernel")) text = std::move(block);
  }
  if (!text) text = with_edits(unstamped(parent), answer);
  if (!text)
    fail({}, "the reply has no edit, and no fenced block that starts with 'kernel NAME : OPERATOR {'");
  if (text->size() > max_source_bytes) fail({}, "the template would be larger than the limit of 1 MiB");
  return *text;
}

}  // namespace

std::string idea_in(const std::string& reply) {
  constexpr std::size_t longest = 200;
  const std::string answer = normalise_text(answer_in(reply));
  const std::string_view text = trimmed(answer);
  if (text.starts_with("```") || text.starts_with("~~~") || text.starts_with("<<<<<")) return "";
  return printable(std::string(trimmed(cut_short(text.substr(0, text.find('\n')), longest))));
}

std::string unstamped(const Template& kernel) {
  std::string text = kernel.source().text;
  if (kernel.plain && !kernel.origin) {
    const std::string source = kernel.plain->source.text();
    return text.replace(text.rfind(source), source.size(), shown_source(source));
  }
  if (!kernel.origin) return text;
  const std::string stamp = stamp_of(kernel.origin->text);
  if (const auto at = text.find(stamp); at != std::string::npos) text.erase(at, stamp.size());
  return text;
}

Template renamed(const Template& kernel, const std::string& name, const Operator& op) {
  std::string text = kernel.source().text;
  text.replace(kernel.where.offset, kernel.where.length, name);
  Template twin = parse_template(make_source(name + ".kern", text));
  for (std::size_t i = 0; i < twin.includes.size(); ++i) twin.includes[i].source = kernel.includes[i].source;
  bind_template(twin, op);
  return twin;
}

Template template_in(const std::string& reply, const Template& parent, const Operator& op,
                     const std::string& name, const std::string& origin, const Library& library) {
  std::string text = text_in(reply, parent);
  refuse_includes(text, parent.plain.has_value());

  // The stamp stays on the line of the brace, so that errors have the reply's own line numbers.
  const Template written = parse_template(make_source("rewrite.kern", text));
  if (parent.plain) check_same_call(written, parent);
  if (written.plain && !parent.plain) fail(written.where, "a rewrite has a 'cuda' body, not 'plain'");
  const Location& heading = written.operators.back().where;
  Reader rest({heading.file, heading.offset + heading.length,
               heading.file->text.size() - heading.offset - heading.length});
  std::string stamp = origin;
  std::ranges::replace_if(
      stamp, [](char letter) { return letter < ' ' || letter == '"' || letter == '\\'; }, '_');
  text = heading.file->text;
  if (written.origin) {
    text.replace(written.origin->where.offset, written.origin->where.length, '"' + stamp + '"');
  } else {
    text.insert(rest.here().offset + 1, stamp_of(stamp));
  }
  text.replace(written.where.offset, written.where.length, name);

  Template kernel = parse_template(make_source(name + ".kern", text));
  for (auto& include : kernel.includes) include.source = library.helper(include.name);
  bind_template(kernel, op);
  return kernel;
}

}  // namespace warpsmith
