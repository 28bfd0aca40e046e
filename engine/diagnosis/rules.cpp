#include "engine/diagnosis/rules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace warpsmith {
namespace {

using enum GeneKind;
constexpr double sector_bytes = 32;

// What relieving a resource could save: little until it is well filled, and nothing while another one sets
// the pace.
double pressure(const Vitals& v, Resource resource) {
  constexpr double rival = 0.8;
  if (v.busiest() >= saturated && v.use_of(resource) < rival * v.busiest()) return 0;
  return std::min(1.0, v.use_of(resource) / saturated);
}

// The tensor pipe also moves constants, so it is never quite idle. The test is whether it did the operator's
// work.
Finding off_tensor_cores(const Vitals& v) {
  if (v.floor_bound != Bound::tensor || !v.counters.contains("tensor") ||
      v.use_of(Resource::tensor) > (1 - v.gap()) / 2)
    return {};
  return {
      "off_tensor_cores",
      v.gap(),
      fmt::format("the tensor pipe was all but idle, and the floor counts on its {:.0f} TFLOP/s",
                  v.roofline.peak_flops / 1e12),
      "Multiply with mma.sync (ampere.cuh) or wgmma (wgmma.cuh). Tiles and unrolls cannot close this gap.",
      {{choice, 0}}};
}

Finding bank_conflicts(const Vitals& v) {
  const double share = v.share(v.count("bank_conflicts"));
  return {"bank_conflicts",
          share * pressure(v, Resource::shared_memory),
          fmt::format("{:.3g} shared-memory bank conflicts fill {:.0f}% of the cycles",
                      v.count("bank_conflicts"), 100 * share),
          "Pad or swizzle the shared arrays, so that a warp's accesses fall in different banks.",
          {{layout, 0}}};
}

// A warp that moves 16 adjacent bytes a thread takes 16 sectors, and a few more where it straddles them.
double scattered_sectors(const Vitals& v, const std::string& access) {
  constexpr double most_coalesced = 20;
  constexpr double of_words = 4;
  if (v.ratio(access + "_sectors", access + "_requests") <= most_coalesced) return 0;
  return v.count(access + "_sectors") - of_words * v.count(access + "_requests");
}

Finding uncoalesced(const Vitals& v) {
  constexpr double cycles_each = 3;
  return {
      "uncoalesced",
      v.share(cycles_each * (scattered_sectors(v, "load") + scattered_sectors(v, "store"))),
      fmt::format("a warp's load touches {:.1f} sectors and its store {:.1f}; adjacent words would touch 4",
                  v.ratio("load_sectors", "load_requests"), v.ratio("store_sectors", "store_requests")),
      "Let neighbouring threads touch neighbouring addresses, through shared memory if need be.",
      {{tile, 1}, {choice, 0}}};
}

double local_sectors(const Vitals& v) {
  return v.count("local_load_sectors") + v.count("local_store_sectors");
}

Finding spills(const Vitals& v) {
  constexpr double cycles_each = 2;
  constexpr double ruinous_bytes = 512;
  const bool counted = v.counters.contains("local_load_sectors");
  const auto spilt = static_cast<double>(v.resources.spill_bytes);
  std::string evidence =
      fmt::format("each thread spills {} bytes beyond its {} registers", spilt, v.resources.registers);
  if (counted)
    evidence += fmt::format(", and {:.3g} bytes move through local memory", sector_bytes * local_sectors(v));
  return {"spills",
          counted ? v.share(cycles_each * local_sectors(v)) : std::min(0.9, spilt / ruinous_bytes),
          evidence,
          "Hold less in each thread or allow it more registers, and index arrays only with constants.",
          {{tile, -1}, {unroll, -1}}};
}

// An SM that holds a block is active, however little that block does.
double idle_share(const Vitals& v) { return v.count("cycles") > 0 ? 1 - v.share(v.count("sm_cycles")) : 0; }

Finding idle_sms(const Vitals& v) {
  if (v.resources.blocks == 0 || v.resources.blocks >= v.target.sms) return {};
  return {"idle_sms",
          std::max(idle_share(v), 1 - static_cast<double>(v.resources.blocks) / v.target.sms),
          fmt::format("there are {} blocks for {} SMs", v.resources.blocks, v.target.sms),
          "Launch more blocks: smaller tiles, or a reduction that is split.",
          {{tile, -1}}};
}

Finding tail_wave(const Vitals& v) {
  constexpr double usual = 0.1;
  if (v.resources.blocks < v.target.sms || idle_share(v) < usual) return {};
  return {"tail_wave",
          idle_share(v),
          fmt::format("SMs stand empty for {:.0f}% of the run, while the last of {} blocks finish on {} SMs",
                      100 * idle_share(v), v.resources.blocks, v.target.sms),
          "Make the blocks fill whole waves, or make them smaller or persistent.",
          {{tile, -1}, {choice, 0}}};
}

Finding repeated_traffic(const Vitals& v) {
  const double needed = v.roofline.bytes;
  const double dram = v.count("dram_read_bytes") + v.count("dram_write_bytes");
  const double l2 = sector_bytes * v.count("l2_sectors_for_sms");
  if (needed == 0 || dram == 0 || l2 == 0) return {};
  // Scattered accesses and spills move bytes too, and have findings of their own.
  const double explained =
      sector_bytes * (scattered_sectors(v, "load") + scattered_sectors(v, "store") + local_sectors(v));
  const auto cost = [&](Resource resource, double moved) {
    return v.use_of(resource) * pressure(v, resource) * (moved - needed - explained) / moved;
  };
  return {"repeated_traffic",
          std::max(cost(Resource::dram, dram), cost(Resource::l2, l2)),
          fmt::format("DRAM moves {:.1f} times the bytes that the operator needs, and L2 {:.1f} times",
                      dram / needed, l2 / needed),
          "Read each element once: fuse passes, and keep what is used again in registers or shared memory.",
          {{tile, 1}}};
}

// Which limit lets the fewest warps share an SM.
std::pair<std::string, std::vector<Cure>> occupancy_limit(const Vitals& v) {
  constexpr double registers_per_sm = 65536;
  constexpr double most_blocks = 32;
  constexpr std::int64_t reserved_shared = 1024;
  const Resources& used = v.resources;
  const double by_registers =
      registers_per_sm / static_cast<double>(std::max<std::int64_t>(1, used.registers * used.threads));
  const double by_shared = static_cast<double>(v.target.shared_limit + reserved_shared) /
                           static_cast<double>(used.shared_bytes + reserved_shared);
  const double by_grid = std::ceil(static_cast<double>(used.blocks) / v.target.sms);
  const double least = std::floor(std::min({by_registers, by_shared, by_grid, most_blocks}));
  if (least == std::floor(by_shared))
    return {fmt::format("{} bytes of shared memory a block", used.shared_bytes), {{stages, -1}, {tile, -1}}};
  if (least == std::floor(by_registers))
    return {fmt::format("{} registers a thread", used.registers), {{unroll, -1}, {tile, -1}}};
  if (least == by_grid) return {fmt::format("a grid of only {} blocks", used.blocks), {{tile, -1}}};
  return {fmt::format("blocks of only {} threads", used.threads), {{tile, 1}, {choice, 1}}};
}

Finding low_occupancy(const Vitals& v) {
  constexpr double enough = 0.4;
  if (v.count("warps_peak") == 0 || v.busiest() >= saturated * (1 - idle_share(v))) return {};
  const double warps = v.ratio("warps", "sm_cycles");
  const double slots = v.count("warps_peak") / v.target.sms;
  auto [limit, cures] = occupancy_limit(v);
  return {"low_occupancy", v.gap() * (1 - warps / slots / enough),
          fmt::format("a busy SM holds {:.1f} of its {:.0f} warps, limited by {}", warps, slots, limit),
          "Let more warps share an SM, or give each more independent loads.", std::move(cures)};
}

Finding busy_pipe(const Vitals& v) {
  struct Pipe {
    Resource resource;
    const char* advice;
    Cure cure;
  };
  Finding worst;
  for (const auto& [resource, advice, cure] :
       {Pipe{Resource::issue,
             "Do more with each instruction: wide loads, and less index arithmetic.",
             {tile, 1}},
        Pipe{Resource::special, "Compute each exponential, root or quotient once.", {choice, 0}},
        Pipe{Resource::f64, "Look for double constants and functions in f32 code.", {choice, 0}},
        Pipe{Resource::l1, "Make fewer, wider and better coalesced accesses to global memory.", {choice, 0}},
        Pipe{Resource::shared_memory,
             "Use each loaded value more often: larger tiles for a thread or a warp.",
             {tile, 1}},
        Pipe{Resource::tensor,
             "Look for padding, split products, or mma.sync on a GPU that has wgmma. If there is none, the "
             "clock has dropped under the load.",
             {tile, -1}}}) {
    // It is the last explanation, so it ranks below a cause that accounts for the same cycles.
    const double cost = v.use_of(resource) < saturated ? 0 : (v.use_of(resource) - (1 - v.gap())) / 2;
    if (cost <= worst.cost) continue;
    worst = {"busy_pipe",
             std::min(cost, v.gap() / 2),
             fmt::format("{} is {:.0f}% busy", name_of(resource), 100 * v.use_of(resource)),
             advice,
             {cure}};
  }
  return worst;
}

Finding main_stall(const Vitals& v) {
  struct Stall {
    const char* counter;
    const char* cause;
    const char* advice;
    std::vector<Cure> cures;
  };
  static const std::vector<Stall> stalls{
      {"stall_global",
       "global memory",
       "Issue more loads before using the first.",
       {{unroll, 1}, {stages, 1}}},
      {"stall_shared",
       "shared memory",
       "Load from shared memory further ahead of the use.",
       {{unroll, 1}, {layout, 0}}},
      {"stall_barrier",
       "a barrier",
       "Do more between barriers, in smaller blocks.",
       {{stages, 1}, {tile, 1}}},
      {"stall_shared_queue",
       "the shared-memory queue",
       "Use fewer, wider shared accesses.",
       {{tile, 1}, {layout, 0}}},
      {"stall_global_queue", "the load and store queue", "Use fewer, wider global accesses.", {{tile, 1}}},
      {"stall_pipe", "a busy arithmetic pipe", "Mix other work in between.", {{unroll, 1}}},
      {"stall_dependency",
       "their own last result",
       "Give each thread independent chains of work.",
       {{unroll, 1}}}};
  if (v.busiest() >= saturated) return {};
  const Stall& most =
      *std::ranges::max_element(stalls, {}, [&](const Stall& stall) { return v.count(stall.counter); });
  const double share = v.ratio(most.counter, "warps");
  // A stall is a symptom, so it ranks below its causes.
  return {"stall", (v.gap() - idle_share(v)) * share / 2,
          fmt::format("warps spend {:.0f}% of their time waiting for {}", 100 * share, most.cause),
          most.advice, most.cures};
}

}  // namespace

const std::vector<Finding (*)(const Vitals&)>& rules() {
  static const std::vector<Finding (*)(const Vitals&)> all{
      off_tensor_cores, idle_sms,         tail_wave,     spills,    uncoalesced,
      bank_conflicts,   repeated_traffic, low_occupancy, busy_pipe, main_stall};
  return all;
}

}  // namespace warpsmith
