// warpsmith-worker: the process in which candidates are compiled or run, so that it can die in the tuner's
// place.
#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "base/text.hpp"
#include "engine/compile/compilers.hpp"
#include "engine/cuda/ceilings.hpp"
#include "engine/judge/contest.hpp"
#include "engine/judge/run_on_files.hpp"
#include "engine/wire.hpp"
#include "engine/workers.hpp"

namespace warpsmith {
namespace {

class Worker {
 public:
  Worker(bool compiles, Installation installation, Watchdog& watchdog)
      : compiles_(compiles),
        installation_(std::move(installation)),
        watchdog_(watchdog),
        torch_(installation_) {}

  Reply answer(const Request& request) {
    try {
      return std::visit([this](const auto& held) { return this->handle(held); }, request);
    } catch (const DeviceFault& fault) {
      return Fault{fault.status, fault.what()};
    } catch (const OutOfMemory& error) {
      return Fault{Status::crash, error.what(), true};
    } catch (const std::bad_alloc&) {
      return Fault{compiles_ ? Status::compile_error : Status::crash, "out of memory", true};
    } catch (const std::exception& error) {
      return Refusal{blame_for(error), error.what()};
    }
  }

 private:
  Reply handle(const Program& program) { return compile(installation_, program); }

  Reply handle(const Identify& identify) {
    if (compiles_) return nvrtc_toolchain(installation_);
    info_ = identify.ordinal == cpu_device ? describe_emulator(identify.emulated)
                                           : describe_gpu(identify.ordinal);
    return info_;
  }

  Reply handle(const Open& open) {
    device_ = info_.emulated() ? open_emulator(info_.target) : open_gpu(info_.ordinal, open.stopwatch);
    harness_ = std::make_unique<Harness>(*device_, watchdog_, open.harness);
    return Done{};
  }

  Reply handle(const MeasureCeilings& request) { return measure_ceilings(*device_, request.image); }
  Reply handle(const MeasureProbes& request) { return measure_probes(*device_, request); }
  Reply handle(const Prepare& request) { return Done{arena(request.problem).judge.trivial_answer()}; }
  Reply handle(const Evaluate& request) {
    if (request.policy.torch_follows) torch_.load_ahead(info_.ordinal);
    return arena(request.problem).judge.evaluate(request.candidate, request.policy);
  }

  Reply handle(const Contest& request) {
    if (!request.problem.passing) return hold_contest(arena(request.problem), torch_, request);
    Arena passing(*harness_, request.problem);
    return hold_contest(passing, torch_, request);
  }

  Reply handle(const Count& request) {
    return arena(request.problem).judge.count(request.candidate, request.depth);
  }
  Reply handle(const RunOnFiles& request) {
    run_on_files(*harness_, request);
    return Done{};
  }
  Reply handle(const Control& request) { return Control{"", time_control(*device_, request.image)}; }

  Arena& arena(const Problem& problem) {
    const std::string key = fingerprint({encode(problem)});
    if (const auto found = arenas_.find(key); found != arenas_.end()) return *found->second;
    const Operator& op = problem.op;
    const double share = share_of_kept_memory(op, problem.shape, problem.timing, info_);
    if (kept_ + share > 1) {
      arenas_.clear();
      kept_ = 0;
    }
    try {
      auto made = std::make_unique<Arena>(*harness_, problem);
      kept_ += share;
      return *(arenas_[key] = std::move(made));
    } catch (const OutOfMemory&) {
      throw MachineError(fmt::format("{} at {} needs {:.1f} GiB, and less is free on {}", op.name,
                                     describe(problem.shape), judge_bytes(op, problem.shape, info_) / 0x1p30,
                                     info_.name));
    }
  }

  bool compiles_;
  Installation installation_;
  Watchdog& watchdog_;
  DeviceInfo info_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Harness> harness_;
  std::map<std::string, std::unique_ptr<Arena>> arenas_;
  double kept_ = 0;
  Torch torch_;
};

// Each compilation would otherwise hand its memory back, and the next would fault it in again.
void keep_freed_memory() {
  constexpr int mebibyte = 1 << 20;
  mallopt(M_TRIM_THRESHOLD, 256 * mebibyte);
  mallopt(M_MMAP_THRESHOLD, 32 * mebibyte);
}

[[noreturn]] void serve(bool compiles) {
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  // The GPU's worker must never wait for a core behind the compilers.
  if (compiles) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);
  if (compiles) keep_freed_memory();

  const Channel channel(Channel::inherited);
  // A worker leads its own process group, so this also ends any compiler or Python that it started.
  std::thread([&channel] {
    channel.wait_for_hangup();
    kill(-getpid(), SIGKILL);
    std::_Exit(1);
  }).detach();
  Watchdog watchdog([&channel](const Reply& last_words) {
    channel.send(encode(last_words));
    std::_Exit(1);
  });
  Worker worker(compiles, Installation::of_this_program(), watchdog);
  while (const auto request = channel.receive()) {
    const Reply reply = worker.answer(decode<Request>(*request));
    channel.send(encode(reply));
    if (std::holds_alternative<Fault>(reply)) break;
  }
  // A device that has faulted cannot be torn down in good order.
  std::_Exit(0);
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) {
  using warpsmith::WorkerRole;
  const auto role = warpsmith::enum_named<WorkerRole>(count == 2 ? arguments[1] : "");
  if (!role) {
    std::fputs("warpsmith-worker is started by warpsmith; it has no use on its own\n", stderr);
    return 2;
  }
  try {
    warpsmith::serve(role == WorkerRole::compile);
  } catch (...) {
    return 1;
  }
}
