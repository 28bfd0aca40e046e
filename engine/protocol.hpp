// What the tuner asks of its worker processes, and what they answer. Requests carry all that they need, so a
// worker can be replaced between any two.
#pragma once

#include <variant>

#include "engine/compile/program.hpp"
#include "engine/device.hpp"
#include "engine/floor.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

/// A compiled variant.
struct Candidate {
  std::string image;
  Plan plan;
};

/// An operator at a shape, with its reference compiled.
struct Problem {
  /// Without its oracle and the bodies of its reference lines, which `references` has as machine code.
  Operator op;
  Shape shape;
  std::uint64_t seed = 0;
  /// The plan is empty unless the operator has an oracle.
  Candidate references;
  Floor floor;
  Timing timing = Timing::cold;
  /// Why passing would prove little, if it would. It stays with the tuner.
  std::string weakness;
  /// It is wanted for one contest, so only a sample of its reference is computed, and that is not kept.
  bool passing = false;
};

/// The time to beat for a variant whose error is at least `error`.
struct Rival {
  double error = 0;
  double time_us = 0;
};

struct Policy {
  /// The front so far. A candidate that would join it goes through the whole battery.
  std::vector<Rival> front;
  /// The whole battery whatever the time.
  bool full = false;
  /// With `full`, sizes far above the tuned one follow.
  bool stretched = true;
  bool timed = true;
  /// For one run of the candidate.
  double timeout_seconds = 10;
  /// PyTorch will be timed at the end, and may be loaded meanwhile.
  bool torch_follows = false;
  /// Joining the front is no reason for the battery.
  bool defers_battery = false;
};

enum class EntrantKind : std::uint8_t { variant, library, copy };

/// One kernel or library routine in a contest. Sample `i` of every entrant was taken in the same round.
struct Entrant {
  std::string name;
  EntrantKind kind = EntrantKind::variant;
  /// False for a routine that trades accuracy for speed, such as TF32.
  bool full_precision = true;
  /// Why it is out, if it is.
  std::string failure;
  double error = 0;
  std::vector<double> samples_us;
};

struct Standings {
  /// The candidates in the order given, then the baselines.
  std::vector<Entrant> entrants;
  /// The baselines that this machine lacks, each with its remedy.
  std::vector<std::string> missing;
};

/// To a compiler: answered by its Toolchain. To a device worker: by its DeviceInfo.
struct Identify {
  int ordinal = cpu_device;
  Target emulated;
};

/// Opens the device that was identified. Answered by Done.
struct Open {
  std::string harness;
  std::string stopwatch;
};

/// Answered by Ceilings.
struct MeasureCeilings {
  std::string image;
};

/// Answered by Probes.
struct MeasureProbes {
  std::string image;
  Traffic traffic;
  Timing timing = Timing::cold;
  /// Whether to measure this unit's rate under the power limit.
  bool sustained = false;
  Unit unit = Unit::f32;
};

/// Makes inputs and references. Answered by Done, whose note says which trivial kernel would pass, if one
/// would.
struct Prepare {
  Problem problem;
};

/// Answered by an Outcome.
struct Evaluate {
  Problem problem;
  Candidate candidate;
  Policy policy;
};

/// Fresh interleaved timing. Answered by Standings.
struct Contest {
  Problem problem;
  std::vector<Candidate> candidates;
  bool libraries = false;
  bool torch = false;
  bool copy = false;
  /// Whether a graph is timed under the power limit.
  bool under_load = false;
  int rounds = 41;
  double timeout_seconds = 10;
};

/// Answered by Counted.
struct Count {
  Problem problem;
  Candidate candidate;
  Depth depth = Depth::quick;
};

/// One unchecked run on tensors in a folder: see run_on_files.hpp. Answered by Done.
struct RunOnFiles {
  Operator op;
  Shape shape;
  Candidate candidate;
  std::string folder;
  double timeout_seconds = 10;
};

/// Times a fixed kernel, to tell whether the device is as fast as it was. Answered by a Control.
struct Control {
  std::string image;
  double time_us = 0;
};

struct Done {
  std::string note;
};

/// The worker ends after sending this.
struct Fault {
  Status status = Status::crash;
  std::string reason;
  /// As in `Outcome`.
  bool inconclusive = false;
};

/// An error on its way to the tuner.
struct Refusal {
  Blame blame = Blame::warpsmith;
  std::string message;
};

using Request = std::variant<Program, Identify, Open, MeasureCeilings, MeasureProbes, Prepare, Evaluate,
                             Contest, Count, Control, RunOnFiles>;
using Reply = std::variant<Binary, Toolchain, DeviceInfo, Ceilings, Probes, Done, Outcome, Standings, Counted,
                           Control, Fault, Refusal>;

}  // namespace warpsmith
