#include "engine/judge/stretch.hpp"

#include <algorithm>
#include <utility>

#include "base/statistics.hpp"
#include "engine/judge/cases.hpp"

namespace warpsmith {
namespace {

// The driver clears freed memory in the background, which slows whatever is timed meanwhile.
class Lull {
 public:
  explicit Lull(Device& device)
      : device_(device), memory_(device.allocate(std::size_t{1} << 27U)), usual_us_(copy_us()) {}

  void await() const {
    constexpr double patience_seconds = 5;
    constexpr double as_usual = 1.02;
    constexpr int in_a_row = 5;
    const auto stop = after(patience_seconds);
    for (int quiet = 0; quiet < in_a_row && Clock::now() < stop;)
      quiet = copy_us() <= as_usual * usual_us_ ? quiet + 1 : 0;
  }

 private:
  [[nodiscard]] double copy_us() const {
    std::vector<double> samples(9);
    const std::size_t half = memory_.bytes / 2;
    for (auto& sample : samples)
      sample = device_.time([&] { device_.copy(memory_.address, memory_.address + half, half); });
    return median(samples);
  }

  Device& device_;
  Buffer memory_;
  double usual_us_;
};

class Stretcher {
 public:
  Stretcher(const Testbed& timed, LoadedVariant& variant, std::uint64_t seed, double timeout_seconds,
            Checks& checks)
      : timed_(timed),
        op_(timed.op()),
        device_(timed.harness().device().info()),
        variant_(variant),
        seed_(seed),
        timeout_seconds_(timeout_seconds),
        checks_(checks) {}

  std::optional<std::string> grow(const std::string& dim) {
    return device_.emulated() ? on_the_emulator(dim) : on_a_gpu(dim);
  }

 private:
  // One size, just past the usual limits of a capped grid, if that is cheap.
  std::optional<std::string> on_the_emulator(const std::string& dim) {
    constexpr std::int64_t value = 2049;
    Shape shape = timed_.shape();
    if (std::exchange(shape[dim], value) > value / 2 || !covered(shape) ||
        work_at(op_, shape) > emulated_work)
      return std::nullopt;
    return attempt(shape, dim);
  }

  // In steps of about a second, each sized by the last, until a tensor has more elements than an `int` can
  // count.
  std::optional<std::string> on_a_gpu(const std::string& dim) {
    constexpr double step_seconds = 1.5;
    constexpr double most_growth = 1024;
    Shape shape = timed_.shape();
    for (;;) {
      const auto start = Clock::now();
      if (auto fault = attempt(shape, dim)) return fault;
      // So much work is quick whatever the last step took, which may have been waiting for memory.
      constexpr double always_affordable = 0x1p33;
      const double most_work =
          std::max(always_affordable,
                   work_at(op_, shape) * std::min(most_growth, step_seconds / seconds_since(start)));
      const std::int64_t reached = shape[dim];
      if (overflows(shape) || !usable_) return std::nullopt;
      shape[dim] = furthest(shape, dim, most_work);
      if (shape[dim] < 2 * reached && !overflows(shape)) return std::nullopt;
    }
  }

  // The largest value of the dim that the variant covers and that is affordable, but not far past the
  // overflow.
  [[nodiscard]] std::int64_t furthest(Shape shape, const std::string& dim, double most_work) const {
    std::int64_t best = shape[dim];
    // Multiples of a large power of two meet most requirements, and one more than that is ragged as well.
    constexpr std::int64_t even = 256;
    for (std::int64_t value = (best / even + 1) * even; value < launcher::max_extent;
         value += (value / 16 / even + 1) * even) {
      for (const std::int64_t each : {value, value + 1}) {
        shape[dim] = each;
        if (!op_.admits(shape)) continue;
        if (work_at(op_, shape) > most_work ||
            bytes_at(shape) > 0.6 * static_cast<double>(device_.memory_bytes))
          return best;
        if (covered(shape)) best = each;
      }
      shape[dim] = best;
      if (overflows(shape)) break;
    }
    return best;
  }

  [[nodiscard]] bool covered(const Shape& shape) const {
    return op_.admits(shape) && !obstacle_to(variant_.plan(), op_.signature(), shape, device_.target);
  }

  [[nodiscard]] bool overflows(const Shape& shape) const {
    // A little beyond, so that whole tiles lie there.
    constexpr std::int64_t elements = launcher::max_extent + launcher::max_extent / 128;
    return std::ranges::any_of(op_.signature().tensors,
                               [&](const Array& tensor) { return tensor.elements_at(shape) > elements; });
  }

  // The tensors, a copy of each input, and the reference's doubles.
  [[nodiscard]] double bytes_at(const Shape& shape) const {
    double bytes = 0;
    for (const auto& tensor : op_.tensors) {
      const int copies = (tensor.role == Role::temp ? 0 : 1) + (tensor.read() ? 1 : 0);
      bytes += static_cast<double>(copies * tensor.bytes_at(shape) +
                                   (tensor.role == Role::in ? 0
                                                            : static_cast<std::int64_t>(reference_bytes(
                                                                  op_, tensor, shape, sampling_))));
    }
    return bytes;
  }

  std::optional<std::string> attempt(const Shape& shape, const std::string& dim) {
    constexpr double least_patience_seconds = 30;
    Testbed testbed(timed_.harness(), op_, timed_.references(), shape);
    const Contestant contestant = variant_.enter(testbed);
    const Case given = make_sampled_case(testbed, usual_inputs(op_, shape).seeded(seed_), sampling_);
    usable_ = given.unusable.empty();
    if (!usable_) return std::nullopt;

    const Trial trial =
        testbed.run(contestant, given, Poison::nan, std::max(timeout_seconds_, least_patience_seconds));
    // A sum that grows with the dim loses digits in any kernel. The range that is served then ends before it.
    constexpr double most_drift = 1e-3;
    if (trial.inaccurate && trial.worst < most_drift && shape != timed_.shape()) {
      usable_ = false;
      return std::nullopt;
    }
    if (!trial.fault.empty())
      return trial.fault + "; if it is not meant for such sizes, say so with 'require'";
    ++checks_.runs;
    if (shape == timed_.shape()) return std::nullopt;
    ++checks_.shapes;
    checks_.largest[dim] = shape.at(dim);
    if (checks_.limits.contains(dim)) checks_.limits[dim] = std::max(checks_.limits[dim], shape.at(dim));
    if (overflows(shape)) checks_.limits.erase(dim);
    return std::nullopt;
  }

  const Testbed& timed_;
  const Operator& op_;
  const DeviceInfo& device_;
  LoadedVariant& variant_;
  std::uint64_t seed_;
  double timeout_seconds_;
  Checks& checks_;
  Sampling sampling_ = Sampling::temps_too;
  /// Whether the last attempt had a reference to go by, and digits to spare.
  bool usable_ = true;
};

}  // namespace

std::optional<std::string> stretch(const Testbed& timed, LoadedVariant& variant, std::uint64_t seed,
                                   double timeout_seconds, bool times_follow, Checks& checks) {
  checks.stretched = true;
  // A plain kernel's reference is a kernel of the same kind, which would overflow alike.
  if (timed.op().references.empty()) return std::nullopt;
  std::optional<Lull> lull;
  if (times_follow) lull.emplace(timed.harness().device());
  Stretcher stretcher(timed, variant, seed, timeout_seconds, checks);
  std::optional<std::string> fault;
  for (const auto& dim : timed.op().dims) {
    try {
      if (dim.varies && !fault) fault = stretcher.grow(dim.name);
    } catch (const OutOfMemory&) {
      // Others may be using the card. The sizes that did fit are those that count.
      continue;
    }
  }
  if (lull) lull->await();
  return fault;
}

}  // namespace warpsmith
