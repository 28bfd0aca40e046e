#include "app/jobs/plain/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "dsl/cuda/names.hpp"

namespace warpsmith {
namespace {

using namespace cuda_text;

Source whole_source(const fs::path& file, const BuildFlags& flags) {
  PlainKernel kernel;
  kernel.include_folders.assign(flags.include_folders.begin(), flags.include_folders.end());
  for (const auto& macro : flags.macros) kernel.options.push_back({"-D" + macro, {}});
  return make_source(file, unit_of(kernel, {file, {}}).source.text);
}

bool can_name_an_array(const std::string& name) {
  try {
    Scope().declare(name, {});
    return is_identifier(name);
  } catch (const InputError&) {
    return false;
  }
}

std::string commented(const std::string& line, const std::string& comment) {
  std::string text = printable(comment);
  std::ranges::replace(text, '\n', ' ');
  return comment.empty() ? line : fmt::format("{}  # {}", line, text);
}

std::string yaml_expression(const Expr& expr) {
  const std::string text = expr.text();
  return yaml_text(text.starts_with('(') && Outline(text).closing(0) + 1 == tokens_of(text).size()
                       ? text.substr(1, text.size() - 2)
                       : text);
}

std::string path_from(const fs::path& folder, const fs::path& path) {
  return yaml_text(fs::proximate(fs::absolute(path), fs::absolute(folder / ".")));
}

}  // namespace

SourceView::SourceView(fs::path file, const BuildFlags& flags)
    : file_(std::move(file)), source_(whole_source(file_, flags)), outline_(source_->text) {}

std::vector<std::string> SourceView::kernels() const {
  std::vector<std::string> names;
  std::vector<std::string> scopes{""};
  for (const auto& item : outline_.items) {
    const Tokens heading = outline_.heading(item);
    if (outline_.at(item.stop) == "}" && scopes.size() > 1) scopes.pop_back();
    if (outline_.at(item.stop) == "{" && item.end == item.stop + 1) {
      const bool named = heading.size() > 1 && heading.front() == "namespace";
      scopes.push_back(named ? fmt::format("{}{}::", scopes.back(), spanned(heading.subspan(1)))
                             : scopes.back());
    }
    const std::string name = scopes.back() + std::string(outline_.name(item));
    if (outline_.is_kernel(item) && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

std::vector<KernelParameter> SourceView::parameters(CompilerPool& compilers,
                                                    const std::string& kernel) const {
  return parameters_of(compilers, {.kernel = kernel, .source = {source_, 0, source_->text.size()}}, {});
}

std::vector<std::string> SourceView::parameter_names(const std::string& kernel, std::size_t count) const {
  const Item* own = outline_.kernel(short_name(kernel));
  const auto written = own != nullptr ? outline_.parameters(*own) : std::vector<Tokens>();
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    const Tokens tokens = written.size() == count ? written[i] : Tokens();
    const auto end = std::ranges::find_if(tokens, [](Token token) { return token == "=" || token == "["; });
    const std::string name(end - tokens.begin() > 1 ? *std::prev(end) : "");
    names.push_back(can_name_an_array(name) && std::ranges::count(names, name) == 0
                        ? name
                        : fmt::format("argument{}", i + 1));
  }
  return names;
}

std::vector<SourceView::ConstantDeclaration> SourceView::constants(const std::string& kernel) const {
  const auto functions = outline_.reached_from(short_name(kernel));
  std::vector<ConstantDeclaration> found;
  for (const auto& item : outline_.items) {
    const Tokens heading = outline_.heading(item);
    const auto end = std::ranges::find(heading, "[");
    if (!has(heading, "__constant__") || has(heading, "=") || end - heading.begin() < 3) continue;
    const Token name = *(end - 1);
    const auto elements = elements_called(*(end - 2));
    if (!elements || (!kernel.empty() && std::ranges::none_of(functions, [&](const Item& function) {
          return has(outline_.body(function), name);
        })))
      continue;
    ConstantDeclaration& made = found.emplace_back(ConstantDeclaration{std::string(name), *elements});
    for (std::size_t i = outline_.position(*(end - 1)) + 1; outline_.at(i) == "[";
         i = outline_.closing(i) + 1)
      made.extents.push_back(
          closed(outline_, HostValues(outline_, i).value(outline_.between(i + 1, outline_.closing(i))), {})
              .value_or(1));
    if (elements->width > 1 || made.extents.empty()) made.extents.emplace_back(elements->width);
  }
  return found;
}

std::string yaml_text(const std::string& text) {
  const bool plain = std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_./").find(static_cast<char>(letter)) != std::string::npos;
  });
  return plain && lowercase(text) != "null" ? text : dumped(Json(text), -1);
}

std::string yaml_list(const std::vector<Expr>& exprs) {
  std::vector<std::string> texts;
  texts.reserve(exprs.size());
  for (const auto& expr : exprs) texts.push_back(yaml_expression(expr));
  return fmt::format("[{}]", join(texts, ", "));
}

std::vector<std::string> Draft::lines(const fs::path& folder) const {
  std::vector<std::string> text{
      "kernel:", "  file: " + path_from(folder, file),
      commented("  name: " + yaml_text(launch.kernel),
                guessed_template_arguments ? "the template's arguments are a guess" : "")};
  const auto add_list = [&](const char* key, const auto& items, const auto& written,
                            const std::string& comment = "") {
    std::vector<std::string> parts;
    std::ranges::transform(items, std::back_inserter(parts), written);
    if (!parts.empty()) text.push_back(commented(fmt::format(fmt::runtime(key), join(parts, ", ")), comment));
  };
  add_list("  include: [{}]", flags.include_folders,
           [&](const std::string& each) { return path_from(folder, each); });
  add_list("  options: [{}]", flags.macros, [](const std::string& macro) { return yaml_text("-D" + macro); });
  add_list(
      "  dims: {{{}}}", dims, [](const auto& dim) { return fmt::format("{}: {}", dim.first, dim.second); },
      "set these to your sizes");
  text.emplace_back("  arguments:");
  for (const auto& argument : arguments)
    text.push_back(commented(fmt::format("    - {{{}}}", argument.keys), argument.comment));
  const char* origin = launch.recovered ? "as the source launches it" : "";
  text.push_back(commented("  grid: " + yaml_list(launch.grid),
                           launch.recovered || dims.empty() ? origin : "a guess: set this and the block"));
  text.push_back("  block: " + yaml_list(launch.block));
  if (launch.shared.evaluate() != 0) text.push_back("  shared: " + yaml_expression(launch.shared));
  if (cooperative) text.emplace_back("  cooperative: true");
  text.emplace_back("  may_round_differently: true  # as a sum does in another order");
  std::vector<DraftGene> guessed;
  std::ranges::copy_if(launch.genes, std::back_inserter(guessed), &DraftGene::guessed);
  add_list("  guessed: [{}]", guessed, &DraftGene::name, "values that break the kernel are thrown out");
  text.push_back(commented("space:", "each gene is optional; its first value is the source's own"));
  for (const auto& gene : launch.genes)
    text.push_back(
        commented(fmt::format("  {}: [{}]", gene.name, fmt::join(gene.values, ", ")), gene.meaning));
  return text;
}

}  // namespace warpsmith
