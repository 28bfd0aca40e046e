#include "app/publish/export/export.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "app/jobs/sweep_plan.hpp"
#include "app/publish/export/cpp.hpp"
#include "app/publish/export/names.hpp"
#include "app/publish/export/selection.hpp"

namespace warpsmith {
namespace {

bool is_exported_package(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "manifest.json", ignored) && fs::exists(folder / "libkernels.so", ignored);
}

// Only what an earlier export wrote is replaced.
void check_room(const fs::path& folder, const std::string& name) {
  const auto refuse_any = [&](const std::vector<std::string>& files) {
    for (const auto& file : files) {
      if (fs::exists(folder / file))
        fail({}, fmt::format("{} is from no earlier export, and would be overwritten; name a new folder",
                             (folder / file).string()));
    }
  };
  if (!fs::is_directory(folder) || is_exported_package(folder / name)) return;
  refuse_any({name, name + ".hpp"});
  if (std::none_of(fs::directory_iterator(folder), {},
                   [](const fs::path& each) { return is_exported_package(each); }))
    refuse_any({"CMakeLists.txt", "kernels.cpp", "runtime", "source"});
}

void copy_installed(const fs::path& file, const fs::path& folder) {
  write_bytes(folder / file.filename(), installed_file(file));
}

void write_python(const Installation& installation, const Package& package, const fs::path& folder) {
  write_bytes(folder / "manifest.json", package.manifest());
  write_bytes(folder / "libkernels.so", installed_file(installation.runtime_library()));
  write_bytes(folder / "__init__.py", installed_file(installation.share() / "operators.py"));
  fs::remove_all(folder / "cubins");
  for (const auto* variant : package.variants())
    write_bytes(folder / "cubins" / (variant->stem() + ".cubin"), variant->code.image);
}

void write_cpp(const Installation& installation, const Package& package, const fs::path& folder) {
  for (const auto& header : fs::directory_iterator(installation.runtime() / "launcher"))
    copy_installed(header, folder / "runtime" / "launcher");
  for (const char* file : {"c_interface.h", "c_interface.cpp"})
    copy_installed(installation.runtime() / file, folder / "runtime");
  write_bytes(folder / (package.name + ".hpp"), cpp_header(package));
  write_bytes(folder / "kernels.cpp", cpp_source(package));
  write_bytes(folder / "CMakeLists.txt", cmake_lists(package));
}

void write_sources(const Installation& installation, const Package& package, const fs::path& folder) {
  for (const auto* variant : package.variants()) {
    write_bytes(folder / (variant->stem() + ".cu"), variant->source);
    write_bytes(folder / (variant->stem() + ".cubin"), variant->code.image);
  }
  for (const char* header : {"warpsmith.cuh", "plain.cuh", "standard.cuh", "views.cuh", "hooks.cuh",
                             "maths.cuh", "integer_maths.cuh", "fp8_bits.cuh"})
    copy_installed(installation.kernels() / header, folder);
  copy_installed(installation.runtime() / "element_types.def", folder);
}

}  // namespace

Package export_kernels(const Installation& installation, const ExportOptions& options) {
  check_package_name(options.name);
  const Library library(installation.templates());
  std::vector<Job> jobs;
  for (const auto& file : options.files)
    std::ranges::move(read_sweep(file, library, Budget{}).jobs, std::back_inserter(jobs));
  Workers workers{installation};
  workers.key_variables = key_variables(jobs);
  Package package{options.name, select_variants(Corpus(options.corpus, Corpus::Access::read), jobs, workers)};

  const fs::path& folder = options.output;
  check_room(folder, package.name);
  // The Python package goes first, because it is what marks the folder as an export's.
  write_python(installation, package, folder / package.name);
  write_cpp(installation, package, folder);
  write_sources(installation, package, folder / "source");
  return package;
}

}  // namespace warpsmith
