#include "engine/runner.hpp"

#include <fmt/format.h>

#include <future>

#include "engine/build.hpp"
#include "engine/judge/shrinking.hpp"
#include "engine/judge/testbed.hpp"
#include "engine/support.hpp"
#include "engine/wire.hpp"

namespace warpsmith {
namespace {

// A worker keeps its own deadlines. This one is for a worker that is stuck in the driver.
constexpr double backstop_seconds = 3600;

bool machines_fault(const Reply& reply) {
  const auto* fault = std::get_if<Fault>(&reply);
  return fault != nullptr && fault->inconclusive;
}

}  // namespace

Runner::Runner(CompilerPool& compilers, int ordinal, const Target& emulated)
    : compilers_(compilers), identity_{ordinal, emulated} {
  device_ = expect<DeviceInfo>(ask(identity_));
  if (!device_.emulated()) check_support(device_, compilers.toolchain());
}

Reply Runner::exchange(const Request& request) {
  const auto answer = worker_->ask(encode(request), backstop_seconds);
  const Status status = worker_->overran() ? Status::timeout : Status::crash;
  Reply reply = answer ? decode<Reply>(*answer) : death_of(*worker_, status, "it ended the worker");
  if (std::holds_alternative<Fault>(reply)) worker_.reset();
  return reply;
}

std::string Runner::compile_own(const char* file) {
  Binary binary = compilers_.compile({installed_file(compilers_.workers().installation.kernels() / file),
                                      device_.emulated() ? Backend::cpu : Backend::gpu, device_.target});
  if (binary.status != Status::ok)
    throw MachineError("cannot compile warpsmith's own kernels: " + binary.reason);
  return std::move(binary.image);
}

Reply Runner::ask_once(const Request& request) {
  const bool identifies = std::holds_alternative<Identify>(request);
  if (!open_ && !identifies) {
    auto stopwatch = std::async([this] { return device_.emulated() ? "" : compile_own("stopwatch.cu"); });
    open_ = Open{compile_own("harness.cu"), stopwatch.get()};
  }
  if (!worker_) {
    worker_ = compilers_.workers().start(WorkerRole::device);
    opened_ = used_ = false;
    Reply reply = exchange(identity_);
    if (identifies || machines_fault(reply)) return reply;
    expect<DeviceInfo>(std::move(reply));
  }
  if (!opened_ && open_) {
    Reply reply = exchange(*open_);
    if (machines_fault(reply)) return reply;
    expect<Done>(std::move(reply));
    opened_ = true;
  }
  return exchange(request);
}

Reply Runner::ask(const Request& request) {
  for (int attempt = 1;; ++attempt) {
    Reply reply = ask_once(request);
    if (!machines_fault(reply) || attempt == worker_attempts) return reply;
  }
}

const Ceilings& Runner::ceilings() {
  if (!ceilings_)
    ceilings_ = device_.emulated() ? Ceilings{} : expect<Ceilings>(ask(MeasureCeilings{ceilings_image()}));
  return *ceilings_;
}

const std::string& Runner::ceilings_image() {
  if (ceilings_image_.empty()) ceilings_image_ = compile_own("ceilings.cu");
  return ceilings_image_;
}

double Runner::control_us() {
  const Reply reply = ask(Control{ceilings_image()});
  // The last candidate may have left the worker unwell. A fresh one has no such excuse.
  return expect<Control>(std::holds_alternative<Fault>(reply) ? ask(Control{ceilings_image()}) : reply)
      .time_us;
}

Counters Runner::count(const Problem& problem, const Candidate& candidate, Depth depth) {
  if (counting_attempts_left_ == 0) return {};
  const Reply reply = ask(Count{problem, candidate, depth});
  try {
    auto [counters, missing] = expect<Counted>(reply);
    if (!missing.empty()) missing_counters_ = "some hardware counters are missing: " + missing;
    return std::move(counters);
  } catch (const MachineError& error) {
    counting_attempts_left_ = std::holds_alternative<Fault>(reply) ? counting_attempts_left_ - 1 : 0;
    missing_counters_ = fmt::format(
        "no hardware counters were read: {}. The findings come from the roofline and the compiler's report",
        error.what());
    return {};
  }
}

void Runner::check_fits(const Operator& op, const Shape& shape, const Location& written_at) const {
  const double bytes = judge_bytes(op, shape, device_);
  if (bytes <= 0.95 * static_cast<double>(device_.memory_bytes)) return;
  fail(written_at.file ? written_at : op.where,
       fmt::format("{} does not fit in memory: with its references it takes {:.1f} GiB, and {} has {:.1f}",
                   describe(shape), bytes / 0x1p30, device_.name,
                   static_cast<double>(device_.memory_bytes) / 0x1p30));
}

Floor Runner::measure_floor(const Operator& op, const Shape& shape, Timing timing) {
  if (device_.emulated()) return {};
  // Less arithmetic than this in a call, or than the time that its bytes take, stays below the power limit.
  constexpr double hot_seconds = 20e-6;
  const Roofline work = roofline_of(op, shape, ceilings());
  const bool hot = work.flops / work.peak_flops > std::max(hot_seconds, work.bytes / work.bandwidth);
  const MeasureProbes request{ceilings_image(), traffic_of(op, shape), timing, hot && timing == Timing::graph,
                              op.unit()};
  return floor_of(op, shape, ceilings(), expect<Probes>(ask(request)));
}

Problem Runner::problem_of(const Operator& op, const Shape& shape, std::uint64_t seed, Timing timing) {
  const Built references = compile_rendered(compilers_, render_references(op, shape, device_.target),
                                            device_.emulated() ? Backend::cpu : Backend::gpu, device_.target);
  if (references.outcome.inconclusive) throw MachineError(references.outcome.reason);
  if (!references.outcome.ok())
    throw InputError(
        fmt::format("{} (in {} of {})", references.outcome.reason, op.reference_name(), op.name));
  return {op, shape, seed, references.candidate, measure_floor(op, shape, timing), timing};
}

Problem Runner::prepare(const Operator& op, const Shape& shape, std::uint64_t seed,
                        const Location& written_at, Timing timing) {
  check_fits(op, shape, written_at);
  const auto trivial_answer = [&](const Problem& problem) {
    Reply reply = ask(Prepare{problem});
    const auto* fault = std::get_if<Fault>(&reply);
    if (fault != nullptr && fault->status == Status::skipped) throw DeviceFault(fault->reason, fault->status);
    if (fault != nullptr && !fault->inconclusive)
      fail(op.oracle ? written_at : op.where,
           fmt::format("{} crashed: {}", op.reference_name(), fault->reason));
    return expect<Done>(std::move(reply)).note;
  };
  Problem problem = problem_of(op, shape, seed, timing);
  const std::string answer = trivial_answer(problem);
  if (answer.empty()) return problem;
  // A user's own kernel comes with the inputs that it has, so it is tuned all the same, with a warning.
  if (op.references.empty()) {
    problem.weakness = fmt::format("on these inputs, a kernel that only writes {} would pass too", answer);
    return problem;
  }
  // A transpose of one row is a copy, which is no fault of the operator's. Its own shape decides.
  Shape own = op.default_shape();
  if (device_.emulated()) own = shrunk_to_emulate(op, own, [](const Shape&) { return true; });
  if (own == shape || !trivial_answer(problem_of(op, own, seed, Timing::cold)).empty()) {
    fail(op.where,
         fmt::format("this operator cannot tell right from wrong: a kernel that writes {} would pass; "
                     "tighten its tolerance, or give its inputs another distribution",
                     answer));
  }
  return problem;
}

Outcome Runner::evaluate(const Problem& problem, const Candidate& candidate, const Policy& policy) {
  const Request request = Evaluate{problem, candidate, policy};
  const bool after_others = worker_ && used_;
  Reply reply = ask(request);
  if (after_others && std::holds_alternative<Fault>(reply)) reply = ask(request);
  used_ = true;
  const auto* fault = std::get_if<Fault>(&reply);
  if (fault == nullptr) return expect<Outcome>(std::move(reply));
  return {.status = fault->status,
          .reason = fault->reason,
          .seed = problem.seed,
          .inconclusive = fault->inconclusive};
}

Outcome Runner::run(const RunOnFiles& request) {
  Reply reply = ask(request);
  used_ = true;
  if (const auto* fault = std::get_if<Fault>(&reply); fault != nullptr && !fault->inconclusive)
    return Outcome::failure(fault->status, fault->reason);
  expect<Done>(std::move(reply));
  return {};
}

std::optional<Standings> Runner::contest(const Contest& contest) {
  Reply reply = ask(contest);
  used_ = true;
  if (std::holds_alternative<Fault>(reply) && !machines_fault(reply)) return std::nullopt;
  return expect<Standings>(std::move(reply));
}

}  // namespace warpsmith
