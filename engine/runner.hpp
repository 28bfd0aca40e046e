// The tuner's handle on one device. Candidates run in a worker process, which is replaced after a crash or a
// hang.
#pragma once

#include "engine/compile/pool.hpp"
#include "engine/protocol.hpp"

namespace warpsmith {

/// For one thread at a time.
class Runner {
 public:
  /// `emulated` is the GPU that the emulator stands in for. Throws MachineError if there is no such device,
  /// and UnusableGpu if there is one that cannot run our code.
  Runner(CompilerPool& compilers, int ordinal, const Target& emulated = {});

  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  /// Measured at the first call.
  const Ceilings& ceilings();

  /// Compiles the reference and makes the inputs. Fails, at `written_at`, if the shape does not fit in
  /// memory; and at the operator if its reference is broken, or if a kernel that computes nothing would pass.
  /// Throws DeviceFault if the emulator skips the kernel that serves as the reference.
  Problem prepare(const Operator& op, const Shape& shape, std::uint64_t seed, const Location& written_at = {},
                  Timing timing = Timing::cold);
  void check_fits(const Operator& op, const Shape& shape, const Location& written_at) const;

  Outcome evaluate(const Problem& problem, const Candidate& candidate, const Policy& policy);
  Outcome run(const RunOnFiles& request);
  /// Nothing if a candidate crashed or hung.
  std::optional<Standings> contest(const Contest& contest);
  /// A failure is never the candidate's fault. After one that would recur, nothing more is counted.
  Counters count(const Problem& problem, const Candidate& candidate, Depth depth);
  /// What was missing from the counts so far, and how to get it.
  [[nodiscard]] const std::string& missing_counters() const { return missing_counters_; }
  /// The time of a fixed kernel, now.
  double control_us();

 private:
  /// While the machine is at fault, it asks again.
  Reply ask(const Request& request);
  Reply ask_once(const Request& request);
  Reply exchange(const Request& request);
  std::string compile_own(const char* file);
  const std::string& ceilings_image();
  Problem problem_of(const Operator& op, const Shape& shape, std::uint64_t seed, Timing timing);
  Floor measure_floor(const Operator& op, const Shape& shape, Timing timing);

  CompilerPool& compilers_;
  Identify identity_;
  DeviceInfo device_;
  std::optional<Open> open_;
  std::optional<Ceilings> ceilings_;
  std::unique_ptr<Child> worker_;
  std::string ceilings_image_;
  std::string missing_counters_;
  int counting_attempts_left_ = 3;
  bool opened_ = false;
  /// Whether a candidate has run in this worker, and so may have left it unwell.
  bool used_ = false;
};

}  // namespace warpsmith
