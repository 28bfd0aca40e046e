// What the launcher keeps for each CUDA context and each stream. Once a thing is there, finding it takes no
// lock.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "driver.hpp"

namespace warpsmith::launcher {

/// A list that only grows. Adding takes its lock; finding does not.
template <class Item>
class Registry {
 public:
  /// The item with this key, which is made from `values` if it is new. Null if `most` others are there
  /// already.
  template <class... Value>
  Item* find_or_add(std::uint64_t key, std::size_t most, const Value&... values) {
    if (Item* item = find(key); item != nullptr || size_ >= most) return item;
    const std::lock_guard<std::mutex> lock(adding_);
    if (Item* item = find(key); item != nullptr || size_ >= most) return item;
    auto node = std::make_unique<Node>(key, values...);
    node->next = std::move(owner_);
    owner_ = std::move(node);
    first_ = owner_.get();
    ++size_;
    return &owner_->item;
  }

 private:
  struct Node {
    template <class... Value>
    explicit Node(std::uint64_t its_key, const Value&... values) : key(its_key), item(values...) {}

    std::uint64_t key;
    Item item;
    std::unique_ptr<Node> next;
  };

  [[nodiscard]] Item* find(std::uint64_t key) const {
    for (Node* node = first_; node != nullptr; node = node->next.get()) {
      if (node->key == key) return &node->item;
    }
    return nullptr;
  }

  std::atomic<Node*> first_ = nullptr;
  std::atomic<std::size_t> size_ = 0;
  std::unique_ptr<Node> owner_;
  std::mutex adding_;
};

inline constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

/// Modules, by the position of their image.
class Modules {
 public:
  const Loaded& of(const Variant& variant, const void* image) {
    return *loaded_.find_or_add(variant.image, any_number, variant.kernel, image);
  }

 private:
  Registry<Loaded> loaded_;
};

/// What one stream's calls can share, because the stream runs them one after another.
struct Lane {
  /// Held while a call is queued, so that two threads' launches on one stream are not shuffled together.
  std::mutex queueing;
  /// Of kernels with `__constant__` arrays, which another stream must not overwrite.
  Modules modules;
  Address scratch = 0;
  std::size_t scratch_bytes = 0;

  Address reserve(std::size_t bytes, void* stream) {
    if (bytes <= scratch_bytes) return scratch;
    if (scratch_bytes > 0) WARPSMITH_CALL(cuMemFreeAsync, scratch, stream);
    scratch_bytes = 0;
    WARPSMITH_CALL(cuMemAllocAsync, &scratch, bytes, stream);
    scratch_bytes = bytes;
    return scratch;
  }
};

struct Context {
  /// Of the current context.
  Context() {
    constexpr int sm_count = 16;
    constexpr int major_version = 75;
    constexpr int minor_version = 76;
    WARPSMITH_CALL(cuCtxGetDevice, &device);
    const auto attribute = [this](int which) {
      int value = 0;
      WARPSMITH_CALL(cuDeviceGetAttribute, &value, which, device);
      return value;
    };
    std::array<char, 256> name{};
    WARPSMITH_CALL(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
    card = name.data();
    arch = 10 * attribute(major_version) + attribute(minor_version);
    sms = attribute(sm_count);
  }

  /// Null beyond the first few streams, so that a program that keeps making new ones does not keep memory for
  /// each.
  Lane* lane_of(void* stream) {
    constexpr std::size_t most_lanes = 32;
    // A handle is used again after its stream is destroyed, and one handle stands for each thread's own
    // stream.
    auto id = static_cast<unsigned long long>(reinterpret_cast<std::uintptr_t>(stream));
    if (WARPSMITH_DRIVER_FUNCTION(cuStreamGetId) != nullptr) WARPSMITH_CALL(cuStreamGetId, stream, &id);
    return lanes.find_or_add(id, most_lanes);
  }

  int device = 0;
  int arch = 0;
  int sms = 0;
  std::string card;
  Modules modules;
  Registry<Lane> lanes;
  /// For the streams that have none. Each waits for its call before it lets go.
  Lane common_lane;
};

/// The current context, or else the primary one of the tensor's device.
inline Context& context_of(Registry<Context>& contexts, void* tensor) {
  constexpr int device_ordinal = 9;
  int device = -1;
  if (WARPSMITH_TRY(cuPointerGetAttribute, &device, device_ordinal, tensor) != 0 || device < 0)
    throw std::invalid_argument("the tensors are not in a GPU's memory");
  void* current = nullptr;
  WARPSMITH_CALL(cuCtxGetCurrent, &current);
  if (current == nullptr) {
    WARPSMITH_CALL(cuDevicePrimaryCtxRetain, &current, device);
    WARPSMITH_CALL(cuCtxSetCurrent, current);
  }
  unsigned long long id = 0;
  WARPSMITH_CALL(cuCtxGetId, current, &id);
  Context& context = *contexts.find_or_add(id, any_number);
  if (context.device != device) throw std::invalid_argument("the tensors are not on the current device");
  return context;
}

/// Whether the stream is being recorded into a graph, which may later run on any stream.
inline bool is_capturing(void* stream) {
  int status = 0;
  if (WARPSMITH_DRIVER_FUNCTION(cuStreamIsCapturing) != nullptr)
    WARPSMITH_CALL(cuStreamIsCapturing, stream, &status);
  return status != 0;
}

}  // namespace warpsmith::launcher
