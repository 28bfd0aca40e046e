// The one way that the engine reaches hardware. CUDA implements it, and so does the CPU emulator.
// Work is queued in order; `read` and `time` wait for it.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>

#include "base/outcome.hpp"
#include "base/target.hpp"
#include "runtime/array.hpp"
#include "runtime/launcher/binding.hpp"

namespace warpsmith {

/// The ordinal that stands for the emulator.
inline constexpr int cpu_device = -1;

struct DeviceInfo {
  int ordinal = cpu_device;
  std::string name;
  std::string driver;
  Target target;
  std::int64_t memory_bytes = 0;
  std::int64_t l2_bytes = 0;
  /// Of the newest CUDA that the driver knows.
  int cuda_major = 0;

  [[nodiscard]] bool emulated() const { return ordinal == cpu_device; }
};

/// How much is read to make the cache cold.
inline std::size_t evicted_bytes(const DeviceInfo& device) {
  return 3 * static_cast<std::size_t>(device.l2_bytes);
}

/// There is a GPU, but the toolkit's code does not run on it or on its driver.
struct UnusableGpu : MachineError {
  using MachineError::MachineError;
};

/// A kernel failed to load, launch or finish. The device may be unusable from here on.
struct DeviceFault : std::runtime_error {
  explicit DeviceFault(const std::string& cause, Status kind = Status::crash)
      : std::runtime_error(cause), status(kind) {}
  Status status;
};

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using launcher::Address;
using launcher::Geometry;
using launcher::TensorMap;

/// Device memory, aligned to 256 bytes, freed with its last copy.
struct Buffer {
  Address address = 0;
  std::size_t bytes = 0;
  std::shared_ptr<void> owner;
};

/// How many counters are read: what fits one pass, or all that the diagnosis can use.
enum class Depth : std::uint8_t { quick, deep };

struct Counted {
  Counters counters;
  /// Which counters could not be had, and why.
  std::string missing;
};

/// Memory that a launch writes only just before it ends.
struct LateWrite {
  std::string name;
  Address to = 0;
  /// With none, it is filled.
  Address from = 0;
  std::size_t bytes = 0;
};

class Module {
 public:
  virtual ~Module() = default;
  /// `arguments` point at the values.
  virtual void launch(const std::string& entry, const Geometry& geometry, std::span<void*> arguments) = 0;

  template <class... Argument>
  void call(const std::string& entry, const Geometry& geometry, Argument... values) {
    std::array<void*, sizeof...(Argument)> arguments{static_cast<void*>(&values)...};
    launch(entry, geometry, arguments);
  }

  /// A `__constant__` array, if the module has it.
  virtual std::optional<Buffer> constant(const std::string& symbol) = 0;

  /// Whether it has variables of its own, in which one launch could leave something for the next.
  [[nodiscard]] virtual bool has_state() const = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual void fill(Address to, std::uint8_t byte, std::size_t bytes) = 0;
  virtual void copy(Address to, Address from, std::size_t bytes) = 0;
  virtual void write(Address to, const void* from, std::size_t bytes) = 0;
  virtual void read(void* to, Address from, std::size_t bytes) = 0;

  virtual std::unique_ptr<Module> load(const std::string& image) = 0;
  virtual TensorMap tensor_map(const launcher::Map& map, const launcher::Placed& array, Type type) = 0;

  /// Upsets what the next launches must not rely on: the contents of shared memory, and the order of threads.
  virtual void disturb(std::uint8_t poison, std::uint64_t round) = 0;
  /// Queues a launch that lets the next start at once, and then takes its time. The next goes wrong if it
  /// overlaps, and touches this memory without waiting. On the emulator, that holds until the next `disturb`.
  virtual void write_late(const std::vector<LateWrite>& writes, std::uint8_t filling) = 0;
  /// Microseconds that the launches queued by `work` take, from a cold cache. The emulator runs them and
  /// returns 0.
  virtual double time(const std::function<void()>& work) = 0;

  /// Captures the launches queued by `work` as a graph, without running them. The result queues that graph.
  virtual std::function<void()> record(const std::function<void()>& work) { return work; }
  /// The stream to which a library must queue its work.
  [[nodiscard]] virtual void* stream() const { return nullptr; }

  /// Hardware counts for the launches queued by `work`, from a cold cache. Both functions are called once a
  /// pass. Throws MachineError if there are none to be had.
  virtual Counted count(Depth depth, const std::function<void()>& prepare,
                        const std::function<void()>& work) = 0;

  /// A launch that suits a grid-stride loop over `count` items.
  [[nodiscard]] Geometry spread(std::uint64_t count) const {
    constexpr std::uint64_t threads = 256;
    if (info().emulated()) return {};
    const auto most = static_cast<std::uint64_t>(info().target.sms) * 16;
    return {.grid = {static_cast<unsigned>(std::min(most, count / threads + 1)), 1, 1},
            .block = {threads, 1, 1}};
  }
};

/// Throws MachineError if there is no such GPU.
DeviceInfo describe_gpu(int ordinal);
/// `stopwatch` is the cubin of kernels/stopwatch.cu.
std::unique_ptr<Device> open_gpu(int ordinal, const std::string& stopwatch);

DeviceInfo describe_emulator(const Target& target);
std::unique_ptr<Device> open_emulator(const Target& target);

}  // namespace warpsmith
