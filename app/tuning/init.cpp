#include "app/tuning/init.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "dsl/cuda/names.hpp"

namespace warpsmith {
namespace {

using namespace cuda_text;

// Whether the kernel does nothing with a pointer but read its elements.
bool only_reads(const Outline& outline, const Item& kernel, Token name) {
  for (std::size_t i = kernel.stop; i < kernel.end; ++i) {
    if (outline.at(i) != name) continue;
    if (outline.at(i + 1) != "[" || outline.at(i - 1) == "&" || outline.at(i - 2) == outline.at(i - 1))
      return false;
    const std::size_t after = outline.closing(i + 1) + 1;
    const Token next = outline.at(after);
    const Token second = outline.at(after + 1);
    const bool arithmetic = next.size() == 1 && std::string_view("+-*/").find(next) != std::string_view::npos;
    if (!(next == ";" || next == "]" || (arithmetic && second != "=" && second != next))) return false;
  }
  return true;
}

class Drafter {
 public:
  Drafter(const SourceView& source, std::string kernel, std::vector<KernelParameter> parameters)
      : source_(source),
        outline_(source.outline()),
        kernel_(std::move(kernel)),
        parameters_(std::move(parameters)),
        names_(source.parameter_names(kernel_, parameters_.size())),
        site_(launch_site(outline_, short_name(kernel_))) {}

  Draft draft() && {
    add_dims();
    draft_.launch = guess_launch(outline_, kernel_, scalars_, std::nullopt);
    for (std::size_t i = 0; i < parameters_.size(); ++i)
      draft_.arguments.push_back(parameters_[i].pointer() ? array(i) : scalar(i));
    for (const auto& [name, elements, extents] : source_.constants(kernel_))
      draft_.arguments.push_back({fmt::format("name: {}, type: {}, shape: {}, role: constant", name,
                                              info(elements.type).name, yaml_list(extents))});
    return std::move(draft_);
  }

 private:
  [[nodiscard]] Tokens given(std::size_t position) const {
    return site_ && position < site_->arguments.size() ? site_->arguments[position] : Tokens();
  }

  Expr add_dim(std::string name, std::int64_t value) {
    std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
    const auto taken = [&] {
      const bool an_array =
          std::ranges::any_of(std::views::iota(std::size_t{0}, names_.size()),
                              [&](std::size_t i) { return names_[i] == name && parameters_[i].pointer(); });
      return an_array || !values_of(outline_, name).empty() ||
             std::ranges::count(draft_.dims, name, &std::pair<std::string, std::int64_t>::first) > 0 ||
             Target{}.constants().contains(name);
    };
    while (taken()) name += "_";
    draft_.dims.emplace_back(name, value);
    return Expr::named({name, {}});
  }

  void add_dims() {
    const auto is_size = [](const KernelParameter& each) {
      const auto elements = each.elements();
      return !each.pointer() && elements && elements->width == 1 && info(elements->type).integer &&
             info(elements->type).bits >= 32;
    };
    const auto count = std::ranges::count_if(parameters_, is_size);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (!is_size(parameters_[i])) continue;
      const auto own =
          site_ ? closed(outline_, HostValues(outline_, site_->position).value(given(i)), {}) : std::nullopt;
      const std::int64_t value = own.value_or(count == 1   ? 1 << 20
                                              : count == 2 ? 1024
                                                           : 128)
                                     .evaluate()
                                     .value_or(0);
      scalars_[i] = value >= 1 && value <= INT32_MAX ? add_dim(names_[i], value) : Expr(value);
    }
    if (draft_.dims.empty()) add_dim("N", 1 << 20);
  }

  [[nodiscard]] std::optional<Expr> allocated_elements(std::size_t position, std::int64_t bytes) const {
    if (!site_ || given(position).size() != 1) return std::nullopt;
    std::vector<std::string> dims;
    dims.reserve(draft_.dims.size());
    for (const auto& [name, value] : draft_.dims) dims.push_back(name);
    const auto size =
        closed(outline_, values_at(outline_, *site_, scalars_).allocated(given(position).front()), dims);
    // A size that starts as 0 is read in later.
    if (!size || size->evaluate().value_or(bytes) < bytes) return std::nullopt;
    for (std::size_t i = 0; i < 2 && size->op() == Op::multiply; ++i) {
      if (size->operands()[i].evaluate() == bytes) return size->operands()[1 - i];
    }
    return Expr::apply(Op::divide, {*size, bytes});
  }

  [[nodiscard]] DraftArgument array(std::size_t position) const {
    const KernelParameter& parameter = parameters_[position];
    const Elements elements = parameter.elements().value_or(Elements{Type::u8});
    std::vector<Expr> shape;
    const auto allocated = allocated_elements(position, info(elements.type).bytes * elements.width);
    for (std::size_t i = 0; i < std::min<std::size_t>(draft_.dims.size(), 3); ++i)
      shape.push_back(Expr::named({draft_.dims[i].first, {}}));
    if (allocated) shape = {*allocated};
    if (elements.width > 1) shape.emplace_back(elements.width);
    const Item* own = outline_.kernel(short_name(kernel_));
    const bool read =
        parameter.read_only() || (own != nullptr && only_reads(outline_, *own, names_[position]));
    std::string comment = fmt::format(
        "{}; {}", parameter.type, allocated ? "sized as the source allocates it" : "the shape is a guess");
    if (!parameter.elements()) comment += "; say what numbers it holds";
    return {fmt::format("name: {}, type: {}, shape: {}, role: {}{}", yaml_text(names_[position]),
                        info(elements.type).name, yaml_list(shape), read ? "in" : "inout",
                        parameter.bare() == "bool" ? ", fill: \"uniform(0, 1)\"" : ""),
            comment};
  }

  // A structure's members have no names here, so it is given as words, which are right at least in their
  // size.
  [[nodiscard]] DraftArgument scalar(std::size_t position) const {
    const KernelParameter& parameter = parameters_[position];
    const std::string name = "name: " + yaml_text(names_[position]);
    const auto elements = parameter.elements();
    if (!elements) {
      const std::int64_t word = parameter.bytes % 4 == 0 ? 4 : 1;
      std::vector<std::string> fields;
      for (std::int64_t offset = 0; offset < parameter.bytes; offset += word)
        fields.push_back(fmt::format("{{name: at{}, type: {}, value: 0}}", offset, word == 4 ? "i32" : "u8"));
      return {fmt::format("{}, fields: [{}]", name, join(fields, ", ")),
              parameter.type + "; write its members here"};
    }
    const std::string type =
        parameter.type == "bool" || elements->width > 1 ? parameter.type : info(elements->type).name;
    if (scalars_.contains(position))
      return {fmt::format("{}, type: {}, value: {}", name, type, scalars_.at(position).text())};
    const std::vector<Expr> ones(static_cast<std::size_t>(elements->width), 1);
    return {fmt::format("{}, type: {}, value: {}", name, type, elements->width > 1 ? yaml_list(ones) : "1"),
            "the value is a guess"};
  }

  const SourceView& source_;
  const Outline& outline_;
  std::string kernel_;
  std::vector<KernelParameter> parameters_;
  std::vector<std::string> names_;
  std::optional<LaunchSite> site_;
  std::map<std::size_t, Expr> scalars_;
  Draft draft_;
};

std::string chosen_kernel(const InitOptions& options, const std::vector<std::string>& kernels) {
  if (!options.kernel.empty()) {
    const auto found = std::ranges::find(kernels, short_name(options.kernel), short_name);
    if (found == kernels.end())
      fail({}, fmt::format("{} has no kernel named '{}'{}", options.file.string(), options.kernel,
                           suggestion(options.kernel, kernels)));
    return is_identifier(options.kernel) ? *found : options.kernel;
  }
  if (kernels.empty())
    fail({}, fmt::format("{} defines no __global__ function; if a header does, name its folder with -I",
                         options.file.string()));
  return kernels.front();
}

}  // namespace

std::string InitResult::text(const fs::path& folder) const {
  std::string heading =
      "# Correct what is marked as a guess, then run 'warpsmith check' and 'warpsmith tune' on this file.\n";
  if (kernels.size() > 1)
    heading += fmt::format("# The source has these kernels, of which 'init --kernel' picks one: {}\n",
                           join(kernels, ", "));
  return heading + join(draft.lines(folder), "\n") + "\n";
}

InitResult init_job(const Session& session, const InitOptions& options) {
  const SourceView source(options.file, options.flags);
  InitResult result{.kernels = source.kernels()};
  // The file's own kernels come before those of its headers.
  std::ranges::stable_partition(result.kernels, [&](const std::string& name) {
    const Token own = source.outline().name(*source.outline().kernel(short_name(name)));
    return source.outline().place(own).starts_with(options.file.filename().string() + ":");
  });
  const std::string chosen = chosen_kernel(options, result.kernels);
  const std::string kernel = instantiated(source.outline(), chosen);
  CompilerPool compilers(session.workers());
  std::vector<KernelParameter> parameters;
  try {
    parameters = source.parameters(compilers, kernel);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}\nIf the file is built with macros or folders of headers, give them with -D and -I.",
                    error.what()));
  }
  if (parameters.empty())
    fail({}, fmt::format("{} has no parameters, so nothing that it does could be checked", kernel));
  result.draft = Drafter(source, kernel, std::move(parameters)).draft();
  result.draft.file = options.file;
  result.draft.flags = options.flags;
  result.draft.guessed_template_arguments = kernel != chosen;
  return result;
}

}  // namespace warpsmith
