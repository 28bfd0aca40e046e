// The whole battery on one variant, on whichever device there is.
#pragma once

#include "app/jobs/job.hpp"
#include "app/tuning/bench/runner_pool.hpp"
#include "engine/build.hpp"

namespace warpsmith {

/// The entry's own on a GPU; on the emulator, one that is small enough and at which the variant is valid.
Shape shape_to_check(const DeviceInfo& device, const Entry& entry, const Template& kernel,
                     const Genes& genes);

/// What to tell the user if that is another shape.
std::string shrunk_note(const Shape& asked, const Shape& checked);

/// Problems that a runner has prepared, so that each is prepared once.
class Checker {
 public:
  Checker(CompilerPool& compilers, int ordinal, const Target& emulated) : compilers_(compilers) {
    runners_->add({compilers, ordinal, emulated});
  }

  [[nodiscard]] Runner& runner() { return runners_->first(); }
  [[nodiscard]] RunnerPool& runners() { return *runners_; }

  /// `built` is for this device and shape. No timing.
  Outcome check(const Operator& op, const Shape& shape, const Location& written_at, const Built& built,
                std::uint64_t seed, double timeout_seconds);

  /// Of the problems so far: why passing would prove little.
  [[nodiscard]] std::vector<std::string> weaknesses() const;

  /// Builds and checks at the entry's shape, or on the emulator at one that is small enough.
  Outcome check_shrunk(const Entry& entry, const Template& kernel, const Genes& genes, std::uint64_t seed);

 private:
  CompilerPool& compilers_;
  std::unique_ptr<RunnerPool> runners_ = std::make_unique<RunnerPool>();
  std::map<std::string, Problem> problems_;
};

MachineError with_emulator_hint(const UnusableGpu& error);

/// On `device`; given none, on the first GPU if there is one, else on the emulator.
Checker open_checker(CompilerPool& compilers, std::optional<int> device, const Target& emulated);

/// For one run of a candidate whose speed nothing is known of.
inline constexpr double default_timeout_seconds = 10;

}  // namespace warpsmith
