// A user's whole .cu file to a cubin, with nvcc.
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/process.hpp"
#include "base/text.hpp"
#include "engine/compile/compilers.hpp"
#include "engine/toolkit.hpp"

namespace warpsmith {
namespace {

bool begins_with_any(std::string_view option, std::initializer_list<std::string_view> names) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  return std::ranges::any_of(names, [&](std::string_view name) { return option.starts_with(name); });
}

// A job or a corpus may come from someone else, and nvcc has options that run programs. It also hands its
// options to a shell.
bool only_shapes_code(const std::string& option) {
  const auto harmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=,.").find(static_cast<char>(letter)) != std::string::npos;
  };
  return option.starts_with('-') && std::ranges::all_of(option, harmless) &&
         begins_with_any(
             option, {"std=", "use_fast_math", "ftz", "prec-", "fmad", "maxrregcount", "Xptxas",
                      "ptxas-options", "lineinfo", "generate-line-info", "restrict", "extra-device-", "expt-",
                      "extended-lambda", "diag-suppress", "disable-warnings", "U"});
}

}  // namespace

fs::path find_nvcc() {
  std::vector<fs::path> places;
  if (const auto named = environment("WARPSMITH_NVCC")) {
    places.emplace_back(*named);
  } else {
    for (const auto& folder : toolkit_folders()) places.push_back(folder.parent_path() / "bin/nvcc");
    std::istringstream path(environment("PATH").value_or(""));
    for (std::string folder; std::getline(path, folder, ':');) places.push_back(fs::path(folder) / "nvcc");
  }
  std::error_code ignored;
  const auto found = std::ranges::find_if(
      places, [&](const fs::path& place) { return fs::is_regular_file(place, ignored); });
  return found == places.end() ? fs::path() : fs::canonical(*found);
}

// In two steps, so that of all the file's kernels only the wanted one is assembled and reported on.
Binary compile_with_nvcc(const Installation& installation, const Program& program) {
  const TemporaryFolder folder;
  const fs::path source = folder.path() / "generated.cu";
  const fs::path ptx = folder.path() / "generated.ptx";
  const fs::path cubin = folder.path() / "generated.cubin";
  const fs::path log = folder.path() / "log";
  std::vector<std::string> common{find_nvcc(), "-arch=" + program.target.compiler_name(), "-w",
                                  "--expt-relaxed-constexpr", "--extended-lambda"};
  for (const auto& option : program.own_options) {
    if (only_shapes_code(option)) {
      common.push_back(option);
    } else if (!begins_with_any(option, {"l", "L", "default-device", "device-as-default", "builtin-"})) {
      return {
          Status::compile_error,
          fmt::format("error: NVRTC cannot compile this, and the option '{}' is not passed to nvcc", option)};
    }
  }
  const auto run = [&](std::initializer_list<std::string> arguments) {
    std::vector<std::string> command = common;
    command.insert(command.end(), arguments);
    return Child(command, {.own_group = false, .output = log, .errors = log}).wait() == 0;
  };
  const auto failure = [&] {
    return Binary{Status::compile_error, first_error(read_bytes(log).value_or(""))};
  };

  write_bytes(source, program.with_host_code);
  // It is copied, since the installation's path may not suit nvcc's shell.
  write_bytes(folder.path() / "plain.cuh", installed_file(installation.kernels() / "plain.cuh"));
  if (!run({"-ptx", source, "-o", ptx})) return failure();

  // The variable of WS_PLAIN_ENTRY: ".global .align 8 .u64 ws_entry = _Z1kPf;"
  constexpr std::string_view marker = " ws_entry = ";
  std::string code = read_bytes(ptx).value_or("");
  const auto at = code.find(marker);
  if (at == std::string::npos)
    return {Status::compile_error, fmt::format("error: '{}' is not a kernel", program.kernel)};
  const auto start = code.rfind('\n', at);
  const auto end = code.find(';', at);
  Binary binary{.entry = code.substr(at + marker.size(), end - at - marker.size())};
  write_bytes(ptx, code.erase(start, end + 1 - start));
  fs::remove(log);
  if (!run({"-cubin", ptx, "-o", cubin, "-Xptxas=-v,--entry=" + binary.entry})) return failure();
  binary.image = read_bytes(cubin).value_or("");
  binary.resources = resources_in(read_bytes(log).value_or(""));
  return binary;
}

}  // namespace warpsmith
