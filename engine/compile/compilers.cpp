#include "engine/compile/compilers.hpp"

#include <set>
#include <sstream>

#include "base/text.hpp"
#include "engine/compile/cache.hpp"
#include "engine/wire.hpp"

namespace warpsmith {
namespace {

std::string emulator_headers(const Installation& installation) {
  std::string all = installed_file(installation.kernels() / "emulated_cuda.cuh") +
                    installed_file(installation.kernels() / "emulated_math.cuh") +
                    installed_file(installation.kernels() / "emulator_abi.hpp");
  std::set<fs::path> paths;
  for (const auto& entry : fs::recursive_directory_iterator(installation.kernels() / "emulated")) {
    if (entry.is_regular_file()) paths.insert(entry.path());
  }
  for (const auto& path : paths) all += read_bytes(path).value_or("");
  return all;
}

}  // namespace

const std::string& runtime_hash(const Installation& installation) {
  static const std::string hash = [&] {
    std::string all;
    for (const char* name :
         {"warpsmith.cuh", "reference.cuh", "harness.cu", "harness_abi.hpp", "stopwatch.cu", "plain.cuh",
          "standard.cuh", "views.cuh", "hooks.cuh", "maths.cuh", "integer_maths.cuh"})
      all += installed_file(installation.kernels() / name);
    return fingerprint({all});
  }();
  return hash;
}

std::string first_error(const std::string& log) {
  constexpr std::size_t longest = 400;
  std::istringstream lines(log);
  std::string line;
  while (std::getline(lines, line) && !mentions(line, "error") && !mentions(line, "fatal") &&
         line.find("undefined reference") == std::string::npos) {
  }
  if (line.empty()) line = log;
  // NVRTC writes file(line): error.
  const auto close = line.find("): ");
  const auto open = line.rfind('(', close);
  if (close != std::string::npos && open != std::string::npos &&
      parse_integer(line.substr(open + 1, close - open - 1))) {
    line.erase(close, 1)[open] = ':';
  }
  return std::string(cut_short(normalise_text(std::string(trimmed(line))), longest));
}

Binary compile(const Installation& installation, const Program& program) {
  const bool gpu = program.backend == Backend::gpu;
  std::string compiler;
  if (gpu) {
    const Toolchain toolchain = nvrtc_toolchain(installation);
    compiler = toolchain.compiler + toolchain.options;
  } else {
    static const std::string headers = emulator_headers(installation);
    compiler = host_compiler() + headers;
  }
  const std::string key =
      fingerprint({WARPSMITH_VERSION, compiler, runtime_hash(installation), encode(program)});
  if (const auto cached = cache_read(key)) return decode<Binary>(*cached);
  Binary binary =
      gpu ? compile_with_nvrtc(installation, program) : compile_for_emulator(installation, program);
  // A failure may be the machine's (a full disk, a missing header), so it is tried again next time.
  if (binary.status == Status::ok) cache_write(key, encode(binary));
  return binary;
}

}  // namespace warpsmith
