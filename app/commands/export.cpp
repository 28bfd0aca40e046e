// warpsmith export: the best verified kernels of a corpus, as a C++ library and a PyTorch package.
#include <fmt/format.h>

#include <algorithm>

#include "app/commands/commands.hpp"
#include "app/export/package.hpp"
#include "dsl/json.hpp"
#include "engine/compile/cache.hpp"
#include "engine/compile/compilers.hpp"

namespace warpsmith {
namespace {

bool answers(const Setting& setting, const Entry& entry) {
  return setting.op.text == entry.op.source().text && setting.shape == entry.shape;
}

// One for each card and shape: measured before replayed, then the entry's own, then the newest.
std::vector<std::pair<Setting, StoredResult>> chosen_results(const Corpus& corpus,
                                                             const std::optional<Job>& job) {
  std::vector<std::pair<Setting, StoredResult>> all;
  for (auto& result : Journal(corpus).results()) {
    if (!result.image.empty()) all.emplace_back(corpus.setting(result.setting), std::move(result));
  }
  std::ranges::stable_sort(all, {}, [&](const auto& each) {
    return std::pair(
        each.first.source != "measured",
        job && std::ranges::find(job->entries, each.second.name, &Entry::name) == job->entries.end());
  });
  std::vector<std::pair<Setting, StoredResult>> chosen;
  for (auto& each : all) {
    const Setting& setting = each.first;
    if (job &&
        std::ranges::none_of(job->entries, [&](const Entry& entry) { return answers(setting, entry); }))
      continue;
    // Without a job, the first version of an operator stands for its name.
    const bool superseded = std::ranges::any_of(chosen, [&](const auto& earlier) {
      const Setting& other = earlier.first;
      if (other.operator_name != setting.operator_name) return false;
      if (other.op.text != setting.op.text && job)
        fail({}, fmt::format("the job has two different operators named {}", setting.operator_name));
      return other.op.text != setting.op.text ||
             (other.shape == setting.shape && other.device == setting.device);
    });
    if (!superseded) chosen.push_back(std::move(each));
  }
  for (const auto& entry : job ? job->entries : std::vector<Entry>{}) {
    if (std::ranges::none_of(chosen, [&](const auto& each) { return answers(each.first, entry); }))
      fail(entry.where,
           fmt::format("the corpus has no result for {} at {}; let 'warpsmith tune' finish first", entry.name,
                       describe(entry.shape)));
  }
  if (chosen.empty()) fail({}, "the corpus has no result to export; let 'warpsmith tune' finish first");
  return chosen;
}

std::vector<ExportedOperator> gather(const Corpus& corpus, const std::optional<Job>& job) {
  std::vector<ExportedOperator> operators;
  for (auto& [setting, result] : chosen_results(corpus, job)) {
    const Operator op = read_operator(make_source(setting.op.path, setting.op.text));
    const Record record = record_with_id(corpus, result.best);
    if (!record.outcome.ok())
      fail({}, fmt::format("the best of {} has since been rejected ({}); tune it again", result.name,
                           record.outcome.reason));
    const Template kernel = corpus.stored_template(record.template_hash).parse(op);
    auto own =
        std::ranges::find(operators, op.name, [](const ExportedOperator& each) { return each.op.name; });
    if (own == operators.end()) own = operators.insert(own, {op, {}});
    own->variants.push_back({setting, record, std::move(result.image), std::move(result.plan),
                             render(op, kernel, record.genes, setting.shape, setting.target).source,
                             mentions(kernel.source().text, "SMS")});
  }
  return operators;
}

Json tree_of(const Expr& expr) {
  if (expr.op() == Op::number) return expr.value();
  if (expr.op() == Op::name) return expr.name();
  const auto spelling = std::ranges::find(spellings(), expr.op(), &Spelling::op);
  Json tree = Json::array({spelling != spellings().end() ? spelling->text : "?"});
  for (const auto& operand : expr.operands()) tree.push_back(tree_of(operand));
  return tree;
}

Json manifest_of(const ExportedOperator& exported) {
  // In the order of `Type`.
  constexpr std::array dtypes{"float64", "float32", "float16", "bfloat16", "int32",  "uint32",
                              "uint64",  "int8",    "uint8",   "int16",    "uint16", "int64"};
  Json json{{"name", exported.op.name}, {"dims", names_of(exported.op.dims)}};
  for (const auto& tensor : exported.op.tensors) {
    if (tensor.role == Role::temp) continue;
    Json extents = Json::array();
    for (const auto& extent : tensor.extents) extents.push_back(tree_of(extent));
    json["tensors"].push_back({{"name", tensor.name},
                               {"dtype", dtypes[static_cast<std::size_t>(tensor.type)]},
                               {"extents", extents},
                               {"role", role_names[static_cast<std::size_t>(tensor.role)]}});
  }
  for (const auto& variant : exported.variants) {
    const Setting& setting = variant.setting;
    json["variants"].push_back({{"id", variant.record.id},
                                {"device", setting.device},
                                {"source", setting.source},
                                {"shape", setting.shape},
                                {"template", variant.record.template_name},
                                {"genes", genes_json(variant.record.genes)},
                                {"time_us", variant.record.outcome.time_us},
                                {"error", variant.record.outcome.error}});
  }
  return json;
}

std::string cmake_lists(const std::string& name) {
  return fmt::format(R"(cmake_minimum_required(VERSION 3.16)
project({0} LANGUAGES CXX)
find_package(Threads REQUIRED)
add_library({0} STATIC kernels.cpp)
target_compile_features({0} PRIVATE cxx_std_17)
target_include_directories({0} PUBLIC ${{CMAKE_CURRENT_SOURCE_DIR}})
target_link_libraries({0} PRIVATE Threads::Threads ${{CMAKE_DL_LIBS}})
set_target_properties({0} PROPERTIES POSITION_INDEPENDENT_CODE ON)
)",
                     name);
}

}  // namespace

Exported export_kernels(const ExportOptions& options) {
  const std::string& name = options.name;
  if (!is_identifier(name) || name == "dispatch" || name == "source" || name == "std" || name == "torch")
    fail({}, fmt::format("'{}' cannot be the name of a namespace and a Python package", name));
  const auto job = options.job.empty() ? std::nullopt : std::optional(read_job(options.job));
  const Corpus corpus(options.corpus, Corpus::Access::read);
  const auto operators = gather(corpus, job);

  const fs::path folder = fs::absolute(options.output);
  for (const fs::path own : {"CMakeLists.txt", "kernels.cpp", "source", name.c_str()}) {
    if (fs::exists(folder / own) && !fs::exists(folder / "dispatch.hpp"))
      fail({}, fmt::format("{} is no earlier export, and its {} would be overwritten; name a new folder",
                           folder.string(), own.string()));
  }
  const auto copy = [&](const char* from, const fs::path& to) {
    write_bytes(folder / to, read_source(share_folder() / "export" / from)->text);
  };
  copy("dispatch.hpp", "dispatch.hpp");
  Exported exported{folder, name};
  const fs::path library = fs::path(name) / "libkernels.so";
  Json manifest{
      {"format", 1},
      {"name", name},
      {"build", fmt::format("c++ -std=c++17 -O1 -shared -fPIC kernels.cpp -ldl -o {}", library.string())}};
  for (const auto& each : operators) {
    manifest["operators"].push_back(manifest_of(each));
    for (const auto& variant : each.variants) {
      const std::string stem = fmt::format("{}-{}", each.op.name, variant.record.id);
      write_bytes(folder / "source" / (stem + ".cu"), variant.source);
      write_bytes(folder / "source" / (stem + ".cubin"), variant.image);
      exported.kernels.push_back({variant.setting, variant.record, {}});
    }
  }
  for (const char* header : {"warpsmith.cuh", "plain.cuh", "standard.cuh"})
    write_bytes(folder / "source" / header, runtime_file(header));
  copy("operators.py", fs::path(name) / "__init__.py");
  write_bytes(folder / name / "manifest.json",
              manifest.dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
  write_bytes(folder / (name + ".hpp"), cpp_header(name, operators));
  write_bytes(folder / "kernels.cpp", cpp_table(name, operators));
  write_bytes(folder / "CMakeLists.txt", cmake_lists(name));

  const TemporaryFolder scratch;
  fs::remove(folder / library);
  try {
    Child compiler({host_compiler(), "-std=c++17", "-O1", "-shared", "-fPIC", folder / "kernels.cpp", "-ldl",
                    "-o", folder / library},
                   false, scratch.path() / "log");
    if (compiler.wait() != 0)
      throw MachineError(first_error(read_bytes(scratch.path() / "log").value_or("")));
  } catch (const MachineError& error) {
    throw MachineError(
        fmt::format("the sources are in {}, but they could not be built for the PyTorch package: {}",
                    folder.string(), error.what()));
  }
  return exported;
}

}  // namespace warpsmith
