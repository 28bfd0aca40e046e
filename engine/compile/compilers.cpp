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

// The largest number that stands just before `unit` anywhere in the compiler's report.
std::int64_t largest_before(const std::string& log, const std::string& unit) {
  std::int64_t largest = 0;
  for (auto end = log.find(unit); end != std::string::npos; end = log.find(unit, end + 1)) {
    const auto start = log.rfind(' ', end - 1) + 1;
    largest = std::max(largest, parse_integer(log.substr(start, end - start)).value_or(0));
  }
  return largest;
}

// NVRTC is several times as fast, but has none of the host's headers.
Binary compile_for_gpu(const Installation& installation, const Program& program) {
  Binary binary = compile_with_nvrtc(installation, program);
  if (binary.status == Status::ok || program.with_host_code.empty()) return binary;
  if (!find_nvcc().empty()) return compile_with_nvcc(installation, program);
  binary.reason +=
      " (from NVRTC; nvcc, which takes host code and its headers too, was not found: install the CUDA "
      "Toolkit, or set WARPSMITH_NVCC)";
  return binary;
}

}  // namespace

Resources resources_in(const std::string& log) {
  return {largest_before(log, " registers"), largest_before(log, " bytes spill stores"),
          largest_before(log, " bytes smem")};
}

const std::string& runtime_hash(const Installation& installation) {
  static const std::string hash = [&] {
    std::string all;
    for (const char* name :
         {"warpsmith.cuh", "reference.cuh", "harness.cu", "harness_abi.hpp", "stopwatch.cu", "plain.cuh",
          "standard.cuh", "views.cuh", "hooks.cuh", "maths.cuh", "integer_maths.cuh", "fp8_bits.cuh"})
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
    if (!program.with_host_code.empty()) compiler += find_nvcc();
  } else {
    static const std::string headers = emulator_headers(installation);
    compiler = host_compiler() + headers;
  }
  const std::string key =
      fingerprint({WARPSMITH_VERSION, compiler, runtime_hash(installation), encode(program)});
  if (const auto cached = cache_read(key)) return decode<Binary>(*cached);
  Binary binary = gpu ? compile_for_gpu(installation, program) : compile_for_emulator(installation, program);
  // A failure may be the machine's (a full disk, a missing header), so it is tried again next time.
  if (binary.status == Status::ok) cache_write(key, encode(binary));
  return binary;
}

}  // namespace warpsmith
