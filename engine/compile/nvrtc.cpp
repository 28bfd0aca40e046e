// CUDA source to a cubin, with NVRTC.
#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "engine/compile/compilers.hpp"
#include "engine/toolkit.hpp"

namespace warpsmith {
namespace {

const SharedLibrary& library() {
  try {
    static const SharedLibrary nvrtc(toolkit_names("nvrtc"), toolkit_folders());
    return nvrtc;
  } catch (const MachineError& error) {
    throw MachineError(
        fmt::format("NVRTC is missing ({}); install the CUDA Toolkit or warpsmith[cu13], or set CUDA_HOME",
                    error.what()));
  }
}

#define NVRTC(name) WARPSMITH_IMPORT(library(), name)

std::pair<int, int> version() {
  std::pair<int, int> number;
  NVRTC(nvrtcVersion)(&number.first, &number.second);
  return number;
}

constexpr const char* usual_options = "--std=c++20 --device-as-default-execution-space";

std::vector<std::string> options_for(const Program& program) {
  std::vector<std::string> options{"--ptxas-options=-v",
                                   "--gpu-architecture=" + program.target.compiler_name()};
  std::istringstream words(program.options.empty() ? usual_options : program.options);
  const auto names_standard = [](const std::string& word) { return word.find("-std") <= 1; };
  for (std::string word; words >> word;) {
    if (!names_standard(word) || std::ranges::none_of(program.own_options, names_standard))
      options.push_back(word);
  }
  options.insert(options.end(), program.own_options.begin(), program.own_options.end());
  // From 12.9 on, NVRTC starts the driver to reach a cache of its own, whose hits come without the compiler's
  // report.
  if (version() >= std::pair(12, 9)) options.emplace_back("--no-cache");
  return options;
}

}  // namespace

Toolchain nvrtc_toolchain(const Installation& installation) {
  const auto [major, minor] = version();
  int count = 0;
  NVRTC(nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> architectures(static_cast<std::size_t>(count));
  NVRTC(nvrtcGetSupportedArchs)(architectures.data());
  return {fmt::format("NVRTC {}.{}", major, minor), usual_options, runtime_hash(installation), architectures};
}

Binary compile_with_nvrtc(const Installation& installation, const Program& program) {
  // NVRTC looks for its built-ins on the system's path only; once loaded, they are found by name.
  static const SharedLibrary builtins(
      {fmt::format("libnvrtc-builtins.so.{}.{}", version().first, version().second)}, {library().folder()});
  auto options = options_for(program);
  auto folders = toolkit_headers(library().folder());
  folders.insert(folders.begin(), {installation.kernels(), installation.runtime()});
  for (const auto& folder : folders) options.push_back("--include-path=" + folder.string());
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const auto& option : options) pointers.push_back(option.c_str());

  nvrtcProgram handle = nullptr;
  NVRTC(nvrtcCreateProgram)(&handle, program.source.c_str(), "generated", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&handle,
                                                                            NVRTC(nvrtcDestroyProgram));
  const std::string kernel = "&" + program.kernel;
  if (!program.kernel.empty()) NVRTC(nvrtcAddNameExpression)(handle, kernel.c_str());
  const nvrtcResult result =
      NVRTC(nvrtcCompileProgram)(handle, static_cast<int>(pointers.size()), pointers.data());
  std::size_t size = 0;
  NVRTC(nvrtcGetProgramLogSize)(handle, &size);
  std::string log(size, '\0');
  NVRTC(nvrtcGetProgramLog)(handle, log.data());
  std::erase(log, '\0');
  if (result == NVRTC_ERROR_OUT_OF_MEMORY) throw std::bad_alloc();
  if (result == NVRTC_ERROR_COMPILATION || (result != NVRTC_SUCCESS && !program.own_options.empty()))
    return {Status::compile_error, first_error(log)};
  if (result != NVRTC_SUCCESS) {
    throw MachineError(
        fmt::format("NVRTC cannot compile for {}: {}", program.target.compiler_name(), first_error(log)));
  }

  Binary binary;
  const char* entry = "";
  if (!program.kernel.empty()) NVRTC(nvrtcGetLoweredName)(handle, kernel.c_str(), &entry);
  binary.entry = entry;
  NVRTC(nvrtcGetCUBINSize)(handle, &size);
  binary.image.resize(size);
  NVRTC(nvrtcGetCUBIN)(handle, binary.image.data());
  binary.resources = resources_in(log);
  return binary;
}

}  // namespace warpsmith
