// The judge's timed path, which otherwise only a GPU takes.
#include <set>
#include "engine/judge/contest.hpp"
#include "engine/runner.hpp"
#include "tests/session.hpp"

namespace warpsmith::test {
namespace {

// The emulator, calling itself a GPU, with the times that it is told.
class ScriptedDevice final : public Device {
 public:
  ScriptedDevice() { info_.ordinal = 0; }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  Buffer allocate(std::size_t bytes) override { return cpu_->allocate(bytes); }
  void fill(Address to, std::uint8_t byte, std::size_t bytes) override { cpu_->fill(to, byte, bytes); }
  void copy(Address to, Address from, std::size_t bytes) override { cpu_->copy(to, from, bytes); }
  void write(Address to, const void* from, std::size_t bytes) override { cpu_->write(to, from, bytes); }
  void read(void* to, Address from, std::size_t bytes) override { cpu_->read(to, from, bytes); }
  std::unique_ptr<Module> load(const std::string& image) override { return cpu_->load(image); }
  TensorMap tensor_map(const launcher::Map& map, const launcher::Placed& array, Type type) override {
    return cpu_->tensor_map(map, array, type);
  }
  void disturb(std::uint8_t poison, std::uint64_t /*round*/) override { cpu_->disturb(poison, 0); }
  void write_late(const std::vector<LateWrite>& writes, std::uint8_t filling) override {
    cpu_->write_late(writes, filling);
  }
  Counted count(Depth depth, const std::function<void()>& prepare,
                const std::function<void()>& work) override {
    return cpu_->count(depth, prepare, work);
  }

  double time(const std::function<void()>& work) override {
    if (works_when_timed) work();
    return script[timed++ % script.size()];
  }

  std::function<void()> record(const std::function<void()>& work) override {
    return [this, work] {
      ++graphs_run;
      work();
    };
  }

  void set_memory(std::int64_t bytes) { info_.memory_bytes = bytes; }

  std::vector<double> script;
  std::size_t timed = 0;
  std::size_t graphs_run = 0;
  bool works_when_timed = true;

 private:
  // With one SM, the judge's own kernels have few blocks.
  std::unique_ptr<Device> cpu_ = open_emulator({.sms = 1});
  DeviceInfo info_ = cpu_->info();
};

struct Timed {
  Scratch scratch;
  fs::path file = scratch.write("triple.op",
                                "op triple { dims M = 2, N = 32; in f32 x[M, N]; out f32 y[M, N]; stress 1; "
                                "tolerance 1e-5; reference y[m, n] { return 3 * x(m, n); } }");
  Entry entry = read_job(scratch.write("plain.kern", triple_template("")), library()).entries.front();
  CompilerPool compilers{workers()};
  ScriptedDevice device;
  Watchdog watchdog{[](const Reply&) { std::abort(); }};
  Harness harness{
      device, watchdog,
      compilers.compile({installed_file(installation().kernels() / "harness.cu"), Backend::cpu, {}}).image};
  Candidate candidate =
      build_variant(compilers, entry.op, entry.templates[0], {}, entry.shape, {}, true).candidate;
  Problem problem{
      entry.op,
      entry.shape,
      1,
      compile_rendered(compilers, render_references(entry.op, entry.shape, {}), Backend::cpu, {}).candidate,
      {10}};
  Arena arena{harness, problem};

  Outcome evaluate(std::vector<double> script, std::vector<Rival> front) {
    device.script = std::move(script);
    device.timed = 0;
    return arena.judge.evaluate(candidate, {.front = std::move(front), .timeout_seconds = 600});
  }
};

TEST_CASE_METHOD(Timed, "a time is the median of its samples, and a new leader goes through the battery") {
  const Outcome first = evaluate({50, 51, 900, 49}, {});
  CHECK((first.ok() && first.samples == 11 && first.time_us == 51 && first.checks.full));
  // The run that loads the code is checked, but not timed.
  CHECK((device.timed == 11 && first.checks.runs > 12));
}

TEST_CASE_METHOD(Timed, "a variant that is far behind is dropped early, unless it is more accurate") {
  const Outcome behind = evaluate({200}, {{0, 100}});
  CHECK((behind.ok() && behind.samples == 2 && !behind.checks.full));
  const Outcome accurate = evaluate({200}, {{1e-3, 100}});
  CHECK((accurate.samples == 11 && accurate.checks.full));
}

TEST_CASE_METHOD(Timed, "a time below the floor is flagged, and goes through the battery") {
  const Outcome outcome = evaluate({5}, {{0, 1}});
  CHECK((outcome.below_floor && outcome.checks.full));
}

TEST_CASE_METHOD(Timed, "a leader's battery may be deferred, unless its time is below the floor") {
  for (const double time_us : {50, 5}) {
    device.script = {time_us};
    const Outcome outcome = arena.judge.evaluate(candidate, {.timeout_seconds = 600, .defers_battery = true});
    CHECK((outcome.ok() && outcome.checks.full == (time_us == 5)));
  }
}

TEST_CASE_METHOD(Timed, "the timed runs are checked too") {
  device.works_when_timed = false;
  const Outcome outcome = evaluate({50}, {});
  CHECK(outcome.status == Status::wrong);
  CHECK_CONTAINS(outcome.reason, "never written");
}

TEST_CASE_METHOD(Timed, "a passing problem samples its reference, and still catches a wrong run") {
  Problem other = problem;
  other.passing = true;
  Arena passing(harness, other);
  CHECK(passing.judge.first_case().inputs.sampling != Sampling::none);
  Torch torch(installation());
  device.script = {7};
  for (const bool works : {true, false}) {
    device.works_when_timed = works;
    const Contest contest{.problem = other, .candidates = {candidate}, .rounds = 1, .timeout_seconds = 600};
    CHECK(hold_contest(passing, torch, contest).entrants.at(0).failure.empty() == works);
  }
}

TEST_CASE_METHOD(Timed, "a contest takes one sample of each entrant a round, and drops the first round") {
  device.script = {999, 999, 999, 7, 7, 7, 8, 8, 8};
  Torch torch(installation());
  const auto entrants = hold_contest(arena, torch,
                                     {.problem = problem,
                                      .candidates = {candidate, candidate},
                                      .copy = true,
                                      .rounds = 2,
                                      .timeout_seconds = 600})
                            .entrants;
  REQUIRE(entrants.size() == 3);
  for (const auto& entrant : entrants) CHECK(entrant.samples_us == std::vector<double>{7, 8});
  CHECK(entrants.back().kind == EntrantKind::copy);
}

TEST_CASE_METHOD(Timed, "a graph's time is shared among its legs, and a slow call gets fewer") {
  device.script = {240, 24000, 2000};
  Stopwatch stopwatch(device, Timing::graph, 1e6);
  std::vector<std::size_t> legs;
  const auto call = [&](std::size_t leg) { legs.push_back(leg); };
  CHECK(stopwatch.sample(call, true) == 10);
  CHECK((device.graphs_run == 1 && legs.size() == 24 && legs.back() == 23));
  // A thousand calls come first, once it is known how long they take.
  CHECK(stopwatch.sample(call, true) == 1000);
  CHECK((device.graphs_run == 1 + 41 + 1 && stopwatch.legs() == 2));
  CHECK(stopwatch.sample(call, false) == 1000);
  CHECK(Stopwatch(device, Timing::graph, 1e9).legs() == 2);
}

TEST_CASE_METHOD(Timed, "the legs of a graph have tensors of their own, and are checked") {
  problem.timing = Timing::graph;
  Judge judge(harness, problem);
  LoadedVariant variant(device, candidate);
  std::set<Address> outputs;
  Lineup lineup = judge.line_up([&](const Testbed& testbed) {
    outputs.insert(testbed.array("y").address());
    return variant.enter(testbed);
  });
  CHECK(outputs.size() == 24);
  device.script = {48};
  lineup.legs[22].launch = [] {};
  const Trial trial = judge.time(lineup, 0, false, 600);
  CHECK((trial.fault.empty() && trial.time_us == 2));
  CHECK_CONTAINS(judge.time(lineup, 1, false, 600).fault, "never written");
}

TEST_CASE_METHOD(Timed, "a reference whose temps would not fit is computed for a sample") {
  scratch.write("own.op", R"(op own {
    dims S = 300 varies, H = 2; in f32 x[S, H]; out f32 y[S, H]; temp product[H, S, S]; tolerance 1e-4; stress 1;
    reference product[h, i, j] { return x(i, h) * x(j, h) * x(j, h); }
    reference y[i, h] { double sum = 0; for (int j = 0; j < S; ++j) sum += product(h, i, j); return sum; } })");
  const auto judged = [&](const std::string& factor) {
    const Entry own = read_job(scratch.write("own.kern", R"(kernel k : own { grid S, H; block 1; cuda {
      float sum = 0; for (int j = 0; j < S; ++j) sum += x(j, blockIdx.y) * x(j, blockIdx.y);
      y(blockIdx.x, blockIdx.y) = x(blockIdx.x, blockIdx.y) * sum * ()" +
                                                             factor + "); } }"),
                               library())
                          .entries.front();
    const Problem large{
        own.op, own.shape, 1,
        compile_rendered(compilers, render_references(own.op, own.shape, {}), Backend::cpu, {}).candidate};
    return Judge(harness, large)
        .evaluate(build_variant(compilers, own.op, own.templates[0], {}, own.shape, {}, true).candidate,
                  {.full = true, .timed = false, .timeout_seconds = 600});
  };
  device.set_memory(2'000'000);
  const Outcome right = judged("1");
  CHECK((right.ok() && right.checks.sampled));
  // That is as far as the memory let it be checked.
  CHECK(right.checks.limits == Shape{{"S", 338}});
  CHECK_CONTAINS(judged("blockIdx.x == 290 ? 2 : 1").reason, "y[290, ");
}

}  // namespace
}  // namespace warpsmith::test
