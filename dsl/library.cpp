#include "dsl/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "dsl/derived_template.hpp"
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
bool serves(const Source& source, const Operator& op) {
  try {
    Reader reader({source, 0, source->text.size()});
    reader.expect_keyword("kernel");
    reader.name();
    reader.expect(':');
    std::vector<Word> operators;
    const bool for_family = read_operators(reader, operators);
    return served_generation(operators, for_family, op).has_value();
  } catch (const InputError&) {
    return mentions(source->text, op.name);
  }
}

// Its own first.
std::vector<fs::path> homes_of(const Operator& op) {
  std::vector homes{folder_of(op.source())};
  for (const auto& each : std::views::reverse(op.lineage)) {
    const fs::path home = folder_of(*each.where.file);
    if (std::ranges::count(homes, home) == 0) homes.push_back(home);
  }
  return homes;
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

Source Library::operator_file(const Word& name, const fs::path& folder, const fs::path& other_than) const {
  auto homes = entries_of(root_);
  homes.insert(homes.begin(), folder);
  for (const auto& home : homes) {
    std::error_code ignored;
    const auto path = entry_named(home, name.text + ".op");
    if (path && !fs::equivalent(*path, other_than, ignored)) return read_source(*path, name.where);
  }
  fail(name.where, fmt::format("no {}.op beside this file or in the library{}", name.text,
                               suggestion(name.text, operator_names())));
}

Operator Library::find_operator(const Word& name, const fs::path& folder, const Choices& choices) const {
  const auto family_file = [this](const Word& family) {
    return operator_file(family, folder_of(*family.where.file), family.where.file->path);
  };
  return read_operator(is_path(name.text) ? read_source(resolve_path(folder, name.text), name.where)
                                          : operator_file(name, folder),
                       family_file, choices);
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
  for (const auto& home : homes_of(op)) {
    const auto nearer = names_of(templates);
    for (const auto& path : entries_of(home)) {
      if (lowercase(path.extension().string()) != ".kern") continue;
      const Source source = read_source(path);
      if (!serves(source, op)) continue;
      Template kernel = parse_template(source);
      if (std::ranges::count(nearer, kernel.name) == 0) templates.push_back(complete(std::move(kernel), op));
    }
  }
  if (const Source derived = templates.empty() ? derived_template(op) : nullptr)
    templates.push_back(complete(parse_template(derived), op));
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
