#include "app/commands/commands.hpp"
#include "engine/compile/cache.hpp"
#include "engine/compile/pool.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

void expect_pass(const CheckOptions& options) {
  const CheckReport report = check(options);
  for (const auto& variant : report.variants) {
    INFO(variant.entry << " " << variant.template_name << " " << describe(variant.genes) << ": "
                       << variant.outcome.reason);
    CHECK((variant.outcome.ok() || variant.outcome.status == Status::skipped));
  }
  CHECK(report.unchecked.empty());
}

TEST_CASE("the shipped jobs pass on the emulator") {
  for (const auto& job : fs::directory_iterator(source_folder() / "configs"))
    expect_pass({.file = job, .device = cpu_device, .variants = 2, .jobs = 2});
}

TEST_CASE("the portable templates take any shape") {
  const Scratch scratch;
  const fs::path job = scratch.write("job.yaml", R"(workload:
    - {operator: gemm, shape: {M: 19, N: 37, K: 45}}
    - {operator: sgemm, templates: portable, shape: {M: 19, N: 37, K: 45}, space: {BM: 32, BN: 32, BK: 16, WM: 16, WN: 16, STAGES: 2}}
    - {operator: softmax, shape: {M: 5, N: 1001}}
    - {operator: transpose, shape: {M: 35, N: 67}})");
  expect_pass({.file = job, .device = cpu_device, .variants = 3, .jobs = 2});
}

TEST_CASE("every operator has a template for each architecture from Ampere on") {
  const Scratch scratch;
  std::string workload = "workload:\n";
  for (const auto& name : Library().operator_names()) workload += "  - operator: " + name + "\n";
  for (const char* name : {"sm_80", "sm_89", "sm_90a", "sm_100", "sm_120"}) {
    INFO(name);
    const Target target = Target::named(name);
    expect_pass({.file = scratch.write("job.yaml", workload),
                 .device = cpu_device,
                 .arch = target,
                 .variants = 1,
                 .jobs = 2,
                 .compile_only = true});
    CompilerPool compilers;
    for (const char* own : {"harness.cu", "stopwatch.cu", "ceilings.cu"})
      CHECK(compilers.compile({runtime_file(own), Backend::gpu, target}).reason.empty());
  }
}

TEST_CASE("variants of the Hopper templates compile") {
  for (const char* file : {"templates/gemm/hopper.kern", "templates/sgemm/hopper.kern"}) {
    CHECK(check({.file = source_folder() / file,
                 .device = cpu_device,
                 .variants = 12,
                 .jobs = 2,
                 .compile_only = true})
              .count(Status::ok) == 12);
  }
}

TEST_CASE("the design's examples pass as they stand") {
  const auto examples = shared_data("examples");
  if (!examples) return;
  for (const char* file : {"transpose/tiled.kern", "softmax/warp_rows.kern", "job.yaml", "workload.yaml"}) {
    expect_pass({.file = *examples / file, .device = cpu_device, .variants = 2, .jobs = 2});
  }
}

}  // namespace
}  // namespace warpsmith::test
