// Mistakes that real kernels make, each beside a twin without it.
#include <fmt/format.h>

#include "tests/session.hpp"

namespace warpsmith::test {
namespace {

struct Mistakes {
  Scratch scratch;

  Outcome judged(const std::string& op, const std::string& kernel) const {
    if (!op.empty()) scratch.write("own.op", "op own { " + op + " }");
    return check({.file = scratch.write("k.kern", kernel),
                  .device = cpu_device,
                  .variants = 1,
                  .timeout_seconds = 60})
        .variants.at(0)
        .outcome;
  }

  // One thread for each row. The statements see its number as m.
  static std::string by_rows(const std::string& op, const std::string& statements) {
    return "kernel k : " + op +
           " { grid cdiv(M, 32); block 32; cuda { const int m = blockIdx.x * 32 + threadIdx.x; if (m >= M) "
           "return;\n" +
           statements + " } }";
  }
};

constexpr const char* row_sums =
    "dims M = 16 varies, N = 448; in f32 x[M, N]; out f32 y[M]; tolerance 1e-4; stress 1;"
    "reference y[m] { double sum = 0; for (int n = 0; n < N; ++n) sum += x(m, n); return sum; }";

TEST_CASE_METHOD(Mistakes,
                 "a grid without its stride loop is wrong, unless the template says how far it goes") {
  const auto capped = [](const char* requirement) {
    return fmt::format(
        "kernel k : own {{ {} grid min(M, 2000); block 1; cuda {{ float sum = 0;"
        "for (int n = 0; n < N; ++n) sum += x(blockIdx.x, n); y(blockIdx.x) = sum; }} }}",
        requirement);
  };
  CHECK_CONTAINS(judged(row_sums, capped("")).reason, "y[2000] was never written");
  CHECK(judged(row_sums, capped("require M <= 2000;")).ok());
}

TEST_CASE_METHOD(Mistakes, "a sample of the rows is compared at a large size, and the rest must be written") {
  const auto with = [&](const char* fault) {
    return judged(
        "dims M = 8 varies, N = 8; in f32 x[M, N]; out f32 y[M, N]; tolerance 1e-5; reference y[m, n] { "
        "return 3 * x(m, n); }",
        by_rows("own",
                fmt::format("float factor = 3; {} for (int n = 0; n < N; ++n) y(m, n) = factor * x(m, n);",
                            fault)));
  };
  CHECK(with("").checks.largest == Shape{{"M", 2049}});
  CHECK_CONTAINS(with("if (m >= 1024) factor = 2;").reason, "but should be");
  CHECK_CONTAINS(with("if (m == 1500) return;").reason, "y[1500, 0] was never written");
}

TEST_CASE_METHOD(Mistakes,
                 "a sum that loses digits as it grows is right, for the sizes at which it keeps them") {
  const Outcome outcome = judged(
      "dims M = 4 varies, N = 64; in f32 x[M, N] ~ uniform(1, 2); out f32 y[N]; tolerance 6e-7;"
      "reference y[n] { double sum = 0; for (int m = 0; m < M; ++m) sum += x(m, n); return sum; }",
      "kernel k : own { grid N; block 1; cuda { float sum = 0;"
      "for (int m = 0; m < M; ++m) sum += x(m, blockIdx.x); y(blockIdx.x) = sum; } }");
  INFO(outcome.reason);
  REQUIRE(outcome.ok());
  CHECK_FALSE(outcome.checks.largest.contains("M"));
}

TEST_CASE_METHOD(Mistakes, "the same error in every element is caught by the limit on the whole") {
  const auto scaled = [&](const char* tolerance, const char* factor) {
    return judged(
        fmt::format("dims M = 32, N = 32; in f32 x[M, N]; out f32 y[M, N]; tolerance {}; reference y[m, n] "
                    "{{ return 3 * x(m, n); }}",
                    tolerance),
        by_rows("own", fmt::format("for (int n = 0; n < N; ++n) y(m, n) = 3 * {} * x(m, n);", factor)));
  };
  CHECK_CONTAINS(scaled("2e-2", "1.015f").reason, "the whole is off by 0.015, above 0.01");
  CHECK(scaled("2e-2", "1.005f").ok());
  CHECK_FALSE(scaled("2e-2 whole 1e-3", "1.005f").ok());
}

TEST_CASE_METHOD(Mistakes, "the library's softmax is checked on masked rows") {
  const auto starting_at = [&](const char* start) {
    return judged("", by_rows("softmax", fmt::format(R"(float top = {}, sum = 0;
      for (int n = 0; n < N; ++n) {{
        const float next = fmaxf(top, x(m, n));
        sum = sum * expf(top - next) + expf(x(m, n) - next), top = next;
      }}
      for (int n = 0; n < N; ++n) y(m, n) = expf(x(m, n) - top) / sum;)",
                                                     start)));
  };
  CHECK_CONTAINS(starting_at("-INFINITY").reason, "on masked inputs");
  CHECK(starting_at("-FLT_MAX").ok());
}

TEST_CASE_METHOD(Mistakes, "an infinity is right where the reference has one, and only there") {
  const std::string op =
      "dims M = 8, N = 32; in f32 x[M, N]; out f32 y[M, N]; tolerance 1e-5; distribution padded: x ~ "
      "normal(0, 1) masked;"
      "reference y[m, n] { return 3 * x(m, n); }";
  CHECK(judged(op, by_rows("own", "for (int n = 0; n < N; ++n) y(m, n) = 3 * x(m, n);")).ok());
  CHECK_CONTAINS(
      judged(op, by_rows("own", "for (int n = 0; n < N; ++n) y(m, n) = fmaxf(3 * x(m, n), -FLT_MAX);"))
          .reason,
      "but should be -inf");
}

TEST_CASE_METHOD(Mistakes, "an offset lands on the elements that come first along its dim") {
  const std::string op =
      "dims M = 4, S = 5, N = 8; in f32 x[M, S, N] ~ uniform(0, 1) plus 10 at first S; out f32 y[M, S, N]; "
      "tolerance 1e-5;"
      "reference y[m, s, n] { return x(m, s, n) - (x(m, s, n) > 5 ? 10 : 0); }";
  CHECK(
      judged(
          op,
          by_rows(
              "own",
              "for (int i = 0; i < S * N; ++i) y(m, i / N, i % N) = x(m, i / N, i % N) - (i < N ? 10 : 0);"))
          .ok());
  CHECK_CONTAINS(input_error([&] {
                   judged("dims M = 4, S = 2; in f32 x[M] ~ normal(0, 1) plus 1 at first S; out f32 y[M];",
                          by_rows("own", ""));
                 }),
                 "'S' is not an extent of 'x'");
}

TEST_CASE_METHOD(Mistakes, "a range that names a dim follows it when the shape is shrunk") {
  const std::string op =
      "dims M = 64, V = 150000; in f32 x[M, V]; in i32 label[M] ~ uniform(V / 2, V - 1); out f32 y[M]; "
      "tolerance exact;"
      "reference y[m] { return x(m, label(m)); }";
  CHECK(judged(op, by_rows("own", "y(m) = x(m, label(m) >= V / 2 ? label(m) : 0);")).ok());
  CHECK_FALSE(judged(op, by_rows("own", "y(m) = x(m, label(m) % (V / 2));")).ok());
}

TEST_CASE_METHOD(Mistakes, "a shape is not shrunk past a job's constraint") {
  scratch.write("own.op",
                "op own { dims N = 4096; in f32 x[N, N]; out f32 y[N, N]; tolerance 1e-5; stress 1; "
                "reference y[m, n] { return 3 * x(m, n); } }");
  scratch.write("k.kern",
                "kernel k : own { tile T in {1024}; grid N / T, N; block 1;"
                "cuda { for (int n = blockIdx.x * T; n < blockIdx.x * T + T; ++n) y(blockIdx.y, n) = 3 * "
                "x(blockIdx.y, n); } }");
  const auto variant = check({.file = scratch.write("job.yaml", "{operator: own, constraints: N % T == 0}"),
                              .device = cpu_device})
                           .variants.at(0);
  CHECK((variant.outcome.ok() && variant.shape.at("N") == 1024));
}

TEST_CASE_METHOD(Mistakes, "reduce_row sums over any number of whole warps, and refuses part of one") {
  const auto over = [&](int threads) {
    return judged(
        std::string(row_sums).replace(std::string(row_sums).find(" varies"), 7, ""),
        fmt::format(R"(kernel k : own {{ include "vectors.cuh"; shared f32 partials[32]; grid M; block {0};
      cuda {{ float sum = 0; for (int n = threadIdx.x; n < N; n += {0}) sum += x(blockIdx.x, n);
              sum = reduce_row<{0}>(sum, &partials(0), Sum()); if (threadIdx.x == 0) y(blockIdx.x) = sum; }} }})",
                    threads));
  };
  CHECK(over(448).ok());
  CHECK_CONTAINS(over(48).reason, "reduce_row takes whole warps");
}

TEST_CASE_METHOD(Mistakes, "a template whose tiles are bf16 does not compile for f16 tensors") {
  const std::string op =
      "dims M = 16; in f16 x[M, 64]; out f16 y[M, 64]; tolerance 1e-2; reference y[m, n] { return 3 * x(m, "
      "n); }";
  for (const char* statement :
       {"stage_tile<16, 64, 32>(tile, 0, x, 0, 0);", "tma_store(y_map, 0, 0, tile.data());"}) {
    const Outcome outcome = judged(op, fmt::format(R"(kernel k : own {{
      include "vectors.cuh"; include "ampere.cuh"; include "hopper.cuh";
      tma y_map = y[16, 64]; shared bf16 tile[1, 16, 64] by 8; grid 1; block 32; cuda {{ {} }} }})",
                                                   statement));
    CHECK_CONTAINS(outcome.reason, "is bf16, and the other f16");
  }
}

}  // namespace
}  // namespace warpsmith::test
