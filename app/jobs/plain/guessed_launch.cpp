#include "app/jobs/plain/guessed_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "dsl/cuda/found_genes.hpp"
#include "dsl/cuda/names.hpp"
#include "dsl/plain.hpp"

namespace warpsmith {
namespace {

using namespace cuda_text;

std::vector<Tokens> template_parameters(const Outline& outline, const std::string& kernel) {
  const Item* own = outline.kernel(short_name(kernel));
  if (own == nullptr || outline.at(own->first) != "template" || outline.at(own->first + 1) != "<") return {};
  return split(outline.between(own->first + 2, outline.closing(own->first + 1)), true);
}

Token name_of_parameter(Tokens parameter) {
  const auto end = std::ranges::find(parameter, "=");
  return end == parameter.begin() ? "" : *std::prev(end);
}

bool is_type_parameter(const Outline& outline, Token word) {
  for (std::size_t i = 0; i < outline.code.size(); ++i) {
    const Token next = outline.at(i + 2);
    if ((outline.at(i) == "typename" || outline.at(i) == "class") && outline.at(i + 1) == word &&
        (next == "," || next == ">" || next == "="))
      return true;
  }
  return false;
}

// The launch may be in a template too, whose parameters mean nothing outside it.
std::string type_at_file_scope(const Outline& outline, Tokens type) {
  std::string text(spanned(type));
  for (const Token word : type | std::views::reverse) {
    if (!is_type_parameter(outline, word)) continue;
    const auto values = values_of(outline, word);
    text.replace(static_cast<std::size_t>(word.data() - type.front().data()), word.size(),
                 values.empty() ? "float" : spanned(values.front()));
  }
  return text;
}

std::vector<std::int64_t> values_around(std::int64_t own, std::int64_t least) {
  std::vector values{own};
  for (const std::int64_t value : {own / 2, 2 * own, own / 4, 4 * own}) {
    if (value >= least && value <= max_block_threads && std::ranges::count(values, value) == 0)
      values.push_back(value);
  }
  return values;
}

bool sounds_like_a_tile(Token word) {
  const std::string name = lowercase(word);
  return std::ranges::any_of(std::array{"tile", "block", "unroll", "thread", "steps"},
                             [&](const char* part) { return name.find(part) != std::string::npos; });
}

class Guesser {
 public:
  Guesser(const Outline& outline, const std::string& kernel, const std::map<std::size_t, Expr>& scalars,
          const std::optional<SeenLaunch>& seen)
      : outline_(outline),
        name_(short_name(kernel)),
        scalars_(scalars),
        seen_(seen),
        functions_(outline.reached_from(name_)),
        draft_{kernel} {
    for (const auto& [position, value] : scalars) {
      for (const auto& leaf : value.leaves()) dims_.push_back(leaf.name());
    }
  }

  DraftLaunch guess() && {
    for (const Tokens extent : shared_extents(outline_, name_)) add_constants(extent, "sizes a shared array");
    for (const auto& function : functions_) {
      for (const Token& word : outline_.body(function)) {
        if (sounds_like_a_tile(word)) add_constants({&word, 1}, "may size a tile");
      }
    }
    const auto site = launch_site(outline_, name_);
    const DraftLaunch before = draft_;
    draft_.recovered = site && recover(*site);
    if (!draft_.recovered) {
      draft_ = before;
      fall_back();
    }
    // A job has a limited number of genes, and those for the whole kernel come last.
    auto found = found_genes(outline_, name_);
    constexpr std::ptrdiff_t most = 24;
    if (std::ssize(found) > most) found.erase(found.begin() + most - 4, found.end() - 4);
    for (auto& [name, values, meaning] : found)
      draft_.genes.push_back({name, values, meaning, name.starts_with("pad_") || name == fast_math_gene});
    return std::move(draft_);
  }

 private:
  [[nodiscard]] bool kernel_uses(Token word) const {
    return std::ranges::any_of(functions_,
                               [&](const Item& function) { return has(outline_.body(function), word); });
  }

  void add_gene(std::string name, std::int64_t own, std::string meaning, std::int64_t least = 1) {
    constexpr std::size_t most = 32;
    if (std::ranges::count(draft_.genes, name, &DraftGene::name) == 0 &&
        std::ranges::count(dims_, name) == 0 && draft_.genes.size() < most)
      draft_.genes.push_back({std::move(name), values_around(own, least), std::move(meaning), true});
  }

  void add_constants(Tokens tokens, const std::string& meaning) {
    for (const Token word : tokens) {
      if (!is_identifier(word) || !visited_.insert(word).second) continue;
      const auto values = values_of(outline_, word);
      if (const auto value = literal_constant(outline_, word).value_or(0); value > 1) {
        add_gene(std::string(word), value,
                 fmt::format("{}, {}", meaning, outline_.place(values.front().front())));
      } else if (!values.empty()) {
        add_constants(values.front(), meaning);
      }
    }
  }

  [[nodiscard]] std::optional<Expr> settled(const std::optional<Expr>& expr) const {
    auto kept = names_of(draft_.genes);
    kept.insert(kept.end(), dims_.begin(), dims_.end());
    return closed(outline_, expr, kept);
  }

  [[nodiscard]] std::optional<std::int64_t> by_default(const Expr& expr) const {
    Shape defaults;
    for (const auto& gene : draft_.genes) defaults[gene.name] = gene.values.front();
    return expr.at(defaults);
  }

  // A template's whole-number arguments become genes. Each is returned under its value.
  std::map<std::int64_t, Expr> open_template_arguments(const LaunchSite& site, HostValues& host) {
    const std::string written = draft_.kernel;
    const Outline named(written);
    const auto opening = static_cast<std::size_t>(std::ranges::find(named.code, "<") - named.code.begin());
    const auto arguments = split(named.between(opening + 1, named.code.size() - 1), true);
    const auto parameters = template_parameters(outline_, name_);
    std::map<std::int64_t, Expr> by_value;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      std::string& text = texts.emplace_back(spanned(arguments[i]));
      const auto value = parse_integer(text.substr(0, text.find_first_of("ul")));
      if (value <= 1 || i >= parameters.size()) continue;
      const Tokens given = i < site.template_arguments.size() ? site.template_arguments[i] : Tokens();
      const bool constant = given.size() == 1 && literal_constant(outline_, given.front()) == value;
      text = constant ? given.front() : name_of_parameter(parameters[i]);
      add_gene(text, value.value_or(0), "an argument of the kernel's template");
      by_value.emplace(value.value_or(0), Expr::named({text, {}}));
      if (given.size() == 1 && !constant) host.known[std::string(given.front())] = Expr::named({text, {}});
    }
    if (!texts.empty())
      draft_.kernel = fmt::format("{}<{}>", spanned(named.between(0, opening)), join(texts, ", "));
    return by_value;
  }

  // Where the host alone chooses a block's size, a gene takes the place of its variable.
  std::optional<Expr> block_size(Tokens tokens, std::size_t axis, std::size_t axes,
                                 const std::map<std::int64_t, Expr>& arguments, HostValues& host) {
    auto size = host.value(tokens);
    for (const auto& leaf : size.value_or(0).leaves()) {
      if (const auto value = literal_constant(outline_, leaf.name()).value_or(0); value > 1)
        add_gene(leaf.name(), value,
                 "sizes the block, " + outline_.place(values_of(outline_, leaf.name()).front().front()));
    }
    size = settled(size);
    if (size && !size->leaves().empty()) return size;
    const std::int64_t usual = axes == 1 ? 256 : 16;
    const std::int64_t own = seen_ ? seen_->block.at(axis) : size.value_or(usual).evaluate().value_or(usual);
    const bool variable = tokens.size() == 1 && is_identifier(tokens.front());
    if (arguments.contains(own)) {
      size = arguments.at(own);
    } else if (own > 1 && kernel_uses("blockDim") &&
               !outline_.mentions(fmt::format("block_{}", "xyz"[axis]))) {
      size = Expr::named({fmt::format("block_{}", "xyz"[axis]), {}});
      add_gene(size->name(), own, "threads in a block", axes == 1 ? 32 : 1);
      if (!variable) literal_blocks_.emplace(own, *size);
    }
    if (variable) host.known[std::string(tokens.front())] = size.value_or(own);
    return size.value_or(own);
  }

  // In `<<<(n + 255) / 256, 256>>>` nothing but the value ties the grid to the block.
  [[nodiscard]] Expr following_the_block(const Expr& grid) const {
    const auto& parts = grid.operands();
    if ((grid.op() != Op::divide && grid.op() != Op::cdiv) ||
        !literal_blocks_.contains(parts[1].evaluate().value_or(0)))
      return grid;
    const Expr& block = literal_blocks_.at(parts[1].value());
    const bool rounded = grid.op() == Op::divide && parts[0].op() == Op::add &&
                         parts[0].operands()[1].evaluate() == parts[1].value() - 1;
    return Expr::apply(Op::cdiv, {rounded ? parts[0].operands()[0] : parts[0], block});
  }

  // Where the host divides a size that the kernel is not given, the blocks that were seen tell how large it
  // is.
  [[nodiscard]] std::optional<Expr> covering(std::int64_t blocks, Tokens tokens,
                                             const HostValues& host) const {
    const auto slash = std::ranges::find(tokens.rbegin(), tokens.rend(), "/");
    const auto divisor =
        slash == tokens.rend() ? std::nullopt : settled(host.value({slash.base(), tokens.end()}));
    if (!divisor) return std::nullopt;
    return Expr::apply(Op::cdiv, {blocks * by_default(*divisor).value_or(0), *divisor});
  }

  bool recover(const LaunchSite& site) {
    HostValues host = values_at(outline_, site, scalars_);
    const auto arguments = open_template_arguments(site, host);
    const auto blocks = host.axes(site.configuration[1]);
    const auto grids = host.axes(site.configuration[0]);
    if (blocks.empty() || grids.empty() || blocks.size() > 3 || grids.size() > 3) return false;
    for (std::size_t axis = 0; axis < blocks.size(); ++axis)
      draft_.block.push_back(block_size(blocks[axis], axis, blocks.size(), arguments, host).value_or(1));
    for (const Tokens tokens : grids) {
      auto size = settled(host.value(tokens));
      if (!size && seen_) size = covering(seen_->grid.at(draft_.grid.size()), tokens, host);
      if (!size) return false;
      draft_.grid.push_back(following_the_block(*size));
    }
    const auto shared = site.configuration.size() > 2 ? settled(host.value(site.configuration[2])) : Expr(0);
    draft_.shared = shared.value_or(0);
    if (!seen_) return shared.has_value();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (by_default(axis < grids.size() ? draft_.grid[axis] : 1) != seen_->grid[axis] ||
          by_default(axis < blocks.size() ? draft_.block[axis] : 1) != seen_->block[axis])
        return false;
    }
    return by_default(draft_.shared) == seen_->shared;
  }

  // Whether anything but device code uses it. A patch would then change a launch that was never tried.
  [[nodiscard]] bool host_uses(Token word) const {
    return std::ranges::any_of(outline_.items, [&](const Item& item) {
      return !outline_.name(item).empty() && !outline_.is_kernel(item) &&
             !has(outline_.heading(item), "__device__") && has(outline_.body(item), word);
    });
  }

  void fall_back() {
    if (seen_) {
      std::erase_if(draft_.genes, [&](const DraftGene& gene) { return host_uses(gene.name); });
      draft_.grid.assign(seen_->grid.begin(), seen_->grid.end());
      draft_.block.assign(seen_->block.begin(), seen_->block.end());
      draft_.shared = seen_->shared;
      return;
    }
    HostValues host(outline_, 0);
    open_template_arguments({}, host);
    const auto uses_y = [&](const Item& function) {
      return spanned(outline_.body(function)).find("threadIdx.y") != std::string::npos;
    };
    const std::size_t axes = std::ranges::any_of(functions_, uses_y) ? 2 : 1;
    const auto sized = std::ranges::find_if(
        draft_.genes, [&](const DraftGene& gene) { return axes == 1 || gene.values.front() <= 32; });
    const std::string tile = sized == draft_.genes.end() ? "" : sized->name;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const Expr block = Expr::named({tile.empty() ? fmt::format("block_{}", "xy"[axis]) : tile, {}});
      add_gene(block.name(), axes == 1 ? 256 : 16, "threads in a block", axes == 1 ? 32 : 1);
      draft_.block.push_back(block);
      draft_.grid.push_back(
          dims_.empty()
              ? 1
              : Expr::apply(Op::cdiv, {Expr::named({dims_[std::min(axis, dims_.size() - 1)], {}}), block}));
    }
  }

  const Outline& outline_;
  std::string name_;
  const std::map<std::size_t, Expr>& scalars_;
  std::optional<SeenLaunch> seen_;
  std::vector<Item> functions_;
  std::vector<std::string> dims_;
  std::set<Token> visited_;
  std::map<std::int64_t, Expr> literal_blocks_;
  DraftLaunch draft_;
};

}  // namespace

std::string instantiated(const Outline& outline, const std::string& kernel) {
  const auto parameters = template_parameters(outline, kernel);
  if (parameters.empty() || kernel.find('<') != std::string::npos) return kernel;
  const auto site = launch_site(outline, short_name(kernel));
  std::vector<std::string> arguments;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Tokens given = site && i < site->template_arguments.size() ? site->template_arguments[i] : Tokens();
    const auto equals = std::ranges::find(parameters[i], "=");
    const Tokens own =
        given.empty() && equals != parameters[i].end() ? Tokens(equals + 1, parameters[i].end()) : given;
    const auto number = closed(outline, HostValues(outline, site ? site->position : 0).value(own), {});
    if (has(parameters[i], "class") || has(parameters[i], "typename")) {
      arguments.push_back(own.empty() ? "float" : type_at_file_scope(outline, own));
    } else if (has(parameters[i], "bool")) {
      arguments.emplace_back(has(own, "true") ? "true" : "false");
    } else {
      arguments.push_back(number.value_or(32).text());
    }
  }
  return fmt::format("{}<{}>", kernel, join(arguments, ", "));
}

DraftLaunch guess_launch(const Outline& outline, const std::string& kernel,
                         const std::map<std::size_t, Expr>& scalars, const std::optional<SeenLaunch>& seen) {
  return Guesser(outline, kernel, scalars, seen).guess();
}

HostValues values_at(const Outline& outline, const LaunchSite& site,
                     const std::map<std::size_t, Expr>& scalars) {
  HostValues host(outline, site.position);
  for (const auto& [position, value] : scalars) {
    if (position < site.arguments.size() && site.arguments[position].size() == 1)
      host.known.emplace(site.arguments[position].front(), value);
  }
  return host;
}

std::optional<Expr> closed(const Outline& outline, const std::optional<Expr>& expr,
                           const std::vector<std::string>& kept) {
  if (!expr) return std::nullopt;
  Bindings numbers;
  for (const auto& leaf : expr->leaves()) {
    if (std::ranges::count(kept, leaf.name()) > 0) continue;
    const auto value = literal_constant(outline, leaf.name());
    if (!value) return std::nullopt;
    numbers[leaf.name()] = *value;
  }
  return expr->substitute(numbers);
}

}  // namespace warpsmith
