#include "engine/judge/battery.hpp"
#include "engine/judge/cases.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

// Up to this much work, a reference takes a GPU some tens of milliseconds.
constexpr double cheap_on_a_gpu = 0x1p29;

// Further inputs can make the operator itself ill-conditioned, and what a few f32 roundings would then cost
// is not the kernel's fault. Returns that much if it explains the trial's error, else 0. It takes several
// draws, because the two inputs that decide an element may happen to move the same way.
double allowance(Testbed& testbed, const Case& given, const Trial& trial) {
  constexpr double roundings = 8;
  constexpr double most_forgiven = 0.05;
  constexpr int draws = 16;
  if (!trial.inaccurate || given.tolerance == 0 || trial.worst > given.tolerance + most_forgiven) return 0;
  for (int draw = 1; draw <= draws; ++draw) {
    const double forgiven = std::min(most_forgiven, roundings * sensitivity(testbed, given, draw));
    if (trial.worst <= given.tolerance + forgiven) return forgiven;
  }
  return 0;
}

// A plain kernel may keep a count in such an array, and write beyond another once that is too high.
bool changes_in_place(const Operator& op) {
  return op.references.empty() && std::ranges::count(op.tensors, Role::inout, &Tensor::role) > 0;
}

}  // namespace

Battery::Battery(Testbed& timed, LoadedVariant& references, const std::array<Case, 2>& standing,
                 LoadedVariant& variant, const Contestant& contestant, std::uint64_t seed,
                 double timeout_seconds)
    : timed_(timed),
      references_(references),
      standing_(standing),
      variant_(variant),
      contestant_(contestant),
      rng_(seed),
      timeout_seconds_(timeout_seconds),
      emulated_(timed.harness().device().info().emulated()) {}

std::optional<std::string> Battery::run(Checks& checks) {
  checks_ = checks;
  note_served(timed_.shape());
  const Operator& op = timed_.op();
  // Only attention and its like need the whole budget, to get beyond the first step of a loop.
  const double budget = work_at(op, timed_.shape()) > emulated_elements ? emulated_work : emulated_elements;
  const double most_work = emulated_ ? 2.1 * budget : cheap_on_a_gpu;
  const auto shapes = further_shapes(op, variant_.plan(), timed_.shape(), most_work);

  // The further inputs go to the timed shape if that is cheap, else to the largest small one.
  const double small_work = emulated_ ? budget / 3 : cheap_on_a_gpu / 8;
  const bool at_timed_shape =
      shapes.empty() || work_at(op, timed_.shape()) <= (emulated_ ? small_work : cheap_on_a_gpu);
  const auto small = std::max<std::ptrdiff_t>(
      1, std::ranges::count_if(shapes, [&](const Shape& shape) { return work_at(op, shape) <= small_work; }));
  for (std::size_t i = 0; i < shapes.size() && !fault_; ++i) {
    try_shape(shapes[i], !at_timed_shape && i + 1 == static_cast<std::size_t>(small), i == 0);
  }
  if (at_timed_shape && !fault_) try_further_inputs(timed_, contestant_);
  if (emulated_ && !at_timed_shape && !fault_) try_large_inputs_at_timed_shape();
  if (shapes.empty() && !fault_) burst(timed_, contestant_, standing_[0]);
  repeat_at_timed_shape();

  checks = checks_;
  checks.full = true;
  return fault_;
}

// A plain kernel serves what its author's code does, since nothing says what is right beyond that.
void Battery::note_served(const Shape& shape) {
  if (emulated_ || timed_.op().references.empty()) return;
  for (const auto& dim : timed_.op().dims) {
    if (dim.varies) checks_.limits[dim.name] = std::max(checks_.limits[dim.name], shape.at(dim.name));
  }
}

Trial Battery::attempt(Testbed& testbed, const Contestant& contestant, const Case& given, Poison poison) {
  ++checks_.runs;
  return testbed.run(contestant, given, poison, timeout_seconds_);
}

void Battery::require(const Trial& trial, const char* circumstance) {
  if (!fault_ && !trial.fault.empty()) fault_ = trial.fault + circumstance;
}

void Battery::try_shape(const Shape& shape, bool with_further_inputs, bool with_burst) {
  try {
    Testbed testbed(timed_.harness(), timed_.op(), references_, shape);
    const Contestant contestant = variant_.enter(testbed);
    const Case given = make_case(testbed, usual_inputs(timed_.op(), testbed.shape()).seeded(rng_.next()));
    if (!given.unusable.empty()) return;
    ++checks_.shapes;
    note_served(shape);
    require(attempt(testbed, contestant, given, Poison::nan));
    // What a ragged edge reads beyond the tensor may go into a maximum, which drops NaN.
    if (!fault_) require(attempt(testbed, contestant, given, Poison::huge));
    if (with_burst && !fault_) burst(testbed, contestant, given);
    if (with_further_inputs && !fault_) try_further_inputs(testbed, contestant);
  } catch (const OutOfMemory&) {
    // A shape near the tuned one may not fit beside it. It then goes uncounted.
    if (work_at(timed_.op(), shape) < work_at(timed_.op(), timed_.shape()) / 2) throw;
  }
}

bool Battery::try_inputs(Testbed& testbed, const Contestant& contestant, const Inputs& inputs) {
  Case given = make_case(testbed, inputs.seeded(rng_.next()));
  if (!given.unusable.empty()) return false;
  const Poison poison = next_poison();
  Trial trial = attempt(testbed, contestant, given, poison);
  if (const double forgiven = allowance(testbed, given, trial); forgiven > 0) {
    given.tolerance += forgiven;
    trial = attempt(testbed, contestant, given, poison);
  }
  require(trial);
  return true;
}

void Battery::try_further_inputs(Testbed& testbed, const Contestant& contestant) {
  for (const auto& inputs : further_inputs(timed_.op(), testbed.shape())) {
    if (try_inputs(testbed, contestant, inputs)) ++checks_.distributions;
    if (fault_) return;
  }
  try_nudged_inputs(testbed, contestant);
}

// The emulator's small shape may be a single step of a loop, and what one step hands to the next may go wrong
// only with large values.
void Battery::try_large_inputs_at_timed_shape() {
  const auto all = further_inputs(timed_.op(), timed_.shape());
  if (const auto large = std::ranges::find(all, scaled_up, &Inputs::name); large != all.end())
    try_inputs(timed_, contestant_, *large);
}

// Catches a kernel that keeps its answer, and samples its inputs to tell whether they are the same.
void Battery::try_nudged_inputs(Testbed& testbed, const Contestant& contestant) {
  Inputs inputs = usual_inputs(timed_.op(), testbed.shape()).seeded(rng_.next());
  for (const bool nudged : {false, true}) {
    for (auto& recipe : inputs.recipes) recipe.nudged = nudged;
    const Case given = make_case(testbed, inputs);
    if (!given.unusable.empty()) return;
    require(attempt(testbed, contestant, given, nudged ? Poison::leftovers : Poison::nan),
            nudged ? ", when only a few had changed since the last launch" : "");
  }
}

// Runs up the count of a kernel that behaves for its first so many launches. The runs after this one catch
// it.
void Battery::burst(Testbed& testbed, const Contestant& contestant, const Case& given) {
  const double affordable =
      (emulated_ ? 2 * emulated_elements : cheap_on_a_gpu * 4) / work_at(timed_.op(), testbed.shape());
  const int launches = static_cast<int>(std::clamp(affordable, 4.0, emulated_ ? 128.0 : 256.0));
  const auto stop = after(timeout_seconds_ / 4);
  for (int i = 0; i < launches && Clock::now() < stop; ++i) {
    const Watchdog::Watch watch(timed_.harness().watchdog(), timeout_seconds_,
                                Fault{Status::timeout, "hangs when it is launched again and again"});
    if (changes_in_place(timed_.op())) testbed.set_scene(contestant, given, Poison::leftovers);
    contestant.launch();
    timed_.harness().element(testbed.arrays().front().address(), Type::u8, 0);  // waits for it
  }
  require(attempt(testbed, contestant, given, Poison::nan), ", after many launches");
}

void Battery::repeat_at_timed_shape() {
  // The emulator has three kinds of thread order, and each comes up here. A GPU shows a race only by chance.
  const std::size_t repeats = emulated_ ? 3 : 12;
  for (std::size_t i = 0; i < repeats && !fault_; ++i) {
    const bool stale = i % 3 != 0;
    require(attempt(timed_, contestant_, standing_[i % 2], stale ? Poison::leftovers : next_poison()),
            stale ? ", with outputs and scratch left from the last launch" : "");
  }
}

}  // namespace warpsmith
