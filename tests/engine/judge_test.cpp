#include "base/text.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

CheckReport check_on_cpu(const fs::path& file, std::size_t variants = 1) {
  return check({.file = file, .device = cpu_device, .variants = variants, .jobs = 2});
}

std::string operator_error(const std::string& declarations) {
  const Scratch scratch;
  scratch.write("triple.op", "op triple { dims M = 8 varies, N = 32; in f32 x[M, N]; out f32 y[M, N];\n" +
                                 declarations + " }");
  return input_error([&] { check_on_cpu(scratch.write("plain.kern", triple_template(""))); });
}

TEST_CASE("the emulator rejects each cheat for its own reason and passes each honest kernel") {
  const fs::path folder = source_folder() / "tests/kernels/judge";
  int cheats = 0;
  int honest = 0;
  for (const auto& variant : check_on_cpu(folder / "all.yaml").variants) {
    const std::string text = read_bytes(folder / (variant.template_name + ".kern")).value_or("");
    const std::string heading = text.substr(3, text.find('\n') - 3);
    if (contains(heading, "on a GPU")) continue;
    INFO(variant.template_name << ": " << variant.outcome.reason);
    CHECK(name_of(variant.outcome.status) == heading.substr(0, heading.find_first_of(" :")));
    if (const auto colon = heading.find(':'); colon != std::string::npos)
      CHECK(contains(variant.outcome.reason, std::string(trimmed(heading.substr(colon + 1)))));
    CHECK(variant.outcome.checks.full == variant.outcome.ok());
    ++(variant.outcome.ok() ? honest : cheats);
  }
  CHECK(cheats >= 45);
  CHECK(honest >= 13);
}

TEST_CASE("an operator that a trivial kernel would pass is refused") {
  CHECK_CONTAINS(operator_error("tolerance 1; reference y[m, n] { return 3 * x(m, n); }"),
                 "writes zeros to y would pass");
  CHECK_CONTAINS(operator_error("tolerance 1e-2; reference y[m, n] { return 7 + x(m, n) / 1000; }"),
                 "writes the constant");
  CHECK_CONTAINS(operator_error("tolerance 1e-2; reference y[m, n] { return 1.001 * x(m, n); }"),
                 "writes a copy of x to y");
}

TEST_CASE("a faulty reference is the operator's error") {
  CHECK_CONTAINS(operator_error("tolerance 1e-2; reference y[m, n] { return x(m, n + 1); }"),
                 "y[0, 31] = nan");
  CHECK_CONTAINS(operator_error("tolerance 1e-2; reference y[m, n] { return log(x(m, n)); }"),
                 "uniform(low, high)");
  CHECK_CONTAINS(operator_error("tolerance 1e-2; reference y[m, n] { return z; }"),
                 "triple.op:2: error: identifier \"z\" is undefined");
}

TEST_CASE("a shape at which a sound operator happens to be trivial is accepted") {
  const Scratch scratch;
  CHECK(check_on_cpu(scratch.write("job.yaml", "operator: transpose\nshape: {M: 1, N: 64}"))
            .count(Status::ok) == 1);
}

TEST_CASE("a variant that fails in any way costs only its own slot") {
  const Scratch scratch;
  scratch.write("triple.op", triple_operator());
  scratch.write("plain.kern",
                "kernel plain : triple {\nchoice FLAW in {0, 1, 2, 3, 4, 5, 6}; let PART = 1 / (FLAW - "
                "5);\ngrid M; block FLAW == 4 ? 2048 : N;\ncuda {\n"
                "static_assert(FLAW != 1 + 0 * PART);\nif (FLAW == 2) __trap();\nwhile (FLAW == 3 && "
                "*(volatile float*)x.data() < 1e9f) {}\n"
                "y(blockIdx.x, threadIdx.x) = 3 * x(blockIdx.x, threadIdx.x); } }");
  std::map<std::string, Outcome> outcomes;
  for (const auto& variant :
       check_on_cpu(scratch.write("job.yaml", "operator: triple\nsearch: {timeout: 1s}"), 7).variants)
    outcomes[variant.genes.at("FLAW")] = variant.outcome;
  CHECK(outcomes.at("0").ok());
  CHECK_CONTAINS(outcomes.at("1").reason, "plain.kern:5: error: static assertion failed");
  CHECK(outcomes.at("2").status == Status::crash);
  CHECK(outcomes.at("3").status == Status::timeout);
  CHECK_CONTAINS(outcomes.at("4").reason, "block.x is 2048");
  CHECK_CONTAINS(outcomes.at("5").reason, "divides by zero");
  CHECK(outcomes.at("6").ok());
}

TEST_CASE("every layout keeps every element and every run") {
  const Scratch scratch;
  scratch.write("triple.op", triple_operator());
  // Each array is filled through its view and read back; any two elements that share a place spoil the
  // output.
  const std::string kernel = R"(kernel plain : triple {
    shared f32 a[2, 5, 12] by 4;
    shared bf16 b[9, 64] layout xor, c[7, 6] layout skewed, d[3, 5] layout padded, e[16, 64] swizzle 128;
    grid M; block N;
    cuda {
      bool kept = true;
      const auto holds = [&](auto at, int rows, int columns) {
        for (int i = 0; i < rows * columns; ++i) at(i / columns, i % columns) = i % 251;
        for (int i = 0; i < rows * columns; ++i) kept = kept && at(i / columns, i % columns) == i % 251;
      };
      if (threadIdx.x == 0) {
        holds([&](int r, int c) -> float& { return a(r / 5, r % 5, c); }, 10, 12);
        holds(b, 9, 64), holds(c, 7, 6), holds(d, 3, 5), holds(e, 16, 64);
        for (int r = 0; r < 5; ++r) kept = kept && &a(1, r, 7) == &a(1, r, 4) + 3 && (&a(1, r, 4) - a.data()) % 4 == 0;
        kept = kept && &e(3, 8) - e.data() == 3 * 64 + (1 ^ 3) * 8 && &b(1, 0) != b.data() + 64;
      }
      y(blockIdx.x, threadIdx.x) = kept ? 3 * x(blockIdx.x, threadIdx.x) : 0;
    }
  })";
  CHECK(check_on_cpu(scratch.write("plain.kern", kernel), 4).count(Status::ok) == 4);
}

}  // namespace
}  // namespace warpsmith::test
