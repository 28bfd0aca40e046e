#include "app/jobs/job.hpp"
#include "base/statistics.hpp"
#include "engine/build.hpp"
#include "engine/floor.hpp"
#include "engine/judge/shrinking.hpp"
#include "engine/kernels/harness_abi.hpp"
#include "search/arms.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

Operator library_operator(const std::string& name) { return library().find_operator({name, {}}, "/nowhere"); }

TEST_CASE("the interval of a speed-up is the sign test's") {
  std::vector<double> baseline(41);
  for (std::size_t i = 0; i < baseline.size(); ++i) baseline[i] = static_cast<double>(i + 1);
  const Ratio ratio = speedup(baseline, std::vector<double>(41, 1));
  CHECK(ratio.value == 21);
  CHECK(ratio.low == 14);
  CHECK(ratio.high == 28);
}

TEST_CASE("under drift and outliers equal kernels tie and a slower one is found") {
  Rng rng(1);
  int ties = 0;
  int found = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::array<std::vector<double>, 3> samples;
    for (int round = 0; round < 41; ++round) {
      for (std::size_t i = 0; i < 3; ++i)
        samples[i].push_back((100 + round) * (1 + 0.02 * standard_normal(rng)) * (rng.chance(0.03) ? 2 : 1) *
                             (i == 2 ? 1.05 : 1));
    }
    ties += speedup(samples[0], samples[1]).measurable() ? 0 : 1;
    found += speedup(samples[0], samples[2]).high < 1 ? 1 : 0;
  }
  CHECK(ties >= 380);
  CHECK(found >= 396);
}

TEST_CASE("racing dismisses losers early and samples contenders more") {
  const auto samples_needed = [](double time, double best) {
    std::vector<double> samples;
    while (!race_is_decided(samples, best)) samples.push_back(time);
    return samples.size();
  };
  CHECK(samples_needed(200, 100) == 2);
  CHECK(samples_needed(110, 100) == 4);
  CHECK(samples_needed(101, 100) == 11);
  CHECK(samples_needed(100, 0) == 11);
  CHECK(samples_needed(1e6, 100) == 1);
}

TEST_CASE("the floor is a launch and the arithmetic, or a copy of as many bytes if that takes longer") {
  const Ceilings card{2e12, 1e12, {1e12, 1e13, 5e14, 1e15, 1e15, 2e15}, 0x1p20};
  const Floor gemm =
      floor_of(library_operator("gemm"), {{"M", 4096}, {"N", 4096}, {"K", 4096}}, card, {3, 40});
  CHECK((gemm.bound == Bound::tensor && near(gemm.time_us, 3 + 137.438953)));
  CHECK(near(
      floor_of(library_operator("gemm_fp8"), {{"M", 4096}, {"N", 4096}, {"K", 4096}}, card, {3, 40}).time_us,
      3 + 137.438953 / 2));
  const Floor row = floor_of(library_operator("gemm"), {{"M", 1}, {"N", 4096}, {"K", 4096}}, card, {3, 15});
  CHECK((row.bound == Bound::memory && row.time_us == 15));
  CHECK(near(floor_of(library_operator("gemm"), {{"M", 4096}, {"N", 4096}, {"K", 4096}}, card, {1, 40, 5e14})
                 .time_us,
             1 + 2 * 137.438953));
}

TEST_CASE("the floor of an f32 product rises with its accuracy, as far as the card needs") {
  const auto floors = [](const char* op, double f32_rate) {
    const Ceilings card{2e12, 1e12, {1e12, f32_rate, 5e14, 1e15, 1e15}};
    const Shape shape{{"M", 5000}, {"N", 5000}, {"K", 5000}};
    const Setting setting{.floor_us = floor_of(library_operator(op), shape, card, {}).time_us,
                          .roofline = roofline_of(library_operator(op), shape, card)};
    return std::vector{std::lround(setting.floor_at(3e-4)), std::lround(setting.floor_at(5e-6)),
                       std::lround(setting.floor_at(1e-6))};
  };
  CHECK(floors("sgemm", 5e13) == std::vector<long>{500, 750, 1000});
  CHECK(floors("sgemm", 5e14) == std::vector<long>{500, 500, 500});
  CHECK(floors("gemm", 5e13) == std::vector<long>{250, 250, 250});
}

TEST_CASE("the floor counts the parts that an operator touches, and no launch that a chain can hide") {
  const Operator op = read_operator(make_source("append.op", R"(
      op append {
        dims M = 2, N = 1000000;
        in f32 w[M, N];
        inout f32 cache[50, N];
        reads 0 of cache;
        writes M * N of cache;
        settled w;
        tolerance exact;
        reference cache[m, n] { return m < M ? w(m, n) : cache(m, n); }
      })"));
  const Traffic traffic = traffic_of(op, op.default_shape());
  CHECK((traffic.read == 8e6 && traffic.written == 8e6));
  const Ceilings card{2e12, 1e12, {1e12, 1e12, 1e12, 1e12, 1e12}};
  CHECK(std::lround(floor_of(op, op.default_shape(), card, {2, 11}).time_us) == 9);
  CHECK(std::lround(floor_of(op, op.default_shape(), card, {2, 9}).time_us) == 8);
  CHECK(usual_timing(op, {{"M", 50}, {"N", 1000000}}) == Timing::graph);
}

TEST_CASE("the floor does not count a read of a recorded output, which the kernel may never make") {
  Operator op = read_operator(make_source("negate.op", R"(
      op negate { dims N = 100; inout f32 y[N]; tolerance exact; reference y[n] { return -y(n); } })"));
  CHECK(traffic_of(op, op.default_shape()).read == 400);
  op.tensors.front().expected.emplace();
  CHECK(traffic_of(op, op.default_shape()).read == 0);
}

TEST_CASE("small work is timed in a graph unless the job says otherwise") {
  CHECK(usual_timing(library_operator("rmsnorm"), {{"M", 16}, {"N", 4096}}) == Timing::graph);
  CHECK(usual_timing(library_operator("rmsnorm"), {{"M", 4096}, {"N", 4096}}) == Timing::cold);
  CHECK(usual_timing(library_operator("gemm"), {{"M", 1500}, {"N", 1500}, {"K", 1500}}) == Timing::cold);
  const Scratch scratch;
  const auto entries = [&](const char* text) {
    return read_job(scratch.write("job.yaml", text), library()).entries;
  };
  const auto both = entries("{timing: Graph, workload: [{operator: rope}, {operator: rope, timing: cold}]}");
  CHECK((both[0].timing == Timing::graph && both[1].timing == Timing::cold));
  CHECK_CONTAINS(input_error([&] { entries("operator: rope\ntiming: warm"); }),
                 "job.yaml:2:9: error: 'timing' is cold or graph");
}

TEST_CASE("every slot of a sample leads back to its index") {
  for (const int extent : {1, 32, 33, 64, 65, 1952, 1953, 2049, 4000, 32768}) {
    const abi::Sample sample{extent};
    for (int index = 0; index < extent; ++index) {
      const int slot = sample.slot_of(index);
      if (index == 0 || index >= extent - 32) REQUIRE(slot >= 0);
      if (slot >= 0) REQUIRE((slot < sample.slots() && sample.index_at(slot) == index));
    }
  }
}

TEST_CASE("shrinking keeps a shape's evenness and a template's requirements") {
  const Operator op = library_operator("transpose");
  CHECK(shrunk_to_emulate(op, {{"M", 8192}, {"N", 8192}}, [](const Shape&) { return true; }) ==
        Shape{{"M", 64}, {"N", 4096}});
  CHECK(shrunk_to_emulate(op, {{"M", 1001}, {"N", 3000}}, [](const Shape&) { return true; }) ==
        Shape{{"M", 105}, {"N", 1976}});
  CHECK(shrunk_to_emulate(op, {{"M", 8192}, {"N", 8192}}, [](const Shape& shape) {
          return shape.at("M") >= 512;
        }) == Shape{{"M", 512}, {"N", 512}});
}

TEST_CASE("a compiler that overruns is killed and the pool goes on") {
  CompilerPool hasty(workers(), "", 1e-4);
  const Binary binary = hasty.compile({"#error slow", Backend::gpu, {}});
  CHECK((binary.status == Status::timeout && binary.inconclusive));
  CHECK(hasty.toolchain().compiler.starts_with("NVRTC"));
}

TEST_CASE("genes that change nothing give the same code hash") {
  const Scratch scratch;
  scratch.write("triple.op", triple_operator());
  const auto opened = library().open_template(
      scratch.write("plain.kern", triple_template("choice C in {1, 2, 3};", "if (C == 3) __syncthreads();")));
  CompilerPool compilers{workers()};
  const auto build = [&](const char* value) {
    return build_variant(compilers, opened.first, opened.second, {{"C", value}}, opened.first.default_shape(),
                         {})
        .outcome;
  };
  CHECK(build("1").code_hash == build("2").code_hash);
  CHECK(build("1").code_hash != build("3").code_hash);
  CHECK(build("1").resources.registers > 0);
}

}  // namespace
}  // namespace warpsmith::test
