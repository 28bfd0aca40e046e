#include "app/jobs/plain/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "app/jobs/plain/data.hpp"
#include "app/jobs/plain/elements.hpp"
#include "base/text.hpp"
#include "dsl/reader.hpp"
#include "runtime/launcher/binding.hpp"

namespace warpsmith {
namespace {

void read_fill(const Yaml& fill, PlainParameter& parameter) {
  if (const auto value = parse_real(fill.word("'fill'").text)) {
    parameter.fill = {true, *value, *value};
    return;
  }
  Reader reader(fill.inner());
  parameter.fill = read_distribution(reader);
  reader.expect_end();
}

void read_role(const Yaml& node, PlainParameter& parameter) {
  if (parameter.expected) parameter.role = parameter.values ? Role::inout : Role::out;
  if (const Yaml* role = node.find("role")) {
    const std::string written = role->word("'role'").text;
    parameter.constant = lowercase(written) == "constant";
    parameter.passed = !parameter.constant;
    parameter.role = parameter.constant ? Role::in : enum_named<Role>(written).value_or(Role::temp);
    if (parameter.role == Role::temp) fail(role->where, "'role' is in, out, inout or constant");
  }
  if (parameter.role == Role::out && (node.find("fill") != nullptr || parameter.values))
    fail(node.where, "an output starts out poisoned; to give it values, make it 'inout'");
  if (parameter.role == Role::in && parameter.expected) fail(node.where, "only an output can have 'expect'");
}

void read_comparison(const Yaml& written, PlainParameter& parameter) {
  const auto compared = enum_named<Compared>(written.word("'compare'").text);
  if (!compared) fail(written.where, "'compare' is elements, sum, sorted or none");
  if (parameter.role == Role::in) fail(written.where, "only an output can have 'compare'");
  parameter.compared = *compared;
  // Variants fill such an array to different lengths.
  if (parameter.role == Role::out && (*compared == Compared::sum || *compared == Compared::sorted)) {
    parameter.role = Role::inout;
    parameter.fill = {true, 0, 0};
  }
}

class ArgumentReader {
 public:
  explicit ArgumentReader(const PlainKernel& kernel) : kernel_(kernel) {}

  std::vector<PlainParameter> read(const Yaml& arguments) && {
    for (const auto& node : arguments.list()) {
      if (node.find("offset") != nullptr) fail(node.where, "only a field of a structure has an 'offset'");
      if (node.find("fields") != nullptr) {
        read_structure(node);
      } else {
        read_one(node);
      }
    }
    return std::move(all_);
  }

 private:
  [[nodiscard]] Elements type_of(const Yaml& node) const {
    Word name = node.needed("type").word("'type'");
    if (const auto gene = std::ranges::find(kernel_.genes, name.text, &Gene::name);
        gene != kernel_.genes.end())
      name = {gene->values.front().text(), gene->where};
    if (lowercase(name.text) == "pointer") return {Type::u64};
    if (const auto elements = elements_called(name.text)) return *elements;
    fail(name.where, fmt::format("unknown type '{}'; there are {}, bool, and vectors such as float4",
                                 name.text, join(names_of(type_table()), ", ")));
  }

  // Fields lie as a compiler would lay them, unless the job says where.
  void read_structure(const Yaml& node) {
    node.expect_keys({"name", "fields"}, "a structure");
    const Word name = node.needed("name").word("'name'");
    std::int64_t end = 0;
    for (const auto& field : node.listed("fields")) {
      const std::size_t first = all_.size();
      read_one(field);
      const auto made = std::span(all_).subspan(first);
      const std::int64_t bytes = made.front().extents.empty() ? info(made.front().type).bytes : 8;
      const std::int64_t alignment =
          made.size() == 3 ? bytes : std::min<std::int64_t>(16, bytes * std::ssize(made));
      const Yaml* written = field.find("offset");
      const std::int64_t start =
          written != nullptr ? written->integer("'offset'") : (end + alignment - 1) / alignment * alignment;
      if (start < end || (end == 0 && start != 0) || !made.front().passed)
        fail(field.where, "a structure's fields begin at 0, follow each other, and are not constant arrays");
      if (start > std::int64_t{launcher::max_structure_bytes} - bytes * std::ssize(made))
        fail(field.where, fmt::format("a structure has at most {} bytes", launcher::max_structure_bytes));
      if (end == 0) made.front().whole = name;
      end = start;
      for (auto& each : made) each.offset = std::exchange(end, end + bytes);
    }
    if (end == 0) fail(node.where, "this structure has no fields");
  }

  void read_one(const Yaml& node) {
    node.expect_keys(
        {"name", "type", "shape", "role", "fill", "file", "expect", "value", "compare", "offset", "same_as"},
        "an argument");
    if (node.find("value") != nullptr) {
      read_scalar(node);
    } else if (node.find("same_as") != nullptr) {
      all_.push_back(read_second_pointer(node));
    } else {
      all_.push_back(read_array(node));
    }
  }

  void read_scalar(const Yaml& node) {
    node.expect_keys({"name", "type", "value", "offset"}, "a scalar argument");
    const auto [type, width] = type_of(node);
    const auto values = node.listed("value");
    if (std::ssize(values) != width)
      fail(node.needed("value").where,
           fmt::format("this type takes {} {}", width, width == 1 ? "value" : "values, as a list"));
    for (std::int64_t i = 0; i < width; ++i) {
      const Yaml& value = values[static_cast<std::size_t>(i)];
      PlainParameter& parameter = all_.emplace_back(PlainParameter{node.needed("name").word("'name'"), type});
      if (width > 1) parameter.offset = i * info(type).bytes;
      if (!info(type).integer) {
        parameter.scalar.real = value.real("'value'");
      } else if (const auto truth = find_name({"false", "true"}, value.scalar)) {
        parameter.scalar.integer = static_cast<std::int64_t>(*truth);
      } else {
        parameter.scalar.integer = value.expression();
      }
    }
  }

  [[nodiscard]] PlainParameter read_second_pointer(const Yaml& node) const {
    node.expect_keys({"name", "same_as", "offset"}, "an argument with 'same_as'");
    const Word array = node.needed("same_as").word("'same_as'");
    if (std::ranges::none_of(all_, [&](const PlainParameter& each) {
          return each.name.text == array.text && each.passed && !each.extents.empty();
        }))
      fail(array.where, fmt::format("no earlier argument is an array named '{}'", array.text));
    return {.name = node.needed("name").word("'name'"), .type = Type::u64, .scalar = {.tensor = array.text}};
  }

  // Any other file than NumPy's holds bare elements, of the type and shape that the job gives.
  [[nodiscard]] DataFile read_file(const Yaml& node, const Yaml& file, PlainParameter& parameter) const {
    const fs::path path = resolve_path(kernel_.folder, file.word("a path").text);
    const DataFile data = lowercase(path.extension().string()) == ".bin"
                              ? read_raw(path, type_of(node).type, file.where)
                              : read_npy(path, file.where, parameter.extents);
    parameter.type = data.type;
    return data;
  }

  [[nodiscard]] PlainParameter read_array(const Yaml& node) const {
    PlainParameter parameter{node.needed("name").word("'name'")};
    if (const Yaml* file = node.find("expect")) parameter.expected = read_file(node, *file, parameter);
    if (const Yaml* file = node.find("file")) parameter.values = read_file(node, *file, parameter);
    const Elements elements =
        parameter.extents.empty() || node.find("type") != nullptr ? type_of(node) : Elements{parameter.type};
    parameter.type = elements.type;
    if (parameter.extents.empty() || node.find("shape") != nullptr) {
      parameter.extents = read_sizes(node.needed("shape"), max_rank);
      if (elements.width > 1) parameter.extents.emplace_back(elements.width);
    }
    const bool truths = node.find("type") != nullptr && lowercase(node.needed("type").scalar) == "bool";
    parameter.fill = truths ? Distribution{true, 0, 1} : usual_distribution(parameter.type);
    if (const Yaml* fill = node.find("fill")) read_fill(*fill, parameter);
    read_role(node, parameter);
    if (const Yaml* compare = node.find("compare")) read_comparison(*compare, parameter);
    for (auto& extent : parameter.extents) extent = for_every_variant(extent, parameter);
    return parameter;
  }

  // All variants share the arrays, so each is as large as any of them needs.
  [[nodiscard]] Expr for_every_variant(Expr extent, const PlainParameter& parameter) const {
    for (const auto& gene : kernel_.genes) {
      if (std::ranges::count(extent.leaves(), gene.name, &Expr::name) == 0) continue;
      if (parameter.compared == Compared::elements)
        fail(extent.where(),
             fmt::format("the gene {} sizes '{}', so variants cannot agree element by element; give it "
                         "'compare: sum', 'sorted' or 'none'",
                         gene.name, parameter.name.text));
      Expr largest = extent.substitute({{gene.name, gene.values.front().number}});
      for (const auto& value : gene.values | std::views::drop(1))
        largest =
            Expr::apply(Op::max, {largest, extent.substitute({{gene.name, value.number}})}, extent.where());
      extent = largest;
    }
    return extent;
  }

  const PlainKernel& kernel_;
  std::vector<PlainParameter> all_;
};

}  // namespace

std::vector<PlainParameter> read_arguments(const Yaml& arguments, const PlainKernel& kernel) {
  return ArgumentReader(kernel).read(arguments);
}

bool is_a_type_in(const Yaml& arguments, const std::string& gene) {
  return std::ranges::any_of(arguments.list(), [&](const Yaml& node) {
    return (node.find("type") != nullptr && node.needed("type").scalar == gene) ||
           (node.find("fields") != nullptr && is_a_type_in(node.needed("fields"), gene));
  });
}

std::vector<Expr> read_sizes(const Yaml& node, std::size_t most) {
  std::vector<Expr> exprs;
  for (const auto& item : node.list()) exprs.push_back(item.expression());
  if (exprs.empty() || exprs.size() > most)
    fail(node.where, fmt::format("this takes from 1 to {} sizes", most));
  return exprs;
}

}  // namespace warpsmith
