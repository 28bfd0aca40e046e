#include "dsl/library.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "dsl/parse.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {
namespace {

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    // Editors and macOS leave hidden twins of the files that they touch.
    if (!entry.path().filename().string().starts_with('.'))
      entries.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(entries);
  return entries;
}

std::optional<fs::path> entry_named(const fs::path& folder, const std::string& name) {
  const auto entries = entries_of(folder);
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& entry : entries) names.push_back(entry.filename());
  const auto index = find_name(names, name);
  return index ? std::optional(entries[*index]) : std::nullopt;
}

bool is_path(const std::string& name) { return name.find_first_of("/\\.") != std::string::npos; }

fs::path folder_of(const SourceFile& file) { return fs::path(file.path).parent_path(); }

// Reads only the heading, so that a broken template of another operator is nobody's problem.
bool computes(const Source& source, const std::string& operator_name) {
  try {
    Reader reader({source, 0, source->text.size()});
    reader.expect_keyword("kernel");
    reader.name();
    reader.expect(':');
    bool found = false;
    reader.list([&] { found = reader.name().text == operator_name || found; });
    return found;
  } catch (const InputError&) {
    return mentions(source->text, operator_name);
  }
}

}  // namespace

std::vector<std::string> Library::operator_names() const {
  std::vector<std::string> names;
  for (const auto& folder : entries_of(root_)) {
    for (const auto& file : entries_of(folder)) {
      if (file.extension() == ".op") names.push_back(file.stem());
    }
  }
  return names;
}

Operator Library::find_operator(const Word& name, const fs::path& folder) const {
  if (is_path(name.text)) return read_operator(read_source(resolve_path(folder, name.text), name.where));
  auto path = entry_named(folder, name.text + ".op");
  for (const auto& home : entries_of(root_)) {
    if (!path) path = entry_named(home, name.text + ".op");
  }
  if (!path) {
    fail(name.where, fmt::format("no {}.op beside this file or in the library{}", name.text,
                                 suggestion(name.text, operator_names())));
  }
  return read_operator(read_source(*path, name.where));
}

Template Library::find_template(const Word& name, const fs::path& folder, const Operator& op) const {
  std::optional<fs::path> path;
  if (is_path(name.text)) path = resolve_path(folder, name.text);
  for (const auto& home : {folder_of(op.source()), folder, root_ / op.name}) {
    if (!path) path = entry_named(home, name.text + ".kern");
  }
  if (path) return complete(parse_template(read_source(*path, name.where)), op);
  auto all = templates_of(op);
  if (const auto index = find_name(names_of(all), name.text)) return std::move(all[*index]);
  fail(name.where, fmt::format("operator {} has no template '{}'{}", op.name, name.text,
                               suggestion(name.text, names_of(all))));
}

std::vector<Template> Library::templates_of(const Operator& op) const {
  std::vector<Template> templates;
  for (const auto& path : entries_of(folder_of(op.source()))) {
    if (lowercase(path.extension().string()) != ".kern") continue;
    const Source source = read_source(path);
    if (computes(source, op.name)) templates.push_back(complete(parse_template(source), op));
  }
  return templates;
}

std::pair<Operator, Template> Library::open_template(const fs::path& path) const {
  Template kernel = parse_template(read_source(path));
  Operator op = find_operator(kernel.operators.front(), path.parent_path());
  kernel = complete(std::move(kernel), op);
  return {std::move(op), std::move(kernel)};
}

std::vector<std::string> Library::helper_names() const {
  std::vector<std::string> names;
  for (const auto& path : entries_of(root_ / "include")) names.push_back(path.filename());
  return names;
}

Source Library::helper(const Word& name) const {
  const auto names = helper_names();
  if (std::ranges::find(names, name.text) == names.end())
    fail(name.where, fmt::format("only the library's own helpers may be included: {}", join(names, ", ")));
  return read_source(root_ / "include" / name.text, name.where);
}

Template Library::complete(Template kernel, const Operator& op) const {
  for (auto& include : kernel.includes) {
    fs::path path = resolve_path(folder_of(kernel.source()), include.name.text);
    const fs::path shipped = root_ / "include" / include.name.text;
    std::error_code ignored;
    if (!fs::exists(path, ignored) && fs::exists(shipped, ignored)) path = shipped;
    include.source = read_source(path, include.name.where);
  }
  const auto own = [&](const fs::path& path) {
    std::error_code ignored;
    return fs::equivalent(path.parent_path().parent_path(), root_, ignored);
  };
  kernel.shipped =
      own(kernel.source().path) &&
      std::ranges::all_of(kernel.includes, [&](const Include& include) { return own(include.source->path); });
  bind_template(kernel, op);
  return kernel;
}

}  // namespace warpsmith
