// The emulator on asynchronous and cooperating kernels: the shipped templates pass, and their mutants do not.
#include "engine/judge/shrinking.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

CheckedVariant first_checked(const fs::path& file) {
  return check({.file = file, .device = cpu_device, .variants = 1, .timeout_seconds = 60}).variants.at(0);
}

struct Mutation {
  /// The template's own file, or one of its helpers.
  std::string file;
  std::string from;
  std::string to;
};

// Checks one variant of a shipped template, such as "gemm/hopper.kern". `keys` are further lines of the job.
Outcome check_shipped(const fs::path& path, const std::string& op, const std::string& keys,
                      const std::optional<Mutation>& mutation = {}) {
  const Scratch scratch;
  const fs::path templates = source_folder() / "templates";
  fs::copy(templates / path, scratch.path());
  if (mutation) {
    // A helper that lies beside a template hides the library's.
    const fs::path original = mutation->file == path.filename() ? path : fs::path("include") / mutation->file;
    std::string text = read_bytes(templates / original).value_or("");
    INFO(mutation->file << " must hold " << mutation->from);
    REQUIRE(contains(text, mutation->from));
    for (auto at = text.find(mutation->from); at != std::string::npos;
         at = text.find(mutation->from, at + mutation->to.size()))
      text.replace(at, mutation->from.size(), mutation->to);
    scratch.write(mutation->file, text);
  }
  const std::string job = "operator: " + op + "\ntemplates: " + path.filename().string() + "\n" + keys;
  return first_checked(scratch.write("job.yaml", job)).outcome;
}

void expect(const Outcome& outcome, Status status, const std::string& reason = "") {
  INFO(outcome.reason);
  CHECK(name_of(outcome.status) == name_of(status));
  CHECK(contains(outcome.reason, reason));
}

Outcome check_triple(const std::string& declarations) {
  const Scratch scratch;
  scratch.write("triple.op", triple_operator());
  return first_checked(scratch.write("own.kern", "kernel own : triple {\n" + declarations + "\n}\n")).outcome;
}

TEST_CASE("the Hopper GEMM passes on the emulator for each of its operators") {
  const std::vector<std::pair<std::string, std::string>> variants{
      {"gemm", "space: {CLUSTER_M: 2, CLUSTER_N: 2, BN: 128}"},
      {"gemm_f16",
       "shape: {M: 40, N: 200, K: 584}\n"
       "space: {CLUSTER_M: 1, BM: 32, BN: 72, CONSUMERS: 1, BOXES: 0, PERSISTENT: 0, SPLIT: 2}"},
      {"gemm_residual", "space: {CLUSTER_M: 1, BM: 64, BN: 128, ALTERNATE: 1}"},
      {"gemm_swiglu", "space: {CLUSTER_M: 2, BN: 128}"},
      {"gemm_rope", "space: {CLUSTER_M: 1, BM: 192, BN: 128, CONSUMERS: 3}"}};
  for (const auto& [op, keys] : variants) {
    INFO(op);
    expect(check_shipped("gemm/hopper.kern", op, keys), Status::ok);
  }
}

TEST_CASE("the emulator rejects the Hopper GEMM without any one of its waits") {
  const auto without = [](const std::string& file, const std::string& wait) {
    return check_shipped("gemm/hopper.kern", "gemm", "space: {CLUSTER_M: 2}", Mutation{file, wait, ";"});
  };
  expect(without("wgmma.cuh", "ring.await();"), Status::wrong);
  expect(without("wgmma.cuh", "wait_for_wgmmas<1>();"), Status::wrong, "y[");
  expect(without("wgmma.cuh", "wait_for_wgmmas<0>();"), Status::wrong, "y[");
  expect(without("hopper.cuh", "ws::ptx::await_phase(empty(stage_), phase_ ^ 1);"), Status::wrong);
  expect(without("hopper.cuh", "ws::ptx::sync_cluster();"), Status::wrong, "before it is initialised");
  expect(without("hopper.kern", "wait_for_stores<BOXES ? BOXES - 1 : 0>();"), Status::wrong, "y[");
  expect(without("hopper.kern", "wait_for_stores<0>();"), Status::wrong, "a TMA store");
  expect(without("hopper.kern", "ring.drain();"), Status::crash, "which has ended");
}

TEST_CASE("deferred stores reach the output, from whole tiles and from pieces") {
  const fs::path path = "gemm/hopper.kern";
  expect(check_shipped(path, "gemm_residual", "space: {DEFER: 1, STREAM: 2}"), Status::ok);
  const std::string keys = "space: {DEFER: 1, BM: 256, BN: 128}";
  expect(check_shipped(path, "gemm", keys), Status::ok);
  expect(check_shipped(path, "gemm", keys, Mutation{"hopper.kern", ", send_in_time);", ");"}), Status::wrong,
         "y[");
}

TEST_CASE("a hopeful softmax is right only because it starts again when its weights grow") {
  const fs::path path = "attention/hopper.kern";
  const std::string keys = "space: {HOPEFUL: 1}\ntypes: {T: f16}";
  expect(check_shipped(path, "attention_causal", keys), Status::ok);
  expect(check_shipped(path, "attention_causal", keys,
                       Mutation{"attention.cuh", "added.x + added.y > most", "false"}),
         Status::wrong, "o[");
}

TEST_CASE("a deadlock of a Hopper kernel is reported as a hang") {
  const auto with = [](const std::string& keys, const std::string& from, const std::string& to) {
    return check_shipped("gemm/hopper.kern", "gemm", keys, Mutation{"hopper.kern", from, to});
  };
  expect(with("", "ring.acquire(", "ring.acquire(16 + "), Status::timeout,
         "deadlock: threads wait at an mbarrier");
  expect(with("", "give_up_registers<CONSUMERS>();", ""), Status::timeout, "deadlock");
  // Only a block's second tile waits for this turn.
  expect(with("space: {BM: 64, ALTERNATE: 1}", "turns.pass();", ""), Status::timeout, "deadlock");
}

TEST_CASE("the Hopper attention passes on the emulator, and not without a wait or its rescaling") {
  const fs::path path = "attention/hopper.kern";
  expect(check_shipped(path, "attention", ""), Status::ok);
  expect(check_shipped(path, "attention_causal",
                       "shape: {D: 64}\nspace: {CONSUMERS: 3, BN: 96, RESCALE: early}"),
         Status::ok);
  expect(check_shipped(path, "attention", "shape: {D: 64}\nspace: {CONSUMERS: 4, BN: 80, SERIAL: 1}"),
         Status::ok);
  for (const char* line :
       {"v_ring.await();", "wait_for_wgmmas<SERIAL ? 0 : 1>();", "softmax.rescale(sums);"}) {
    INFO(line);
    expect(check_shipped(path, "attention", "", Mutation{"hopper.kern", line, ";"}), Status::wrong);
  }
}

TEST_CASE("the Hopper sgemm passes on the emulator, and not without a wait") {
  const fs::path path = "sgemm/hopper.kern";
  const std::string keys = "space: {CLUSTER_M: 2}";
  expect(check_shipped(path, "sgemm", keys), Status::ok);
  expect(check_shipped(path, "sgemm", keys, Mutation{"wgmma.cuh", "wait_for_wgmmas<0>();", ""}),
         Status::wrong, "y[");
}

TEST_CASE("the emulator rejects the portable templates without a wait or a rescaling") {
  expect(check_shipped("gemm/portable.kern", "gemm", "",
                       Mutation{"portable.kern", "wait_for_copies<STAGES - 2>();", ""}),
         Status::wrong, "y[");
  expect(
      check_shipped("gemm/portable.kern", "gemm", "",
                    Mutation{"portable.kern", "wait_for_copies<STAGES - 2>", "wait_for_copies<STAGES - 1>"}),
      Status::wrong, "y[");
  expect(check_shipped("attention/portable.kern", "attention", "",
                       Mutation{"portable.kern", "softmax[part].rescale(sums[part]);", ""}),
         Status::wrong, "o[");
}

TEST_CASE("the emulator tries large values over several steps of a loop") {
  const Mutation only_if_ragged{"portable.kern", "softmax[part].rescale(sums[part]);",
                                "if (S % BN != 0) softmax[part].rescale(sums[part]);"};
  expect(check_shipped("attention/portable.kern", "attention", "space: {BN: 128, WM: 16}", only_if_ragged),
         Status::wrong, "on scaled-up inputs");
}

TEST_CASE("shrinking keeps several steps of a loop, and the indices into a dim") {
  const auto shrunk = [](const Operator& op, const Tiling& tiling = {}) {
    return shrunk_to_emulate(op, op.default_shape(), [](const Shape&) { return true; }, tiling);
  };
  CHECK(shrunk(library().find_operator({"attention", {}}, {})) ==
        Shape{{"B", 1}, {"H", 4}, {"HKV", 2}, {"S", 384}, {"D", 128}});
  const Operator gemm = library().find_operator({"gemm", {}}, {});
  CHECK(shrunk(gemm, {.longest_tile = 256, .stages = 4}) == Shape{{"M", 384}, {"N", 512}, {"K", 512}});
  CHECK(shrunk(gemm, {.longest_tile = 64, .stages = 12}) == Shape{{"M", 384}, {"N", 256}, {"K", 1024}});
  const Operator lookup = read_operator(make_source("lookup.op", R"(op lookup {
    dims M = 4096, N = 16384;
    in f32 x[M, N]; in i32 at[M] ~ uniform(0, 16383); out f32 y[M];
    tolerance exact;
    reference y[m] { return x(m, at(m)); } })"));
  CHECK(shrunk(lookup) == Shape{{"M", 16}, {"N", 16384}});
}

// Each block hands its row to the next, through scratch and a flag.
std::string relay(const std::string& flag_is_clear, const std::string& flag_value) {
  return R"(scratch f32 rows[M, N]; scratch i32 flags[M] zeroed; grid M; block N;
    cuda {
      __shared__ int from;
      rows(blockIdx.x, threadIdx.x) = 3 * x(blockIdx.x, threadIdx.x);
      __threadfence();
      if (threadIdx.x == 0) from = (blockIdx.x + 1) % M;
      __syncthreads();
      if (threadIdx.x == 0) {
        atomicExch(&flags(blockIdx.x), )" +
         flag_value + R"();
        while ()" +
         flag_is_clear + R"() {}
        __threadfence();
      }
      __syncthreads();
      y(from, threadIdx.x) = __ldcg(&rows(from, threadIdx.x));
    })";
}

TEST_CASE("emulated blocks can wait for each other") {
  const std::string by_load = "*static_cast<volatile int*>(&flags(from)) == 0";
  expect(check_triple(relay(by_load, "1")), Status::ok);
  expect(check_triple(relay("atomicAdd(&flags(from), 0) == 0", "1")), Status::ok);
  expect(check_triple(relay("false", "1")), Status::wrong, "y[");
  expect(check_triple(relay(by_load, "0")), Status::timeout, "deadlock: threads spin");
}

TEST_CASE("a barrier across the grid hangs on the emulator if the GPU cannot hold all of its blocks") {
  const auto with_blocks = [](const std::string& count) {
    return check_triple("shared f32 filling[40000]; scratch i32 arrived[1] zeroed; grid " + count +
                        R"(; block N;
      cuda {
        if (threadIdx.x == 0) {
          atomicAdd(&arrived(0), 1);
          while (*static_cast<volatile int*>(arrived.data()) < gridDim.x) {}
        }
        for (int m = blockIdx.x; m < M; m += gridDim.x) y(m, threadIdx.x) = 3 * x(m, threadIdx.x);
      })");
  };
  expect(with_blocks("132"), Status::ok);
  expect(with_blocks("133"), Status::timeout, "deadlock: threads spin");
}

// Two blocks swap halves of a row through each other's shared memory.
std::string swap_in_cluster(const std::string& last_statement) {
  return R"(grid 2 * M; cluster 2; block N / 2;
    device {
      #include <cooperative_groups.h>
    }
    cuda {
      __shared__ float own[N / 2];
      const auto both = cooperative_groups::this_cluster();
      const int m = blockIdx.x / 2, other = 1 - both.block_rank();
      own[threadIdx.x] = x(m, both.thread_rank());
      both.sync();
      y(m, other * N / 2 + threadIdx.x) = 3 * both.map_shared_rank(own, other)[threadIdx.x];
      )" +
         last_statement + "}";
}

TEST_CASE("emulated blocks of a cluster reach each other's shared memory while it lasts") {
  expect(check_triple(swap_in_cluster("both.sync();")), Status::ok);
  expect(check_triple(swap_in_cluster("")), Status::crash, "which has ended");
}

TEST_CASE("the toolkit's 16-bit types and tiles of threads run on the emulator") {
  expect(check_triple(R"(grid M; block N;
    device {
      #include <cooperative_groups.h>
      #include <cooperative_groups/reduce.h>
      #include <cuda_bf16.h>
      #include <cuda_fp16.h>
      namespace cg = cooperative_groups;
    }
    cuda {
      const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(cg::this_thread_block());
      const int n = 8 * tile.meta_group_rank() + tile.thread_rank();
      const __nv_bfloat162 pair = __hfma2(__floats2bfloat162_rn(257, n), __float2bfloat162_rn(2), __float2bfloat162_rn(0));
      __half small = __float2half(2048);
      small += __float2half(1);
      const bool right = cg::reduce(tile, n, cg::plus<int>()) == n / 8 * 64 + 28 && tile.shfl(n, 1) == n / 8 * 8 + 1 &&
                         tile.ballot(n % 8 == 2) == 4 && __low2float(pair) == 512 && __high2float(pair) == 2 * n &&
                         float(__float2bfloat16(256) + __float2bfloat16(1)) == 256 && __half2float(small) == 2048;
      y(blockIdx.x, n) = right ? 3 * x(blockIdx.x, n) : 0;
    })"),
         Status::ok);
}

TEST_CASE("a kernel that is too slow to emulate is skipped") {
  expect(check_triple(R"(grid M, 20000; block N;
    cuda {
      float sum = 0;
      for (int i = 0; i < 100000; ++i) sum = sum / 2 + x(blockIdx.x, (threadIdx.x + i) % N);
      if (blockIdx.y == 0) y(blockIdx.x, threadIdx.x) = sum == sum ? 3 * x(blockIdx.x, threadIdx.x) : 0;
    })"),
         Status::skipped, "too slow to emulate");
}

CheckedVariant check_plain(const std::string& statements, const std::string& keys) {
  const Scratch scratch;
  scratch.write("own.cu", "__global__ void own(float* y, const float* x, int n) {\n" + statements + "\n}\n");
  return first_checked(scratch.write("job.yaml", R"(kernel:
  file: own.cu
  name: own
  dims: {N: 2048}
  arguments: [{name: y, type: f32, shape: [N, N], role: out}, {name: x, type: f32, shape: [N, N]}, {name: n, type: i32, value: N}]
  grid: [N / THREADS, N]
  block: [THREADS]
)" + keys));
}

TEST_CASE("shrinking stops at a job's constraint") {
  const CheckedVariant checked =
      check_plain("int i = blockIdx.y * n + blockIdx.x * THREADS + threadIdx.x; y[i] = 3 * x[i];",
                  "space: {THREADS: [1024]}\nconstraints: [N % THREADS == 0]");
  expect(checked.outcome, Status::ok);
  CHECK(checked.shape.at("N") == 1024);
}

TEST_CASE("a plain kernel that is too slow to serve as its own reference is skipped") {
  const CheckedVariant checked = check_plain(
      "float sum = 0; for (int i = 0; i < n * n; ++i) sum = sum / 2 + x[i];\n"
      "y[blockIdx.y * n + blockIdx.x * THREADS + threadIdx.x] = sum;",
      "space: {THREADS: [32]}");
  expect(checked.outcome, Status::skipped, "too slow to emulate");
}

}  // namespace
}  // namespace warpsmith::test
