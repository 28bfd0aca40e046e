#include "engine/emulator/memory.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "engine/emulator/scheduler.hpp"

namespace warpsmith::emulation {
namespace {

// Accesses this far around a block's shared memory are known to be its overruns.
constexpr std::size_t shared_margin = 1U << 20U;
// The margins, and room between them for any GPU's shared memory.
constexpr std::size_t surroundings_bytes = 3 * shared_margin;
// The swizzles repeat after so many bytes.
constexpr std::size_t shared_alignment = 1024;

unsigned loads = 0;
std::uint64_t polls_since_a_store = 0;
bool ordered = false;
std::unordered_map<const void*, std::uint64_t> updaters;

bool within(const void* address, const void* first, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(first) < bytes;
}

// Shared addresses count the `__shared__` variables first.
std::size_t first_dynamic_address() {
  return (running.launch.static_shared.size() + shared_alignment - 1) / shared_alignment * shared_alignment;
}

[[noreturn]] void overrun() { fault("an access lies outside the block's shared memory"); }

// Blocks mostly run one after another here, so an update that two of them would race for has to be noticed,
// not provoked.
void note_update(const void* address) {
  const std::uint64_t block = running.block->number;
  if (!ordered && updaters.try_emplace(address, block).first->second != block) {
    fault("race: two blocks read and then write the same address, with no atomic operation or fence",
          Status::wrong);
  }
}

[[noreturn, gnu::noinline]] void misaligned(unsigned bytes) {
  fault(fmt::format("misaligned address in an access of {} bytes", bytes));
}

bool in_shared_of_another(const void* address) {
  for (const Block& block : running.block->cluster->blocks) {
    if (!within(address, block.surroundings.get(), surroundings_bytes)) continue;
    if (!within(address, block.shared, running.launch.geometry.shared_bytes)) overrun();
    block_of_rank(block.rank);
    return true;
  }
  return false;
}

}  // namespace

void begin_accesses() {
  polls_since_a_store = 0;
  ordered = false;
  updaters.clear();
}

void prepare_shared(Block& block) {
  if (!block.surroundings) {
    block.surroundings = {std::aligned_alloc(shared_alignment, surroundings_bytes), std::free};
    if (!block.surroundings) throw OutOfMemory("out of memory");
    block.shared = static_cast<unsigned char*>(block.surroundings.get()) + shared_margin;
  }
  std::memset(block.shared, running.launch.poison, running.launch.geometry.shared_bytes);
  block.static_shared.assign(running.launch.static_shared.size(), running.launch.poison);
  if (running.block == &block) running.block = nullptr;
}

void check_finished(const void* address) {
  if (!running.block->cluster->early) return;
  for (const auto& [name, to, from, bytes] : running.launch.unfinished) {
    if (within(address, reinterpret_cast<const void*>(to), bytes))
      fault(fmt::format("race: '{}' is used before the wait for earlier launches", name), Status::wrong);
  }
}

bool check_access(const void* address, unsigned bytes) {
  check_finished(address);
  if ((reinterpret_cast<std::uintptr_t>(address) & (bytes - 1)) != 0) misaligned(bytes);
  const EmulatedLaunch& launch = running.launch;
  return within(address, running.services.shared, launch.geometry.shared_bytes) ||
         within(address, launch.static_shared.data(), launch.static_shared.size()) ||
         in_shared_of_another(address);
}

void access(const void* address, unsigned bytes, bool store) {
  const bool shared = check_access(address, bytes);
  if (--running.slice == 0) give_way();
  Thread& thread = *running.thread;
  if (!store) {
    thread.loaded[loads++ % thread.loaded.size()] = address;
    return;
  }
  polls_since_a_store = 0;
  if (!shared) thread.polls = 0;
  if (running.shuffled && std::ranges::find(thread.loaded, address) != thread.loaded.end()) {
    if (!shared) note_update(address);
    give_way();
  }
}

void ordering(const void* address) {
  constexpr unsigned accesses_per_atomic = 200;
  check_finished(address);
  ordered = true;
  running.slice -= std::min(running.slice, accesses_per_atomic);
  if (running.slice == 0) give_way();
}

// A thread that is taken for a spinner by mistake only runs a little later.
void poll() {
  constexpr unsigned polls_of_a_spin = 64;
  constexpr std::uint64_t polls_of_a_deadlock = 1U << 27U;
  if (++polls_since_a_store == polls_of_a_deadlock)
    fault("deadlock: threads spin on memory that no resident block writes", Status::timeout);
  Thread& thread = *running.thread;
  if (++thread.polls < polls_of_a_spin) return;
  thread.polls = 0;
  wait_among(thread.block->cluster->spinning);
}

Block& block_of_rank(unsigned rank) {
  auto& blocks = running.block->cluster->blocks;
  if (rank >= blocks.size())
    fault(fmt::format("a cluster of {} blocks has none of rank {}", blocks.size(), rank));
  if (blocks[rank].alive == 0)
    fault("a block reaches into the shared memory of another in its cluster, which has ended");
  return blocks[rank];
}

// A pointer beyond shared memory has an address too. It is an error only to use it.
unsigned shared_address(const void* pointer) {
  const auto variables = running.launch.static_shared;
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (within(pointer, variables.data(), variables.size()))
    return static_cast<unsigned>(address - reinterpret_cast<std::uintptr_t>(variables.data()));
  return static_cast<unsigned>(first_dynamic_address() + address -
                               reinterpret_cast<std::uintptr_t>(running.services.shared));
}

unsigned char* shared_bytes(Block& block, unsigned address, std::size_t count) {
  if (address + count <= block.static_shared.size())
    return (&block == running.block ? running.launch.static_shared.data() : block.static_shared.data()) +
           address;
  const std::size_t first = first_dynamic_address();
  if (address < first || address - first + count > running.launch.geometry.shared_bytes) overrun();
  return block.shared + (address - first);
}

}  // namespace warpsmith::emulation
