// Where one entry's outcomes come from: a GPU, or a recording of one.
#pragma once

#include "app/jobs/job.hpp"
#include "app/tuning/bench/checker.hpp"
#include "corpus/corpus.hpp"

namespace warpsmith {

struct Finalist {
  const Template* kernel = nullptr;
  Genes genes;
};

/// Which baselines a contest has, and how long it is.
enum class Stage : std::uint8_t {
  /// The libraries alone, briefly, for their error.
  opening,
  /// The finalists alone, briefly.
  selection,
  /// Finalists and every baseline.
  final,
};

/// Whether a variant that takes the lead waits for its battery and its counters until it is a finalist. A
/// range has so many leaders that those would take most of its budget, and a shipped template seldom fails
/// them.
inline bool defers_battery(const Entry& entry, const Template& kernel) {
  return entry.range && kernel.shipped;
}

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  [[nodiscard]] virtual const Setting& setting() const = 0;
  /// One for each of the entry's templates, with the variants that can be evaluated.
  [[nodiscard]] virtual std::vector<Space> spaces() const = 0;
  /// What a reader of the results must know about them.
  [[nodiscard]] virtual std::vector<std::string> notes() const = 0;
  /// The relative noise of a time that comes without samples.
  [[nodiscard]] virtual double noise() const = 0;

  /// `front` holds the points that the variant competes with.
  virtual Outcome measure(const Finalist& variant, const Built& built, const std::vector<Rival>& front) = 0;
  /// Empty if there are none to be had. This and `measure` may be called from a thread for each device.
  virtual Counters count(const Finalist& variant, Depth depth) = 0;
  /// The whole battery, and sizes far above the tuned one.
  virtual Outcome verify(const Finalist& variant) = 0;
  /// It may leave out those sizes, which can take seconds.
  virtual Outcome verify_nearby(const Finalist& variant) { return verify(variant); }
  /// Nothing if a finalist crashed.
  virtual std::optional<Standings> contest(const std::vector<Finalist>& finalists, Stage stage) = 0;
  /// A brief one at other values of the dims that vary, for finalists whose code covers them. An entrant that
  /// cannot be timed there has no samples.
  virtual std::optional<Standings> contest_at(const Shape& shape, const std::vector<Finalist>& finalists,
                                              std::vector<Candidate> code) = 0;
};

struct LiveOptions {
  std::uint64_t seed = 1;
  std::optional<double> timeout_seconds;
  bool torch = true;
  bool counters = true;
};

std::unique_ptr<Evaluator> live_evaluator(const Entry& entry, CompilerPool& compilers, RunnerPool& runners,
                                          const LiveOptions& options);

class Replays;
/// It verifies on the emulator.
std::unique_ptr<Evaluator> replay_evaluator(const Entry& entry, const std::shared_ptr<Replays>& replays,
                                            std::uint64_t seed);

}  // namespace warpsmith
