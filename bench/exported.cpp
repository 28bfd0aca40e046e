// warpsmith-exported LIBRARY.so N K M...: times a bf16 GEMM's C++ export, named `tuned` and built as a shared
// library, beside the fastest of cuBLASLt's algorithms. Prints, for each M, both times and how far apart the
// results are.
#include <fmt/format.h>

#include <bit>

#include "base/random.hpp"
#include "base/shared_library.hpp"
#include "base/statistics.hpp"
#include "engine/compile/pool.hpp"
#include "engine/cuda/cublaslt.hpp"
#include "engine/judge/harness.hpp"

namespace warpsmith {
namespace {

using ExportedRun = const char* (*)(int function, void* const* tensors, const std::int64_t* dims,
                                    void* stream, void* scratch, std::size_t* scratch_bytes);
using Call = std::function<void()>;

std::string compiled(const char* file) {
  const auto installation = Installation::of_this_program();
  CompilerPool compilers(Workers{installation});
  return compilers
      .compile({installed_file(installation.kernels() / file), Backend::gpu, describe_gpu(0).target})
      .image;
}

Buffer random_matrix(Harness& harness, std::int64_t rows, std::int64_t columns, std::uint64_t seed) {
  const auto count = static_cast<std::uint64_t>(rows * columns);
  Buffer matrix = harness.device().allocate(2 * count);
  harness.generate(matrix.address, Type::bf16, count, static_cast<std::uint64_t>(columns), {.seed = seed});
  return matrix;
}

// The first call of each loads its code, and is not timed.
std::vector<double> interleaved_us(Device& device, const std::vector<Call>& calls, int rounds) {
  Rng rng(1);
  std::vector<std::size_t> order;
  for (const auto& call : calls) {
    call();
    order.push_back(order.size());
  }
  std::vector<std::vector<double>> samples(calls.size());
  for (int round = 0; round < rounds; ++round) {
    rng.shuffle(order);
    for (const std::size_t i : order) samples[i].push_back(device.time(calls[i]));
  }
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (const auto& each : samples) medians.push_back(median(each));
  return medians;
}

double distance(Device& device, const Buffer& got, const Buffer& wanted) {
  const auto values = [&](const Buffer& buffer) {
    std::vector<std::uint16_t> bits(buffer.bytes / 2);
    device.read(bits.data(), buffer.address, buffer.bytes);
    return bits;
  };
  const auto number = [](std::uint32_t bits) { return double{std::bit_cast<float>(bits << 16U)}; };
  const auto ours = values(got);
  const auto theirs = values(wanted);
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    error += std::pow(number(ours[i]) - number(theirs[i]), 2);
    size += std::pow(number(theirs[i]), 2);
  }
  return std::sqrt(error / size);
}

void compare(Harness& harness, ExportedRun run, const Matmul& matmul) {
  constexpr int trial_rounds = 5;
  constexpr int rounds = 41;
  Device& device = harness.device();
  const Buffer x = random_matrix(harness, matmul.m, matmul.k, 1);
  const Buffer w = random_matrix(harness, matmul.n, matmul.k, 2);
  const Buffer ours = random_matrix(harness, matmul.m, matmul.n, 3);
  const Buffer theirs = random_matrix(harness, matmul.m, matmul.n, 4);
  const Call exported = [&] {
    const auto pointer = [](const Buffer& buffer) { return reinterpret_cast<void*>(buffer.address); };
    const std::array tensors{pointer(x), pointer(w), pointer(ours)};
    const std::array dims{matmul.m, matmul.n, matmul.k};
    if (const char* error = run(0, tensors.data(), dims.data(), nullptr, nullptr, nullptr))
      throw std::runtime_error(error);
  };
  std::vector<Call> algorithms;
  const auto routines = cublaslt_routines(device, matmul);
  for (const auto& algorithm : routines.front().algorithms)
    algorithms.emplace_back([&] { algorithm(x.address, w.address, theirs.address); });
  const auto trials = interleaved_us(device, algorithms, trial_rounds);
  const auto fastest = static_cast<std::size_t>(std::ranges::min_element(trials) - trials.begin());
  const auto times = interleaved_us(device, {exported, algorithms.at(fastest)}, rounds);
  fmt::print("{} {} {} {}\n", matmul.m, times[0], times[1], distance(device, ours, theirs));
}

void compare_all(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4) throw std::runtime_error("usage: warpsmith-exported LIBRARY.so N K M...");
  const fs::path path = fs::absolute(arguments[0]);
  const SharedLibrary library({path.filename()}, {path.parent_path()});
  const auto device = open_gpu(0, compiled("stopwatch.cu"));
  Watchdog watchdog([](const Reply&) { std::abort(); });
  Harness harness(*device, watchdog, compiled("harness.cu"));
  for (const auto& rows : std::span(arguments).subspan(3)) {
    compare(harness, library.symbol<ExportedRun>("tuned_run"),
            {.m = std::stoll(rows), .n = std::stoll(arguments[1]), .k = std::stoll(arguments[2])});
  }
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) {
  try {
    warpsmith::compare_all({arguments + 1, arguments + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
