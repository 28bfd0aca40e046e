#include "engine/emulator/launch.hpp"

#include <fmt/format.h>

#include <ctime>
#include <list>
#include <numeric>

#include "engine/emulator/barriers.hpp"
#include "engine/emulator/copies.hpp"
#include "engine/emulator/memory.hpp"
#include "engine/emulator/scheduler.hpp"
#include "engine/emulator/tensor_cores.hpp"

namespace warpsmith {
namespace emulation {
namespace {

using Sizes = std::array<unsigned, 3>;

std::uint64_t volume(const Sizes& sizes) { return std::uint64_t{sizes[0]} * sizes[1] * sizes[2]; }

abi::Index index_in(const Sizes& sizes, std::uint64_t number) {
  return {static_cast<unsigned>(number % sizes[0]), static_cast<unsigned>(number / sizes[0] % sizes[1]),
          static_cast<unsigned>(number / sizes[0] / sizes[1])};
}

Sizes clusters_of(const Geometry& geometry) {
  const auto& [grid, block, cluster, shared_bytes, cooperative, overlaps] = geometry;
  return {grid[0] / cluster[0], grid[1] / cluster[1], grid[2] / cluster[2]};
}

// As far as threads and shared memory decide it. The emulator does not know of registers.
std::uint64_t most_resident_clusters(const EmulatedLaunch& launch) {
  constexpr std::uint64_t blocks_per_sm = 32;
  constexpr std::uint64_t threads_per_sm = 2048;
  constexpr std::uint64_t reserved_bytes = 1024;
  const std::uint64_t shared = launch.geometry.shared_bytes + launch.static_shared.size() + reserved_bytes;
  const std::uint64_t per_sm =
      std::min({blocks_per_sm, threads_per_sm / volume(launch.geometry.block),
                (static_cast<std::uint64_t>(launch.target.shared_limit) + reserved_bytes) / shared});
  return std::max<std::uint64_t>(
      1, per_sm * static_cast<std::uint64_t>(launch.target.sms) / volume(launch.geometry.cluster));
}

void start_threads(Block& block) {
  const Sizes& sizes = running.launch.geometry.block;
  block.alive = static_cast<unsigned>(volume(sizes));
  block.threads.resize(block.alive);
  block.warps.assign((block.alive + warp_size - 1) / warp_size, {});
  for (unsigned i = 0; i < block.alive; ++i) {
    Thread& thread = block.threads[i];
    Warp& warp = block.warps[i / warp_size];
    thread.fiber = nullptr;
    thread.block = &block;
    thread.warp = &warp;
    thread.index = index_in(sizes, i);
    thread.lane = i % warp_size;
    thread.polls = thread.registers = 0;
    thread.copies.clear();
    thread.stores.clear();
    thread.wgmmas.clear();
    if (thread.lane == 0)
      warp = {&thread, block.rank * static_cast<unsigned>(block.warps.size()) + i / warp_size};
    warp.alive |= 1U << thread.lane;
  }
}

void start_cluster(Cluster& cluster, std::uint64_t number) {
  const Geometry& geometry = running.launch.geometry;
  const Sizes& sizes = geometry.cluster;
  const abi::Index corner = index_in(clusters_of(geometry), number);
  cluster.early = !running.launch.unfinished.empty();
  cluster.blocks.resize(volume(sizes));
  std::vector<unsigned> ranks(cluster.blocks.size());
  std::iota(ranks.rbegin(), ranks.rend(), 0);
  arrange(ranks);
  for (const unsigned rank : ranks) {
    Block& block = cluster.blocks[rank];
    const abi::Index within = index_in(sizes, rank);
    block.cluster = &cluster;
    block.index = {corner.x * sizes[0] + within.x, corner.y * sizes[1] + within.y,
                   corner.z * sizes[2] + within.z};
    block.number = number * ranks.size() + rank;
    block.rank = rank;
    block.named_barriers = {};
    block.mbarriers.clear();
    block.registers_added = 0;
    prepare_shared(block);
    start_threads(block);
    cluster.alive += block.alive;
    wake(block);
  }
}

void run_thread() {
  running.launch.entry(running.launch.arguments);
  leave_barriers();
  if (running.block->alive == 0) check_nothing_in_flight(*running.block);
}

void await_earlier_launches() {
  if (Cluster& cluster = *running.block->cluster; cluster.early) wait_among(cluster.awaiting_earlier);
}

// The launch ahead ends as late as it may: when nothing else is left for the cluster to do.
bool end_earlier_launches(Cluster& cluster) {
  if (cluster.awaiting_earlier.empty()) return false;
  cluster.early = false;
  wake(cluster.awaiting_earlier);
  return true;
}

// Runs a cluster until it has ended, or until only its spinning threads can go on.
void take_turn(Cluster& cluster) {
  wake(cluster.spinning);
  do {
    run_ready(cluster, run_thread);
  } while (wake_converged(cluster) || complete_a_load(cluster) || end_earlier_launches(cluster));
  if (cluster.alive == 0 || !cluster.spinning.empty()) return;
  const bool at_mbarrier = std::ranges::any_of(cluster.blocks, [](const Block& block) {
    return std::ranges::any_of(block.mbarriers, [](const Mbarrier& each) { return !each.waiters.empty(); });
  });
  fault(at_mbarrier ? "deadlock: threads wait at an mbarrier for arrivals or bytes that never come"
                    : "deadlock: threads wait at a barrier or shuffle that the others never reach",
        Status::timeout);
}

// Blocks that end at a steady pace are no hang, however long all of them would take. CPU time is what
// counts, so that a busy machine gives the same verdict.
void check_pace(std::clock_t start, double share_done) {
  constexpr double seconds_to_tell = 1;
  constexpr double most_seconds = 10;
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  if (seconds < seconds_to_tell || seconds / share_done < most_seconds) return;
  fault(fmt::format("compiles, but is too slow to emulate: a launch would take about {:.0f} s",
                    seconds / share_done),
        Status::skipped);
}

// Another cluster becomes resident only when none of those before it can end without it.
void run_grid() {
  static std::list<Cluster> spare;
  std::list<Cluster> resident;
  std::vector<std::uint64_t> order(volume(clusters_of(running.launch.geometry)));
  std::iota(order.begin(), order.end(), 0);
  arrange(order);
  const std::uint64_t most_resident = most_resident_clusters(running.launch);
  const std::clock_t start = std::clock();
  std::size_t started = 0;
  for (bool stuck = true; started < order.size() || !resident.empty();) {
    if ((stuck || resident.empty()) && started < order.size() && resident.size() < most_resident) {
      if (spare.empty()) spare.emplace_back();
      resident.splice(resident.end(), spare, spare.begin());
      start_cluster(resident.back(), order[started++]);
    }
    stuck = true;
    for (auto next = resident.begin(); next != resident.end();) {
      const auto cluster = next++;
      take_turn(*cluster);
      if (cluster->alive > 0) continue;
      spare.splice(spare.begin(), resident, cluster);
      stuck = false;
    }
    if (resident.empty()) check_pace(start, static_cast<double>(started) / static_cast<double>(order.size()));
  }
}

void commit(abi::Queue queue) {
  switch (queue) {
    case abi::Queue::copies: running.thread->copies.commit(); break;
    case abi::Queue::stores: running.thread->stores.commit(); break;
    case abi::Queue::wgmmas: running.thread->wgmmas.commit(); break;
  }
}

void wait_for(abi::Queue queue, unsigned pending) {
  switch (queue) {
    case abi::Queue::copies: wait_for_copies(pending); break;
    case abi::Queue::stores: wait_for_stores(pending); break;
    case abi::Queue::wgmmas: wait_for_wgmmas(pending); break;
  }
}

abi::Emulator services_for(const Geometry& geometry) {
  const auto index = [](const Sizes& sizes) { return abi::Index{sizes[0], sizes[1], sizes[2]}; };
  return {
      .block_size = index(geometry.block),
      .grid_size = index(geometry.grid),
      .cluster_size = index(geometry.cluster),
      .barrier = barrier,
      .gather = gather,
      .converged = converged,
      .named_barrier = named_barrier,
      .cluster_barrier = cluster_barrier,
      .await_earlier_launches = await_earlier_launches,
      .set_registers = set_registers,
      .access = access,
      .ordering = ordering,
      .poll = poll,
      .trap = [] { fault("the kernel trapped"); },
      .shared_address = shared_address,
      .shared_pointer = [](unsigned address, unsigned rank) -> void* {
        return shared_bytes(block_of_rank(rank), address, 1);
      },
      .init_mbarrier = init_mbarrier,
      .arrive = arrive,
      .await_phase = await_phase,
      .copy_async = copy_async,
      .load_box = load_box,
      .store_box = store_box,
      .wgmma = [](const abi::Wgmma& product) { running.thread->wgmmas.add(product); },
      .commit = commit,
      .wait = wait_for,
      .load_matrices = load_matrices,
      .store_matrices = store_matrices,
      .mma = mma,
  };
}

}  // namespace
}  // namespace emulation

abi::Emulator& emulator_services() { return emulation::running.services; }

void run_emulated(const EmulatedLaunch& launch) {
  emulation::running = {.launch = launch,
                        .services = emulation::services_for(launch.geometry),
                        .rng = Rng(launch.round),
                        .shuffled = launch.round % 3 == 2};
  emulation::begin_accesses();
  emulation::run_grid();
}

}  // namespace warpsmith
