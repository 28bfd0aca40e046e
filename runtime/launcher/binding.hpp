// The one launcher: whether a kernel covers some dims, its arguments at those dims, and its launches. The
// judge verifies kernels through it, and exports run them through it.
#pragma once

#include <cstring>

#include "table.hpp"

namespace warpsmith::launcher {

using Address = std::uint64_t;

struct Geometry {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  std::array<unsigned, 3> cluster{1, 1, 1};
  unsigned shared_bytes = 0;
  bool cooperative = false;
  /// A programmatic dependent launch.
  bool overlaps = false;
};

/// The most that a structure which is passed by value may take.
inline constexpr std::size_t max_structure_bytes = 4096;

struct alignas(128) TensorMap {
  std::array<std::uint64_t, 16> opaque{};
};

/// An array at some dims.
struct Placed {
  std::array<Int, max_rank> extents{};
  std::size_t rank = 0;
  std::size_t bytes = 0;
  Address address = 0;
  /// In elements.
  std::array<Int, max_rank> strides{};
};

/// Where launches go, in order: a stream of the driver's, or one of the judge's devices. Positions are in the
/// kernel's lists.
class Queue {
 public:
  virtual ~Queue() = default;
  virtual TensorMap encode(const Map& map, const Placed& array) = 0;
  virtual void clear(const Placed& array) = 0;
  virtual void fill_constant(std::size_t constant, const Placed& values) = 0;
  virtual void launch(std::size_t launch, const Geometry& geometry, std::vector<void*>& arguments) = 0;
};

/// Why a kernel does not cover some dims. It takes no memory until it is put into words.
struct Obstacle {
  enum class Kind : std::uint8_t { requirement, array, scalar, grid, block, cluster, threads, shared_memory };
  Kind kind = Kind::requirement;
  /// Of the array, the argument or the axis.
  std::size_t index = 0;
  Int value = 0;
  Int limit = 0;

  [[nodiscard]] std::string text(const Kernel& kernel) const {
    const std::string is = std::to_string(value);
    const std::string most = std::to_string(limit);
    const std::string axis = std::string(".") + "xyz"[index % 3] + " is " + is;
    switch (kind) {
      case Kind::requirement: return "its requirements do not hold";
      case Kind::array: return "'" + kernel.arrays.at(index).name + "' is empty or too large";
      case Kind::scalar: return kernel.arguments.at(index).complaint;
      case Kind::grid: return "grid" + axis + "; it must be from 1 to " + most;
      case Kind::block: return "block" + axis + "; it must be from 1 to " + most;
      case Kind::cluster: return "cluster" + axis + ", which does not divide the grid's " + most;
      case Kind::threads: return "a block has " + is + " threads; the limit is " + most;
      case Kind::shared_memory: break;
    }
    return "a block needs " + is + " bytes of shared memory; the limit is " + most;
  }
};

inline constexpr Int max_extent = std::numeric_limits<std::int32_t>::max();

/// A kernel at some dims. Binding it again reuses its memory. The steps go in this order: `bind`; give each
/// of `arrays` its address; `attach`; then `stage` and `launch`, as often as wanted.
class Binding {
 public:
  /// The kernel must outlive the other steps.
  std::optional<Obstacle> bind(const Kernel& kernel, const std::vector<Int>& dims) {
    kernel_ = &kernel;
    if (!all_hold(kernel.requirements, dims)) return Obstacle{};
    arrays_.resize(kernel.arrays.size());
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (!size(kernel.arrays[i], dims, arrays_[i])) return Obstacle{Obstacle::Kind::array, i};
    }
    windows_.clear();
    mapped_at_.assign(kernel.maps.size(), 0);
    maps_.resize(kernel.maps.size());
    for (const auto& map : kernel.maps) windows_.push_back(window_of(map, dims));
    scalars_.resize(kernel.arguments.size());
    for (std::size_t i = 0; i < scalars_.size(); ++i) {
      const Argument& argument = kernel.arguments[i];
      if (argument.kind != Argument::Kind::scalar) continue;
      const Value value = argument.value.at(dims);
      if (!value || *value < argument.least || *value > argument.most)
        return Obstacle{Obstacle::Kind::scalar, i};
      scalars_[i] = *value;
    }
    launches_.clear();
    for (std::size_t i = 0; i < kernel.launches.size(); ++i) {
      if (kernel.launches[i].when.at(dims).value_or(1) == 0) continue;
      if (auto obstacle = size(kernel.launches[i], dims, launches_.emplace_back(i, Geometry{}).second))
        return obstacle;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Placed>& arrays() { return arrays_; }

  void attach(Queue& queue) {
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const Map& map = kernel_->maps[i];
      Placed window = windows_[i];
      window.address += arrays_[map.array].address;
      if (window.address == mapped_at_[i]) continue;
      maps_[i] = queue.encode(map, window);
      mapped_at_[i] = window.address;
    }
    std::size_t structures = 0;
    for (const auto& argument : kernel_->arguments) structures += argument.offset == 0 ? 1 : 0;
    structures_.resize(structures);
    arguments_.clear();
    for (std::size_t i = 0; i < scalars_.size(); ++i) {
      const Argument& argument = kernel_->arguments[i];
      if (argument.offset == whole_parameter) {
        arguments_.push_back(value_of(i));
        continue;
      }
      if (argument.offset == 0) arguments_.push_back(&structures_[--structures]);
      std::memcpy(structures_.at(structures).bytes.data() + argument.offset, value_of(i),
                  static_cast<std::size_t>(argument.bytes));
    }
  }

  /// Fills the `__constant__` arrays.
  void stage(Queue& queue) const {
    for (std::size_t i = 0; i < kernel_->constants.size(); ++i)
      queue.fill_constant(i, arrays_.at(kernel_->constants[i].array));
  }

  void launch(Queue& queue) {
    for (std::size_t i = kernel_->first_scratch; i < arrays_.size(); ++i) {
      if (kernel_->arrays[i].written) queue.clear(arrays_[i]);
    }
    for (const auto& [index, geometry] : launches_) queue.launch(index, geometry, arguments_);
  }

 private:
  struct alignas(128) Structure {
    std::array<unsigned char, max_structure_bytes> bytes{};
  };

  void* value_of(std::size_t position) {
    const Argument& argument = kernel_->arguments[position];
    switch (argument.kind) {
      case Argument::Kind::array: return &arrays_.at(argument.index).address;
      case Argument::Kind::map: return &maps_.at(argument.index);
      case Argument::Kind::scalar: break;
    }
    // A scalar lies in the low bytes of its 64, which come first.
    return &scalars_[position];
  }

  static bool size(const Array& array, const std::vector<Int>& dims, Placed& placed) {
    constexpr double most_bytes = 0x1p40;
    auto bytes = static_cast<double>(array.element_bytes);
    placed.rank = array.extents.size();
    for (std::size_t axis = 0; axis < placed.rank; ++axis) {
      const Int extent = placed.extents.at(axis) = array.extents[axis].at(dims).value_or(0);
      if (extent < 1 || extent > max_extent) return false;
      bytes *= static_cast<double>(extent);
    }
    placed.bytes = static_cast<std::size_t>(std::min(bytes, most_bytes));
    if (bytes >= most_bytes) return false;
    Int stride = 1;
    for (std::size_t axis = placed.rank; axis-- > 0; stride *= placed.extents[axis])
      placed.strides[axis] = stride;
    return true;
  }

  // Its address is from the start of its array.
  [[nodiscard]] Placed window_of(const Map& map, const std::vector<Int>& dims) const {
    Placed window = arrays_.at(map.array);
    window.address = 0;
    if (map.extents.empty()) return window;
    window.rank = map.extents.size();
    window.address =
        static_cast<Address>(map.offset.at(dims).value_or(0) * kernel_->arrays[map.array].element_bytes);
    for (std::size_t axis = 0; axis < window.rank; ++axis) {
      window.extents.at(axis) = map.extents[axis].at(dims).value_or(0);
      window.strides.at(axis) = map.strides.at(axis).at(dims).value_or(0);
    }
    return window;
  }

  std::optional<Obstacle> size(const Launch& launch, const std::vector<Int>& dims, Geometry& geometry) const {
    using Kind = Obstacle::Kind;
    constexpr std::array<Int, 3> max_grid{max_extent, 65535, 65535};
    constexpr std::array<Int, 3> max_block{1024, 1024, 64};
    Int threads = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const Int grid = launch.grid[axis].at(dims).value_or(0);
      const Int block = launch.block[axis].at(dims).value_or(0);
      const Int cluster = launch.cluster[axis];
      if (grid < 1 || grid > max_grid[axis]) return Obstacle{Kind::grid, axis, grid, max_grid[axis]};
      if (block < 1 || block > max_block[axis]) return Obstacle{Kind::block, axis, block, max_block[axis]};
      if (cluster < 1 || grid % cluster != 0) return Obstacle{Kind::cluster, axis, cluster, grid};
      geometry.grid[axis] = static_cast<unsigned>(grid);
      geometry.block[axis] = static_cast<unsigned>(block);
      geometry.cluster[axis] = static_cast<unsigned>(cluster);
      threads *= block;
    }
    if (threads > max_block[0]) return Obstacle{Kind::threads, 0, threads, max_block[0]};
    if (launch.shared_bytes > kernel_->shared_limit)
      return Obstacle{Kind::shared_memory, 0, launch.shared_bytes, kernel_->shared_limit};
    geometry.shared_bytes = static_cast<unsigned>(launch.shared_bytes);
    geometry.cooperative = launch.cooperative;
    geometry.overlaps = launch.overlaps;
    return std::nullopt;
  }

  const Kernel* kernel_ = nullptr;
  std::vector<Placed> arrays_;
  std::vector<Placed> windows_;
  std::vector<Int> scalars_;
  std::vector<TensorMap> maps_;
  /// The address that each map was encoded for.
  std::vector<Address> mapped_at_;
  std::vector<Structure> structures_;
  std::vector<void*> arguments_;
  /// Those that happen at these dims.
  std::vector<std::pair<std::size_t, Geometry>> launches_;
};

}  // namespace warpsmith::launcher
