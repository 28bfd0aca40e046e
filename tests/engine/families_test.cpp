// Open operators: members of the library's families, and the declarations that they are made of.
#include <fmt/format.h>

#include "app/jobs/job.hpp"
#include "dsl/render.hpp"
#include "tests/session.hpp"

namespace warpsmith::test {
namespace {

void expect_pass(const fs::path& file, std::size_t at_least) {
  const CheckReport report =
      check({.file = file, .device = cpu_device, .variants = 1, .timeout_seconds = 60, .jobs = 2});
  for (const auto& variant : report.variants) {
    INFO(variant.entry << " " << variant.template_name << " " << describe(variant.genes) << ": "
                       << variant.outcome.reason);
    // The template for few rows has no variant at these shapes.
    const bool applies = variant.template_name != "streaming" || !variant.genes.empty();
    CHECK(variant.outcome.ok() == applies);
  }
  CHECK(report.count(Status::ok) >= at_least);
}

struct Members {
  Scratch scratch;

  [[nodiscard]] Operator read(const std::string& text, const Choices& choices = {}) const {
    return library().find_operator({scratch.write("own.op", text), {}}, {}, choices);
  }

  // Of a job for this operator, with these further lines.
  [[nodiscard]] std::string error_of(const std::string& text, const std::string& keys = "") const {
    scratch.write("own.op", text);
    return input_error([&] {
      check({.file = scratch.write("job.yaml", "operator: own.op\n" + keys),
             .device = cpu_device,
             .variants = 1,
             .compile_only = true});
    });
  }

  // Of a template with one thread for each of M rows, whose number is m.
  [[nodiscard]] Outcome judged(const std::string& op, const std::string& statements,
                               const std::string& keys = "") const {
    scratch.write("own.op", "op own { " + op + " }");
    scratch.write("k.kern", "kernel k : own { grid M; block 1; cuda { const int m = blockIdx.x; " +
                                statements + " } }");
    return check({.file = scratch.write("job.yaml", "operator: own.op\n" + keys), .device = cpu_device})
        .variants.at(0)
        .outcome;
  }
};

void expect_members_pass(bool of_attention) {
  for (const auto& file : fs::directory_iterator(source_folder() / "tests/kernels/members")) {
    if (file.path().extension() == ".op" &&
        file.path().stem().string().starts_with("attention") == of_attention)
      expect_pass(file, 1);
  }
}

TEST_CASE("members of the gemm and norm families pass on each of their templates") {
  expect_members_pass(false);
}
TEST_CASE("members of the attention family pass on each of its templates") { expect_members_pass(true); }

TEST_CASE("the design's member passes as it stands, on both templates") {
  if (const auto job = shared_data("examples/linear_gelu/job.yaml")) expect_pass(*job, 2);
}

TEST_CASE_METHOD(Members, "an epilogue is applied where a tile is split, streamed or swapped") {
  scratch.write("own.op",
                "op own : gemm { dims M = 100 varies, N = 200, K = 520; in T r[M, N], bias[N];"
                "epilogue y[m, n] { return 2 * sum + r(m, n) + bias(n); } }");
  expect_pass(scratch.write("job.yaml", R"(workload:
    - {operator: own, templates: hopper, space: {BN: 72, CLUSTER_M: 1, BOXES: 0, PERSISTENT: 0, SPLIT: 2}}
    - {operator: own, templates: hopper, space: {BN: 64, CLUSTER_M: 1, STREAM: 2}}
    - {operator: own, templates: hopper, space: {BN: 56, CLUSTER_M: 1, BOXES: 0, SWAP: 1}})"),
              3);
}

TEST_CASE_METHOD(Members, "a bias that is loaded before the product reaches its own columns") {
  scratch.write(
      "own.op",
      "op own : gemm { dims M = 100 varies, N = 200, K = 72; in T r[M, N], a[N - 72], b[72], c[N];"
      "view bias = a, b; epilogue y[m, n] { return sum + r(m, n) + bias(n) - bias(N - 1 - n) * c(n); } }");
  expect_pass(scratch.write("job.yaml", R"(workload:
    - {operator: own, templates: hopper, space: {BN: 256, CLUSTER_M: 1}}
    - {operator: own, templates: hopper, space: {BN: 88, CLUSTER_M: 1, ALTERNATE: 1}})"),
              2);
}

TEST_CASE_METHOD(Members, "GELU in floats is right to five digits") {
  scratch.write("own.op",
                "op own { dims M = 512; in f32 x[M] ~ uniform(-7, 7); out f32 y[M]; tolerance 1e-5;"
                "hook real curve[m] { return gelu(x(m)); }"
                "reference y[m] { return x(m) / 2 * erfc(-x(m) / sqrt(2.0)); } }");
  const std::string kernel =
      "kernel k : family own { grid M; block 1; cuda { y(blockIdx.x) = hooks.curve(blockIdx.x); } }";
  expect_pass(scratch.write("k.kern", kernel), 1);
}

TEST_CASE_METHOD(Members,
                 "a member keeps its family's order of tensors, with its own inputs before the outputs") {
  const Operator op = read(
      "op own : gemm { out f32 z[M, N]; in T a[N, K], b[N, K], bias[N]; view w = a, b; let PAIR = N;"
      "epilogue z[m, n] { return other + bias(n); } }");
  CHECK(names_of(op.signature().tensors) == std::vector<std::string>{"x", "a", "b", "bias", "y", "z"});
  CHECK(op.flops.at(op.default_shape()) == 4LL * 4096 * 4096 * 4096);
  CHECK((op.cublaslt.empty() && op.tolerance == 1e-2));
}

TEST_CASE_METHOD(Members,
                 "an operator's text holds its families and a job's choices, and reads back the same") {
  const std::string text =
      "op own : gemm_residual { param f32 alpha = 1; epilogue y[m, n] { return alpha * sum; } } // end";
  const Operator chosen = read(text, {{{{"t", {}}, {"float16", {}}}}, {{{"alpha", {}}, {"0.1", {}}}}});
  const Operator again = read_operator(make_source("own.op", chosen.source().text));
  CHECK((again.hash() == chosen.hash() && again.computes_the_same_as(chosen)));
  CHECK((again.tensors.back().type == Type::f16 && again.parameters.at(0).value == 0.1));
  CHECK_FALSE(read(text).computes_the_same_as(chosen));
  CHECK(read(text, {{{{"T", {}}, {"bf16", {}}}}, {}}).hash() == read(text).hash());
}

TEST_CASE_METHOD(Members, "the longest line of descent that is allowed reads back from its stored text") {
  scratch.write("a1.op", "op a1 : gemm {}");
  for (int level = 2; level <= 7; ++level)
    scratch.write(fmt::format("a{}.op", level), fmt::format("op a{} : a{} {{}}", level, level - 1));
  const Operator longest = read("op own : a6 {}");
  CHECK(read_operator(make_source("own.op", longest.source().text)).hash() == longest.hash());
  CHECK_CONTAINS(error_of("op own : a7 {}"), "the limit is 8 levels");
}

TEST_CASE_METHOD(Members, "a baseline may be written as several strings in a row") {
  CHECK(read("op own : gemm { baseline torch \"x @ \" // the weights\n \"w.t()\"; }").torch ==
        std::vector<std::string>{"x @ w.t()"});
}

TEST_CASE_METHOD(Members, "bad members and choices are refused at the user's own line") {
  const auto member = [&](const std::string& body, const std::string& keys = "") {
    return error_of("op own : gemm {\n" + body + "\n}", keys);
  };
  CHECK_CONTAINS(error_of("op own : gem {}"),
                 "own.op:1:10: error: no gem.op beside this file or in the library; did you mean 'gemm'?");
  CHECK_CONTAINS(member("epilogue y[m, n] {\nreturn sum + bais(n); }"),
                 "own.op:3: error: identifier \"bais\" is undefined");
  CHECK_CONTAINS(member("epilogue y[m, n] {\nstatic_assert(sizeof(real) == 8); return sum; }"),
                 "own.op:3: error: static assertion");
  CHECK_CONTAINS(member("epilog y[m, n] { return sum; }"),
                 "own.op:2:1: error: unknown declaration 'epilog'; did you mean 'epilogue'?");
  CHECK_CONTAINS(member("epilogue y[m] { return sum; }"),
                 "own.op:2:10: error: 'epilogue' takes 2 indices, not 1");
  CHECK_CONTAINS(member("in U bias[N];"), "own.op:2:4: error: unknown type 'U'");
  CHECK_CONTAINS(member("out T z[M]; epilogue z[m, n] { return sum; }"),
                 "own.op:2:22: error: 'z' must have the extents of 'y'");
  CHECK_CONTAINS(member("out T z[M]; reference z[m] { return x(m, 0); }"),
                 "own.op:2:7: error: no hook gives 'z'");
  CHECK_CONTAINS(member("in T w[N];"), "own.op:2:6: error: 'w' has another number of extents");
  CHECK_CONTAINS(member("let PAIR = 5;"), "own.op:1:4: error: operator own requires PAIR == 0");
  CHECK_CONTAINS(member("in f32 x[M, K];"), "own.op:1:4: error: no template of its family can serve own");
  CHECK_CONTAINS(member("in f16 x[M, K];"), "own.op:1:4: error: no template of its family can serve own");
  CHECK_CONTAINS(error_of("op own : rmsnorm_residual { out f32 total[M, N]; }"), "total_TYPE");
  CHECK_CONTAINS(member("in T a[M, K]; view x[m, k] = a[m, k + 1];"),
                 "own.op:2:20: error: the view 'x' reaches outside");
  CHECK_CONTAINS(member("in T a[M, K]; view x[m, k] = a[m, k / 2];"),
                 "own.op:2:35: error: a view's indices can only be");
  CHECK_CONTAINS(member("", "types: {U: f16}"), "job.yaml:2:9: error: unknown type 'U'");
  CHECK_CONTAINS(member("", "types: {T: f32}"),
                 "job.yaml:2:12: error: T of own can be bf16 or f16, not 'f32'");
  CHECK_CONTAINS(member("param f32 alpha = 1;", "params: {alfa: 2}"),
                 "job.yaml:2:10: error: unknown parameter 'alfa'");
  CHECK_CONTAINS(member("param i32 count = 1;", "params: {count: 2.5}"),
                 "job.yaml:2:17: error: count takes a number that fits i32");
  scratch.write("other.op", "op other : own {}");
  CHECK_CONTAINS(error_of("op own : other {}"), "in a circle");
}

TEST_CASE_METHOD(Members, "a template that is not for the family is no template of its members") {
  scratch.write("mine.kern", "kernel mine : gemm { grid 1; block 1; cuda {} }");
  CHECK(names_of(library().templates_of(read("op own : gemm {}"))) ==
        std::vector<std::string>{"hopper", "portable", "streaming"});
  CHECK_CONTAINS(error_of("op own : gemm {}", "templates: mine.kern"), "computes 'gemm', not 'own'");
}

TEST_CASE_METHOD(Members, "a template's own names come before those that its operator has gained") {
  for (const char* own :
       {"device { using T = int; constexpr int eps = 3; }", "let T = 1; tile eps in {3};"}) {
    const fs::path file =
        scratch.write("k.kern", fmt::format("kernel k : rmsnorm {{ {} grid 1; block 1; cuda {{ "
                                            "static_assert(sizeof(T) == 4 && eps == 3); }} }}",
                                            own));
    CHECK(check({.file = file, .device = cpu_device, .compile_only = true})
              .variants.at(0)
              .outcome.reason.empty());
  }
}

TEST_CASE_METHOD(Members, "a job's types and parameters reach the reference and the kernel") {
  const std::string op =
      "type T in {f32, f16}; param f32 gain = 2; dims M = 64; in T x[M]; out T y[M]; tolerance 1e-2; stress "
      "1;"
      "reference y[m] { return gain * x(m); }";
  const std::string keys = "types: {T: f16}\nparams: {gain: 5}";
  CHECK(judged(op, "static_assert(sizeof(T) == 2 && gain == 5); y(m) = 5 * x(m);", keys).ok());
  CHECK(judged(op, "y(m) = 2 * x(m);", keys).status == Status::wrong);
}

TEST_CASE_METHOD(Members, "integers are integers in a reference, and a read outside them is reported") {
  const std::string op = "dims M = 64; in u8 q[M]; out f32 y[M]; tolerance 1e-5; reference y[m] { return ";
  CHECK(judged(op + "q(m) / 16 + (q(m) & 15) + sqrt(q(m)) + max(q(m), 3) + fmax(q(m), 0.5) + pow(q(m), 2); }",
               "const int v = q(m); y(m) = v / 16 + v % 16 + sqrtf(v) + max(v, 3) + fmaxf(v, 0.5f) + v * v;")
            .reason.empty());
  CHECK(judged(op + "min(q(m), 0.5) + max(q(m), q(m)) + ldexp(1.0, q(m) % 2) + floor(q(m)); }",
               "const int v = q(m); y(m) = fminf(v, 0.5f) + v + (1 << v % 2) + v;")
            .reason.empty());
  CHECK_CONTAINS(input_error([&] { static_cast<void>(judged(op + "q(m + 1); }", "")); }), "y[63] = nan");
}

TEST_CASE_METHOD(Members, "a computed input has its code's values, unless a distribution draws it") {
  const std::string op =
      "dims M = 64; in i32 ends[M] ~ uniform(0, 3); in f32 x[M]; out f32 y[M]; tolerance 1e-5; stress 1;"
      "compute ends[m] { return 4 * m + ends(m); } reference y[m] { return x(m) * ends(m); }";
  const std::string trusting = "y(m) = x(m) * (4 * m + ends(m) % 4);";
  CHECK(judged(op, trusting).ok());
  CHECK_CONTAINS(judged(op + "distribution any: ends ~ uniform(0, 99);", trusting).reason, "on any inputs");
}

TEST_CASE_METHOD(Members, "each output is held to its own tolerance") {
  const std::string op =
      "dims M = 64; in f32 x[M]; out f32 y[M], z[M]; tolerance 1e-5; tolerance 1e-2 for z;"
      "reference y[m] { return 2 * x(m); } reference z[m] { return 3 * x(m); }";
  CHECK(judged(op, "y(m) = 2 * x(m), z(m) = 3.003f * x(m);").ok());
  CHECK_CONTAINS(judged(op, "y(m) = 2.002f * x(m), z(m) = 3 * x(m);").reason, "above 1e-05");
}

}  // namespace
}  // namespace warpsmith::test
