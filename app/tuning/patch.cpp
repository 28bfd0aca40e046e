#include "app/tuning/patch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/text.hpp"
#include "dsl/cuda/outline.hpp"
#include "dsl/render.hpp"

namespace warpsmith {
namespace {

using Lines = std::vector<std::string>;
/// For lines of one file, by their positions: what takes their place.
using Changes = std::map<std::size_t, Lines>;

Lines split_at(const std::string& text, char separator) {
  Lines lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line, separator);) lines.push_back(std::move(line));
  return lines;
}

Lines lines_of(const fs::path& file) { return split_at(read_bytes(file).value_or(""), '\n'); }

// The source names a file without its folder, so the line's own text decides between two of one name.
std::map<fs::path, Changes> changes_in(const std::vector<fs::path>& files, const std::string& before,
                                       const std::string& after) {
  const cuda_text::Outline outline(before);
  const Lines old_lines = split_at(before, '\n');
  const Lines new_lines = split_at(after, '\n');
  std::map<fs::path, Changes> changes;
  std::size_t offset = 0;
  for (std::size_t i = 0; i < old_lines.size(); offset += old_lines[i++].size() + 1) {
    if (old_lines[i] == new_lines.at(i)) continue;
    const std::string place = outline.place(outline.source.substr(offset));
    const auto line =
        static_cast<std::size_t>(parse_integer(place.substr(place.rfind(':') + 1)).value_or(1) - 1);
    for (const auto& file : files) {
      const Lines own = lines_of(file);
      if (!place.starts_with(file.filename().string() + ":") || line >= own.size() ||
          trimmed(normalise_text(own[line])) != trimmed(old_lines[i]))
        continue;
      Lines& made = changes[file][line] = split_at(new_lines[i] + '\r', '\r');
      if (own[line].starts_with("\xef\xbb\xbf")) made.front().insert(0, own[line].substr(0, 3));
      for (auto& each : made) each += own[line].ends_with('\r') ? "\r" : "";
    }
  }
  return changes;
}

std::string hunks(const fs::path& file, const Changes& changes) {
  constexpr std::size_t context = 3;
  const Lines lines = lines_of(file);
  const bool ends_well = read_bytes(file).value_or("").ends_with('\n');
  std::string text;
  std::size_t grown = 0;
  for (auto change = changes.begin(); change != changes.end();) {
    const std::size_t first = change->first - std::min(change->first, context);
    std::size_t end = change->first;
    for (; change != changes.end() && change->first <= end + context; ++change)
      end = std::min(change->first + context + 1, lines.size());
    std::string body;
    std::size_t added = 0;
    for (std::size_t i = first; i < end; ++i) {
      const char* warning = i + 1 == lines.size() && !ends_well ? "\\ No newline at end of file\n" : "";
      body += fmt::format("{}{}\n{}", changes.contains(i) ? '-' : ' ', lines[i], warning);
      if (!changes.contains(i)) continue;
      body += fmt::format("+{}\n{}", join(changes.at(i), "\n+"), warning);
      added += changes.at(i).size() - 1;
    }
    text += fmt::format("@@ -{},{} +{},{} @@\n{}", first + 1, end - first, first + 1 + grown,
                        end - first + added, body);
    grown += added;
  }
  return text;
}

std::string launch_line(const Entry& entry, const Template& kernel, const Genes& genes,
                        const Target& target) {
  const Launch launch = render(entry.op, kernel, genes, entry.shape, target).plan.launches.front();
  const auto sizes = [&](const std::array<Expr, 3>& exprs) {
    return fmt::format("{} x {} x {}", exprs[0].at(entry.shape).value_or(0),
                       exprs[1].at(entry.shape).value_or(0), exprs[2].at(entry.shape).value_or(0));
  };
  return fmt::format("a grid of {}, blocks of {} and {} bytes of dynamic shared memory", sizes(launch.grid),
                     sizes(launch.block), launch.shared_bytes);
}

// A variant may need the architecture's suffix: sm_90a allows more than 48 KiB of static shared memory.
std::string options_for(const Target& target, Lines options) {
  options.insert(options.begin(), "-arch=" + target.compiler_name());
  return join(options, " ");
}

}  // namespace

std::string patch_for(const Entry& entry, const Genes& genes, const Target& target) {
  const Template& kernel = entry.templates.front();
  if (!kernel.plain || entry.plain.files.empty()) return "";
  const EditedSource edited = edit_plain(entry.op, kernel, genes, entry.shape, target);
  const auto changes = changes_in(entry.plain.files, kernel.plain->source.text(), edited.text);
  if (changes.empty()) return "";

  fs::path root = entry.plain.files.front().parent_path();
  while (std::ranges::any_of(
      changes, [&](const auto& each) { return *each.first.lexically_relative(root).begin() == ".."; }))
    root = root.parent_path();
  std::string text =
      fmt::format("The variant {} of {}.\nIt was measured with {}; see that the program launches it so.\n",
                  describe(genes), kernel.plain->kernel, launch_line(entry, kernel, genes, target));
  text += fmt::format("Compile it with: {}\n", options_for(target, edited.options));
  text += fmt::format("Apply it with 'patch -p1 --binary' in: {}\n\n", root.string());
  for (const auto& [file, own] : changes)
    text += fmt::format("--- a/{0}\t\n+++ b/{0}\t\n{1}", file.lexically_relative(root).string(),
                        hunks(file, own));
  return text;
}

std::string source_for(const Entry& entry, const Template& rewrite, const Genes& genes,
                       const Target& target) {
  if (!rewrite.plain) throw InternalError("only a plain kernel has a source of its own");
  const PlainCall& call = *rewrite.plain;
  EditedSource edited = edit_plain(entry.op, rewrite, genes, entry.shape, target);
  std::ranges::replace(edited.text, '\r', '\n');
  Bindings values = bindings_of(entry.shape);
  values.merge(bindings_of(target.constants()));
  std::string macros;
  std::vector<std::string> options = call.options;
  for (const auto& [name, value] : genes) {
    if (const auto number = parse_integer(value)) values[name] = *number;
    if (std::erase(edited.options, fmt::format("-D{}={}", name, value)) > 0)
      macros += fmt::format("#define {} {}\n", name, value);
  }
  options.insert(options.end(), edited.options.begin(), edited.options.end());
  values = rewrite.with_lets(std::move(values));
  for (const auto& [name, value] : call.defines)
    macros += fmt::format("#define {} {}\n", name, value.substitute(values).text());

  const auto sizes = [&](const std::vector<Expr>& exprs) {
    Bindings fixed = values;
    for (const auto& dim : entry.op.dims) fixed.erase(dim.name);
    fixed = rewrite.with_lets(std::move(fixed));
    Lines parts;
    for (const auto& expr : exprs) parts.push_back(expr.substitute(fixed).text());
    return join(parts, ", ");
  };
  const LaunchDeclaration& launch = rewrite.launches.front();
  Lines notes{"A language model wrote this kernel. Read it before you compile it.",
              fmt::format("Launch {}{} with the grid ({}) and the block ({}).", call.kernel,
                          call.cooperative ? " cooperatively" : "", sizes(launch.grid), sizes(launch.block)),
              fmt::format("For {}{}, that is {}.", target.name(),
                          entry.shape.empty() ? "" : " at " + describe(entry.shape),
                          launch_line(entry, rewrite, genes, target)),
              fmt::format("Compile it with {}.", options_for(target, options))};
  std::string text;
  for (const auto& note : notes) text += fmt::format("// {}\n", note);
  return fmt::format("{}{}\n{}\n", text, macros, trimmed(edited.text));
}

void save_winners(const Job& job, const Corpus& corpus, const fs::path& folder, TuneResult& tuned) {
  for (std::size_t i = 0; i < std::min(tuned.results.size(), job.entries.size()) && !tuned.interrupted; ++i) {
    EntryResult& result = tuned.results[i];
    const Entry& entry = job.entries[i];
    if (!result.best || !entry.templates.front().plain) continue;
    const Record& winner = result.winner()->record;
    const std::string stem = job.entries.size() == 1 ? job.name : fmt::format("{}.{}", job.name, i + 1);
    const Target& target = result.setting.target;
    if (entry.templates.front().hash() != winner.template_hash) {
      result.saved_as = folder / (stem + ".rewritten.cu");
      write_output(result.saved_as,
                   source_for(entry, corpus.stored_template(winner.template_hash).parse(entry.op),
                              winner.genes, target));
      result.notes.push_back("the winner is a model's rewrite, and is saved as " + result.saved_as);
    } else if (const std::string patch = patch_for(entry, winner.genes, target); !patch.empty()) {
      result.saved_as = folder / (stem + ".patch");
      write_output(result.saved_as, patch);
      result.notes.push_back("the winner's changes to the source are saved as a patch: " + result.saved_as);
    }
  }
}

}  // namespace warpsmith
