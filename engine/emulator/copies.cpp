#include "engine/emulator/copies.hpp"

#include <cstring>

#include "engine/emulator/memory.hpp"
#include "engine/emulator/scheduler.hpp"

namespace warpsmith::emulation {
namespace {

// What cp.async moves, and what a swizzle keeps together.
constexpr unsigned chunk_bytes = 16;
// An mbarrier's word holds this plus its place among the block's, so that one that was overwritten is known.
constexpr std::uint64_t mbarrier_mark = 0x6d62'6172'0000'0000;

unsigned char* word_of_mbarrier(Block& block, unsigned address) {
  if (address % sizeof mbarrier_mark != 0) fault("misaligned address of an mbarrier");
  return shared_bytes(block, address, sizeof mbarrier_mark);
}

Mbarrier& mbarrier_at(Block& block, unsigned address) {
  std::uint64_t word = 0;
  std::memcpy(&word, word_of_mbarrier(block, address), sizeof word);
  if (word - mbarrier_mark >= block.mbarriers.size())
    fault("an mbarrier is used before it is initialised, or after it was overwritten", Status::wrong);
  return block.mbarriers[word - mbarrier_mark];
}

void finish_phase(Mbarrier& barrier) {
  if (barrier.arrivals_left != 0 || barrier.bytes_left != 0) return;
  barrier.arrivals_left = barrier.arrivals;
  barrier.parity ^= 1U;
  wake(barrier.waiters);
}

Transfer transfer_of(const abi::Box& box) {
  constexpr unsigned box_alignment = 128;
  Transfer transfer{.shared = box.shared};
  std::memcpy(&transfer.tensor, box.map, sizeof transfer.tensor);
  check_finished(transfer.tensor.first);
  std::ranges::copy(box.corner, transfer.corner.begin());
  if (transfer.tensor.rank != box.rank) fault("a TMA copy has not one index for each extent of its tensor");
  if (box.shared % box_alignment != 0)
    fault("misaligned address: a TMA box must start at a multiple of 128 bytes in shared memory");
  if (static_cast<unsigned>(box.corner[0]) * transfer.tensor.element_bytes % chunk_bytes != 0)
    fault("misaligned address: a TMA box must start at a multiple of 16 bytes in its tensor's rows");
  return transfer;
}

// The start of the tensor's row that this row of the box lies in, if there is one.
unsigned char* tensor_row(const Transfer& transfer, unsigned row) {
  const TensorLayout& tensor = transfer.tensor;
  std::int64_t offset = 0;

  for (unsigned axis = 1; axis < tensor.rank; ++axis) {
    const std::int64_t at = std::int64_t{transfer.corner[axis]} + row % tensor.box[axis];
    if (at < 0 || at >= tensor.extents[axis]) return nullptr;
    offset += at * tensor.strides[axis];
    row /= tensor.box[axis];
  }
  return tensor.first + offset;
}

// Calls `move(in_shared, in_tensor, bytes)` for each chunk of a box, with the bytes of it that the tensor
// has.
template <class Move>
void for_each_chunk(const Transfer& transfer, Block& block, const Move& move) {
  const TensorLayout& tensor = transfer.tensor;
  unsigned char* const shared = shared_bytes(block, transfer.shared, tensor.box_bytes());
  const std::int64_t left = std::int64_t{transfer.corner[0]} * tensor.element_bytes;
  const std::int64_t width = std::int64_t{tensor.extents[0]} * tensor.element_bytes;
  const unsigned row_bytes = tensor.row_bytes();
  for (unsigned row = 0, rows = tensor.box_bytes() / row_bytes; row < rows; ++row) {
    unsigned char* const start = tensor_row(transfer, row);
    for (unsigned column = 0; column < row_bytes; column += chunk_bytes) {
      const unsigned address = swizzled(transfer.shared + row * row_bytes + column, tensor.swizzle);
      const std::int64_t at = left + column;
      const bool inside = start != nullptr && at >= 0 && at < width;
      move(shared + (address - transfer.shared), inside ? start + at : nullptr,
           static_cast<std::size_t>(inside ? std::min<std::int64_t>(chunk_bytes, width - at) : 0));
    }
  }
}

}  // namespace

void copy_async(void* to, const void* from) {
  if (!check_access(to, chunk_bytes)) fault("cp.async must copy to shared memory");
  if (from != nullptr) check_access(from, chunk_bytes);
  std::memset(to, running.launch.poison, chunk_bytes);
  running.thread->copies.add({to, from});
}

void wait_for_copies(unsigned pending) {
  constexpr std::array<unsigned char, chunk_bytes> zeros{};
  auto& copies = running.thread->copies;
  for (const auto& [to, from] : copies.due(pending))
    std::memcpy(to, from != nullptr ? from : zeros.data(), chunk_bytes);
  copies.retire(pending);
}

void init_mbarrier(unsigned barrier, unsigned arrivals) {
  Block& block = *running.block;
  const std::uint64_t word = mbarrier_mark + block.mbarriers.size();
  std::memcpy(word_of_mbarrier(block, barrier), &word, sizeof word);
  block.mbarriers.push_back({arrivals, arrivals});
}

void arrive(unsigned barrier, unsigned rank, unsigned bytes) {
  Mbarrier& state = mbarrier_at(block_of_rank(rank), barrier);
  if (state.arrivals_left == 0) {
    fault("race: an mbarrier gets an arrival for its next phase while loads of this one are in flight",
          Status::wrong);
  }
  state.bytes_left += bytes;
  --state.arrivals_left;
  finish_phase(state);
}

// In ascending and descending order, loads wait until no thread can run. Shuffled, they come as soon as a
// thread asks, which lets one warp get whole stages ahead of the others.
void await_phase(unsigned barrier, unsigned parity) {
  Mbarrier& state = mbarrier_at(*running.block, barrier);
  if (state.parity != (parity & 1U)) return;
  state.waiters.push_back(running.thread);
  while (running.shuffled && !state.waiters.empty() && complete_a_load(*running.block->cluster)) {
  }
  suspend();
}

void load_box(const abi::Box& box, unsigned barrier, unsigned blocks) {
  const Transfer transfer = transfer_of(box);
  const unsigned bytes = transfer.tensor.box_bytes();
  for_each_lane(blocks, [&](unsigned rank) {
    Block& block = block_of_rank(rank);
    std::memset(shared_bytes(block, box.shared, bytes), running.launch.poison, bytes);
    block.cluster->loads.push_back({transfer, &block, &mbarrier_at(block, barrier)});
  });
}

bool complete_a_load(Cluster& cluster) {
  const auto load =
      std::ranges::find_if(cluster.loads, [](const BoxLoad& each) { return !each.barrier->waiters.empty(); });
  if (load == cluster.loads.end()) return false;
  for_each_chunk(load->transfer, *load->block, [](unsigned char* to, const void* from, std::size_t bytes) {
    if (bytes == chunk_bytes) {
      std::memcpy(to, from, chunk_bytes);
      return;
    }
    std::memset(to, 0, chunk_bytes);
    if (from != nullptr) std::memcpy(to, from, bytes);
  });
  Mbarrier& barrier = *load->barrier;
  barrier.bytes_left -= load->transfer.tensor.box_bytes();
  cluster.loads.erase(load);
  finish_phase(barrier);
  return true;
}

void store_box(const abi::Box& box) {
  if (std::ranges::min(box.corner) < 0) fault("a TMA store cannot start at a negative index");
  running.thread->stores.add(transfer_of(box));
}

void wait_for_stores(unsigned pending) {
  auto& stores = running.thread->stores;
  for (const Transfer& transfer : stores.due(pending)) {
    for_each_chunk(transfer, *running.block, [](const void* from, unsigned char* to, std::size_t bytes) {
      if (to != nullptr) std::memcpy(to, from, bytes);
    });
  }
  stores.retire(pending);
}

void check_nothing_in_flight(const Block& block) {
  if (std::ranges::find(block.cluster->loads, &block, &BoxLoad::block) != block.cluster->loads.end())
    fault("race: a block ends without waiting for a TMA load to its shared memory", Status::wrong);
  if (std::ranges::any_of(block.threads, [](const Thread& thread) { return !thread.stores.empty(); }))
    fault("race: a block ends without waiting for a TMA store from its shared memory", Status::wrong);
}

}  // namespace warpsmith::emulation
