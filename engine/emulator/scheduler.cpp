#include "engine/emulator/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <deque>
#include <numeric>
#include <optional>
#include <unordered_map>

#include "base/random.hpp"

namespace warpsmith {
namespace {

namespace context = boost::context;

constexpr unsigned warp_size = 32;
constexpr std::size_t stack_bytes = 512U << 10U;
// Accesses this far around a block's shared memory are known to be its overruns.
constexpr std::size_t shared_margin = 1U << 20U;
// A thread that spins on memory gives way after so many accesses.
constexpr unsigned time_slice = 20'000;

bool within(const void* address, const void* first, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(first) < bytes;
}

struct Thread {
  context::fiber fiber;
  abi::Index index;
  unsigned number = 0;
  /// Its last few loads, to tell a read-modify-write from a plain store.
  std::array<const void*, 4> loaded{};
  // While it waits for its warp:
  unsigned mask = 0;
  const void* mine = nullptr;
  void* all = nullptr;
  unsigned bytes = 0;
  const void* site = nullptr;
  unsigned answer = 0;
};

struct Warp {
  unsigned alive = 0;
  unsigned waiting = 0;
};

// The thread on top of the ready stack runs until it blocks, so one warp gets as far ahead as its barriers
// allow.
class Scheduler {
 public:
  static Scheduler& instance() {
    // Never destroyed: that would unwind fibers through kernels, which are compiled without exceptions.
    static auto* const scheduler = new Scheduler;
    return *scheduler;
  }

  abi::Emulator services{
      .barrier = [](bool vote) { return instance().barrier(vote); },
      .gather = [](unsigned mask, const void* mine, unsigned bytes,
                   void* all) { return instance().gather(mask, mine, bytes, all); },
      .converged = [](const void* site) { return instance().converged(site); },
      .access = [](const void* address, unsigned bytes,
                   bool store) { instance().access(address, bytes, store); },
      .ordering = [] { instance().ordering(); },
      .trap = [] { instance().fault("the kernel trapped"); },
  };

  void run(const EmulatedLaunch& launch) {
    launch_ = launch;
    rng_ = Rng(launch.round);
    ordered_ = false;
    updaters_.clear();
    const auto& [grid, block, cluster, shared_bytes] = launch.geometry;
    services.grid_size = {grid[0], grid[1], grid[2]};
    services.block_size = {block[0], block[1], block[2]};
    shared_.resize(std::max(shared_.size(), 2 * shared_margin + shared_bytes));
    services.shared =
        shared_.data() + shared_margin - reinterpret_cast<std::uintptr_t>(shared_.data()) % 1024;

    count_ = block[0] * block[1] * block[2];
    while (threads_.size() < count_) add_thread();
    for (unsigned i = 0; i < count_; ++i)
      threads_[i].index = {i % block[0], i / block[0] % block[1], i / block[0] / block[1]};

    std::vector<std::uint64_t> blocks(std::uint64_t{grid[0]} * grid[1] * grid[2]);
    std::iota(blocks.begin(), blocks.end(), 0);
    arrange(blocks);
    for (const auto number : blocks) {
      block_ = number;
      services.block = {static_cast<unsigned>(number % grid[0]),
                        static_cast<unsigned>(number / grid[0] % grid[1]),
                        static_cast<unsigned>(number / grid[0] / grid[1])};
      run_block();
    }
  }

 private:
  [[nodiscard]] bool shuffled() const { return launch_.round % 3 == 2; }

  template <class T>
  void arrange(std::vector<T>& items) {
    if (launch_.round % 3 == 1) std::ranges::reverse(items);
    if (shuffled()) rng_.shuffle(items);
  }

  void add_thread() {
    Thread& thread = threads_.emplace_back();
    thread.number = static_cast<unsigned>(threads_.size() - 1);
    thread.fiber = {std::allocator_arg, context::protected_fixedsize_stack(stack_bytes),
                    [this](context::fiber&& caller) -> context::fiber {
                      main_ = std::move(caller);
                      for (;;) {
                        launch_.entry(launch_.arguments);
                        leave();
                        suspend();
                      }
                    }};
  }

  void run_block() {
    std::memset(services.shared, launch_.poison, launch_.geometry.shared_bytes);
    std::ranges::fill(launch_.static_shared, launch_.poison);
    warps_.assign((count_ + warp_size - 1) / warp_size, {});
    for (unsigned i = 0; i < count_; ++i) warps_[i / warp_size].alive |= 1U << i % warp_size;
    alive_ = count_;
    wake_block();
    while (alive_ > 0) {
      if (ready_.empty() && !wake_converged()) {
        throw DeviceFault("deadlock: threads wait at a barrier or shuffle that the others never reach",
                          Status::timeout);
      }
      current_ = ready_.back();
      ready_.pop_back();
      services.thread = current_->index;
      services.lane = current_->number % warp_size;
      slice_ = time_slice;
      current_->fiber = std::move(current_->fiber).resume();
      if (fault_) throw DeviceFault(*fault_);
    }
  }

  void suspend() { main_ = std::move(main_).resume(); }

  void give_way() {
    ready_.push_front(current_);
    suspend();
  }

  void fault(const std::string& cause, Status status = Status::crash) {
    fault_.emplace(cause, status);
    suspend();
  }

  void wake(unsigned warp, unsigned lanes, unsigned answer) {
    lanes_.clear();
    for (; lanes != 0; lanes &= lanes - 1) lanes_.push_back(static_cast<unsigned>(std::countr_zero(lanes)));
    arrange(lanes_);
    for (std::size_t i = lanes_.size(); i-- > 0;) {
      Thread& thread = threads_[warp * warp_size + lanes_[i]];
      thread.answer = answer;
      thread.loaded = {};
      ready_.push_back(&thread);
    }
  }

  void wake_block() {
    std::vector<unsigned> order(warps_.size());
    std::iota(order.rbegin(), order.rend(), 0);
    arrange(order);
    for (const auto warp : order) wake(warp, warps_[warp].alive, votes_);
    at_barrier_ = votes_ = 0;
  }

  bool wake_converged() {
    if (converging_.empty()) return false;
    const Thread& first = *converging_.front();
    const unsigned warp = first.number / warp_size;
    unsigned lanes = 0;
    std::erase_if(converging_, [&](const Thread* thread) {
      const bool together = thread->number / warp_size == warp && thread->site == first.site;
      if (together) lanes |= 1U << thread->number % warp_size;
      return together;
    });
    wake(warp, lanes, lanes);
    return true;
  }

  // Lanes that have ended count as arrived, and what is read from them is poison.
  void finish_gather(unsigned warp, const Thread& asker) {
    const unsigned lanes = asker.mask & warps_[warp].alive;
    if ((warps_[warp].waiting & lanes) != lanes) return;
    exchanged_.assign(std::size_t{warp_size} * asker.bytes, launch_.poison);
    const auto each = [&](const auto& act) {
      for (unsigned left = lanes; left != 0; left &= left - 1)
        act(threads_[warp * warp_size + static_cast<unsigned>(std::countr_zero(left))]);
    };
    each([&](const Thread& thread) {
      std::memcpy(&exchanged_[std::size_t{thread.number % warp_size} * asker.bytes], thread.mine,
                  std::min(thread.bytes, asker.bytes));
    });
    each([&](const Thread& thread) {
      std::memcpy(thread.all, exchanged_.data(),
                  std::size_t{warp_size} * std::min(thread.bytes, asker.bytes));
    });
    warps_[warp].waiting &= ~lanes;
    wake(warp, lanes, lanes);
  }

  void leave() {
    const unsigned warp = current_->number / warp_size;
    warps_[warp].alive &= ~(1U << current_->number % warp_size);
    --alive_;
    for (unsigned left = warps_[warp].waiting; left != 0; left &= (left - 1) & warps_[warp].waiting) {
      finish_gather(warp, threads_[warp * warp_size + static_cast<unsigned>(std::countr_zero(left))]);
    }
    if (alive_ > 0 && at_barrier_ == alive_) wake_block();
  }

  int barrier(bool vote) {
    votes_ += vote ? 1 : 0;
    if (++at_barrier_ == alive_) wake_block();
    suspend();
    return static_cast<int>(current_->answer);
  }

  unsigned gather(unsigned mask, const void* mine, unsigned bytes, void* all) {
    Thread& thread = *current_;
    const unsigned own = 1U << thread.number % warp_size;
    thread.mask = mask | own;
    thread.mine = mine;
    thread.bytes = bytes;
    thread.all = all;
    warps_[thread.number / warp_size].waiting |= own;
    finish_gather(thread.number / warp_size, thread);
    suspend();
    return thread.answer;
  }

  unsigned converged(const void* site) {
    current_->site = site;
    converging_.push_back(current_);
    suspend();
    return current_->answer;
  }

  void ordering() {
    constexpr unsigned accesses_per_atomic = 200;
    ordered_ = true;
    slice_ -= std::min(slice_, accesses_per_atomic);
    if (slice_ == 0) give_way();
  }

  void access(const void* address, unsigned bytes, bool store) {
    if (within(address, __builtin_frame_address(0), stack_bytes)) return;
    if ((reinterpret_cast<std::uintptr_t>(address) & (bytes - 1)) != 0)
      fault(fmt::format("misaligned address in an access of {} bytes", bytes));
    const bool dynamic_shared = within(address, shared_.data(), shared_.size());
    if (dynamic_shared && !within(address, services.shared, launch_.geometry.shared_bytes))
      fault("an access lies outside the block's shared memory");
    if (--slice_ == 0) give_way();
    auto& loaded = current_->loaded;
    if (!store) {
      loaded[loads_++ % loaded.size()] = address;
    } else if (shuffled() && std::ranges::find(loaded, address) != loaded.end()) {
      if (!dynamic_shared && !within(address, launch_.static_shared.data(), launch_.static_shared.size()))
        note_update(address);
      give_way();
    }
  }

  // Blocks run one after another here, so an update that two of them would race for has to be noticed, not
  // provoked.
  void note_update(const void* address) {
    if (!ordered_ && updaters_.try_emplace(address, block_).first->second != block_) {
      fault("race: two blocks read and then write the same address, with no atomic operation or fence",
            Status::wrong);
    }
  }

  EmulatedLaunch launch_;
  Rng rng_{0};
  context::fiber main_;
  std::deque<Thread> threads_;
  std::vector<Warp> warps_;
  std::deque<Thread*> ready_;
  std::vector<Thread*> converging_;
  Thread* current_ = nullptr;
  std::uint64_t block_ = 0;
  unsigned count_ = 0;
  unsigned alive_ = 0;
  unsigned at_barrier_ = 0;
  unsigned votes_ = 0;
  unsigned slice_ = 0;
  unsigned loads_ = 0;
  bool ordered_ = false;
  std::unordered_map<const void*, std::uint64_t> updaters_;
  std::vector<unsigned char> shared_;
  std::vector<unsigned char> exchanged_;
  std::vector<unsigned> lanes_;
  std::optional<DeviceFault> fault_;
};

}  // namespace

abi::Emulator& emulator_services() { return Scheduler::instance().services; }

void run_emulated(const EmulatedLaunch& launch) { Scheduler::instance().run(launch); }

}  // namespace warpsmith
