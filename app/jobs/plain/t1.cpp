// T1, the tuning input format that Kernel Tuner and KTT share.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "app/jobs/plain/data.hpp"
#include "app/jobs/plain/elements.hpp"
#include "app/jobs/plain/kernel.hpp"
#include "app/jobs/plain/python.hpp"
#include "app/jobs/plain/stored_text.hpp"
#include "base/text.hpp"
#include "engine/compile/cache.hpp"

namespace warpsmith {
namespace {

// In lower case; empty if the key is absent.
std::string choice_at(const Yaml& node, const std::string& key) {
  const Yaml* value = node.find(key);
  return value != nullptr ? lowercase(value->word("'" + key + "'").text) : "";
}

// In T1, "float16" is sixteen floats.
Elements vector_type_named(const Word& name) {
  if (lowercase(name.text) == "float16") return {Type::f32, 16};
  if (const auto elements = elements_called(name.text)) return *elements;
  fail(name.where, fmt::format("the type '{}' is not supported; outputs are compared as numbers", name.text));
}

class T1Reader {
 public:
  T1Reader(const Yaml& root, const fs::path& folder, bool with_data)
      : root_(root),
        specification_(root.needed("KernelSpecification")),
        with_data_(with_data),
        kernel_{folder} {}

  Job read() && {
    read_constants();
    read_space(root_.needed("ConfigurationSpace"));
    const Word file = specification_.needed("KernelFile").word("'KernelFile'");
    if (const Yaml& language = specification_.needed("Language");
        lowercase(language.word("'Language'").text) != "cuda")
      fail(language.where,
           fmt::format("{} is {}, and warpsmith tunes CUDA only", file.text, language.scalar));
    kernel_.launch = {file, specification_.needed("KernelName").word("'KernelName'")};
    static_cast<void>(read_source(resolve_path(kernel_.folder, file.text), file.where));
    read_sizes();
    std::erase_if(kernel_.offered_macros, [&](const auto& macro) {
      return std::ranges::count(kernel_.genes, macro.first, &Gene::name) > 0;
    });
    for (const auto& option : specification_.listed("CompilerOptions")) {
      if (option.kind != Yaml::Kind::scalar || !option.scalar.empty())
        kernel_.options.push_back(option.word("an option"));
    }
    // Kernel Tuner defines this, and many kernels take their own defaults unless it is there.
    kernel_.defines.push_back({"kernel_tuner", 1});
    read_arguments();
    for (const auto& reference : specification_.listed("ReferenceArguments")) read_reference(reference);
    Job job{.entries = {entry_of(kernel_)}};
    for (const auto& limit : root_.listed("Budget")) read_budget(limit, job);
    return job;
  }

 private:
  [[nodiscard]] static python::Node parsed(const Yaml& node) { return python::parse(node.inner()); }
  [[nodiscard]] Expr translated(const Yaml& node) const {
    return python::translate(parsed(node), names_, names_of(kernel_.genes));
  }

  [[nodiscard]] python::Value value_of(const Yaml& node, bool texts = false) const {
    if (node.kind != Yaml::Kind::list)
      return texts && !parse_real(node.scalar) && !find_name({"true", "false"}, node.scalar)
                 ? node.scalar
                 : python::evaluate(parsed(node), names_);
    std::vector<python::Value> items;
    items.reserve(node.items.size());
    for (const auto& item : node.items) items.push_back(value_of(item, true));
    return items;
  }

  void read_constants() {
    if (const Yaml* size = specification_.find("ProblemSize"))
      names_["ProblemSize"] = size->kind == Yaml::Kind::list ? value_of(*size, true)
                                                             : python::Value(std::vector{value_of(*size)});
    const Yaml* config = root_.find("BenchmarkConfig");
    for (std::size_t i = 0; config != nullptr && i < config->keys.size(); ++i) {
      const std::string& name = config->keys[i].text;
      const python::Value& value = names_[name] = value_of(config->items[i], true);
      // BAT hands these to the compiler too.
      if (!value.is_list() && is_identifier(name))
        kernel_.offered_macros.emplace_back(name, quotable({value.text(), config->items[i].where}));
    }
  }

  void read_space(const Yaml& space) {
    for (const auto& parameter : space.needed("TuningParameters").list()) {
      const Word name = parameter.needed("Name").word("'Name'");
      const Yaml& written = parameter.needed("Values");
      const python::Value values = value_of(written);
      if (values.items().empty() || std::ranges::any_of(values.items(), &python::Value::is_list))
        fail(written.where, "'Values' must give a list of numbers or texts");
      Gene& gene = kernel_.genes.emplace_back(Gene{.name = name.text, .where = name.where});
      const bool numbers = std::ranges::all_of(values.items(), &python::Value::is_integer);
      for (const auto& value : values.items()) {
        const GeneValue made =
            numbers ? GeneValue{value.whole(written.where), ""} : GeneValue{0, value.text()};
        if (std::ranges::find(gene.values, made) == gene.values.end()) gene.values.push_back(made);
        if (gene.values.size() > max_gene_values) check_values(gene);
      }
      for (const auto& preferred : parameter.listed("Default")) {
        const std::string wanted = value_of(preferred, true).text();
        const auto found = std::ranges::find_if(gene.values, [&](const GeneValue& value) {
          return value.text() == wanted ||
                 (parse_real(wanted) && parse_real(wanted) == parse_real(value.text()));
        });
        if (found != gene.values.end()) std::rotate(gene.values.begin(), found, found + 1);
      }
      names_[name.text] = values;
    }
    for (const auto& condition : space.listed("Conditions")) {
      const Yaml& written = condition.needed("Expression");
      kernel_.constraints.push_back(Expr::apply(Op::not_equal, {translated(written), 0}, written.inner()));
    }
  }

  // Kernel Tuner divides ProblemSize by the GridDiv lists, or by the block where one is missing or empty, and
  // ignores GlobalSize. A file is taken to be for it if it has such a list, or names its block as Kernel
  // Tuner does.
  void read_sizes() {
    PlainLaunch& launch = kernel_.launch;
    const auto problem = specification_.listed("ProblemSize");
    const bool divided = std::ranges::any_of(std::array{"X", "Y", "Z"}, [&](const std::string& axis) {
      return !specification_.listed("GridDiv" + axis).empty() ||
             names_.contains("block_size_" + lowercase(axis));
    });
    for (const std::string axis : {"X", "Y", "Z"}) {
      const auto size = [&](const char* key) {
        const Yaml* written = specification_.needed(key).find(axis);
        return written != nullptr ? translated(*written) : 1;
      };
      const std::size_t index = launch.block.size();
      const Expr block = launch.block.emplace_back(size("LocalSize"));
      if (problem.empty() || !divided) {
        const bool threads = choice_at(specification_, "GlobalSizeType") == "opencl";
        launch.grid.push_back(threads ? Expr::apply(Op::cdiv, {size("GlobalSize"), block})
                                      : size("GlobalSize"));
        continue;
      }
      Expr divisor = specification_.listed("GridDiv" + axis).empty() ? block : 1;
      for (const auto& factor : specification_.listed("GridDiv" + axis))
        divisor = divisor * translated(factor);
      launch.grid.push_back(
          Expr::apply(Op::cdiv, {index < problem.size() ? translated(problem[index]) : 1, divisor}));
    }
    for (std::size_t axis = 0; axis < 3 && !problem.empty(); ++axis) {
      offer_define(fmt::format("grid_size_{}", "xyz"[axis]), launch.grid[axis]);
      offer_define(fmt::format("block_size_{}", "xyz"[axis]), launch.block[axis]);
    }
    if (const Yaml* shared = specification_.find("SharedMemory")) launch.dynamic_shared = translated(*shared);
  }

  void offer_define(const std::string& name, const Expr& value) {
    if (!names_.contains(name)) kernel_.offered_defines.push_back({name, value});
  }

  void read_arguments() {
    const auto arguments = specification_.needed("Arguments").list();
    const auto marked = [&](const Yaml& node) {
      return node.find("Output") != nullptr && value_of(*node.find("Output")).truth();
    };
    for (const auto& node : arguments) {
      const Yaml* name = node.find("Name");
      const auto [type, width] = vector_type_named(node.needed("Type").word("'Type'"));
      const std::string memory = choice_at(node, "MemoryType");
      if (memory == "local") {
        kernel_.launch.dynamic_shared =
            kernel_.launch.dynamic_shared + translated(node.needed("Size")) * (width * info(type).bytes);
        continue;
      }
      PlainParameter parameter{name != nullptr && is_identifier(name->scalar)
                                   ? name->word("'Name'")
                                   : Word{fmt::format("argument{}", kernel_.parameters.size()), node.where},
                               type};
      if (memory == "scalar") {
        read_scalar(node.needed("FillValue"), width, parameter);
      } else {
        const Yaml* size = memory == "symbol" ? node.find("Size") : &node.needed("Size");
        parameter.extents = {Expr(size != nullptr ? value_of(*size).whole(size->where) : 1) * width};
        parameter.passed = memory != "symbol";
        parameter.constant = !parameter.passed || choice_at(node, "MemType") == "constant";
        // T1 fills outputs too, and kernels count on it where they leave a border or add to it.
        const std::string access = choice_at(node, "AccessType");
        const bool written = marked(node) || access == "writeonly" || access == "readwrite" ||
                             (access.empty() && std::ranges::none_of(arguments, marked));
        if (written && !parameter.constant) parameter.role = Role::inout;
        read_fill(node, parameter);
      }
      kernel_.parameters.push_back(std::move(parameter));
    }
  }

  void read_scalar(const Yaml& value, std::int64_t width, PlainParameter& parameter) const {
    if (width > 1) fail(value.where, "a scalar of a vector type is not supported");
    if (info(parameter.type).integer) {
      parameter.scalar.integer = translated(value);
    } else {
      parameter.scalar.real = value_of(value).real(value.where);
    }
  }

  void read_fill(const Yaml& node, PlainParameter& parameter) const {
    const std::string kind = choice_at(node, "FillType");
    const Yaml* written = node.find("FillValue");
    const double value = written != nullptr ? value_of(*written).real(written->where) : 0;
    const double end = value != 0 ? value : 1;
    parameter.fill = kind == "random" ? Distribution{true, std::min(0.0, end), std::max(0.0, end)}
                                      : Distribution{true, value, value};
    if (!kind.empty() && kind != "random" && kind != "constant") parameter.values = data_for(node, parameter);
  }

  [[nodiscard]] std::optional<DataFile> data_for(const Yaml& node, const PlainParameter& parameter) const {
    constexpr std::int64_t most_generated = 1 << 24;
    const std::string kind = choice_at(node, "FillType");
    if (kind != "binaryraw" && kind != "generator" && kind != "constant")
      fail(node.needed("FillType").where,
           "this FillType is not supported; there are Constant, Random, Generator and BinaryRaw");
    const Yaml& source = node.needed(kind == "constant" ? "FillValue" : "DataSource");
    if (!with_data_) return std::nullopt;
    if (kind == "binaryraw")
      return read_raw(resolve_path(kernel_.folder, source.word("a path").text), parameter.type, source.where);
    const std::int64_t count =
        Array{parameter.name.text, parameter.type, parameter.extents, node.where}.elements_at({});
    if (count > most_generated)
      fail(source.where, fmt::format("at most {} elements are generated; use BinaryRaw", most_generated));
    const python::Node formula = parsed(source);
    python::Names names = names_;
    std::string bytes;
    for (std::int64_t i = 0; i < count; ++i) {
      names["i"] = i;
      const double real = python::evaluate(formula, names).real(source.where);
      const std::uint64_t bits =
          info(parameter.type).integer
              ? static_cast<std::uint64_t>(python::Value(std::trunc(real)).whole(source.where))
              : encoded(parameter.type, real);
      bytes.append(reinterpret_cast<const char*>(&bits),
                   static_cast<std::size_t>(info(parameter.type).bytes));
    }
    const fs::path path = cache_folder() / "generated" / fingerprint({bytes});
    write_bytes(path, bytes);
    return read_raw(path, parameter.type, source.where);
  }

  void read_reference(const Yaml& node) {
    const Word target = node.needed("TargetName").word("'TargetName'");
    const auto found = std::ranges::find(kernel_.parameters, target.text,
                                         [](const PlainParameter& each) { return each.name.text; });
    if (found == kernel_.parameters.end() || found->extents.empty())
      fail(target.where, fmt::format("there is no array named '{}'", target.text));
    found->role = Role::inout;
    found->expected = data_for(node, *found);
    const Yaml* threshold = node.find("ValidationThreshold");
    if (threshold == nullptr) return;
    const double most = std::abs(threshold->real("'ValidationThreshold'"));
    if (choice_at(node, "ValidationMethod") == "sidebysiderelativecomparison") {
      kernel_.tolerance = most;
    } else {
      kernel_.absolute_tolerance = most;
    }
  }

  static void read_budget(const Yaml& limit, Job& job) {
    const Yaml& written = limit.needed("BudgetValue");
    const std::string kind = choice_at(limit, "Type");
    double amount = written.real("'BudgetValue'");
    if (amount <= 0) fail(written.where, "a budget must be above zero");
    if (kind == "configurationfraction")
      amount *= job.entries.front().spaces(std::nullopt).front().size().valid;
    job.budget = {std::ceil(amount), kind != "tuningduration"};
  }

  const Yaml& root_;
  const Yaml& specification_;
  bool with_data_;
  PlainKernel kernel_;
  python::Names names_;
};

}  // namespace

bool is_t1(const Yaml& root) {
  return root.find("KernelSpecification") != nullptr || root.find("ConfigurationSpace") != nullptr;
}

Job read_t1(const Yaml& root, const fs::path& folder, bool with_data) {
  return T1Reader(root, folder, with_data).read();
}

}  // namespace warpsmith
