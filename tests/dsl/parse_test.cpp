#include "dsl/json.hpp"
#include "dsl/render.hpp"
#include "dsl/template_space.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

std::pair<Operator, Template> open(const std::string& kernel, const std::string& op = triple_operator()) {
  const Scratch scratch;
  scratch.write("triple.op", op);
  return library().open_template(scratch.write("plain.kern", kernel));
}

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  return text.replace(text.find(old), old.size(), with);
}

TEST_CASE("an error has a file and line and column and caret") {
  CHECK_CONTAINS(
      input_error([] { open(triple_template("  unroll U in {1}; let STEPS = 4;\n  require U <= STEP;")); }),
      "plain.kern:3:16: error: unknown name 'STEP'; did you mean 'STEPS'?\n  require U <= STEP;\n            "
      "   ^~~~");
}

TEST_CASE("each mistake in a template has its message") {
  std::string doubling = "let L0 = M;";
  for (int i = 1; i < 40; ++i)
    doubling +=
        "let L" + std::to_string(i) + " = L" + std::to_string(i - 1) + " + L" + std::to_string(i - 1) + ";";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"tiel T in {1};", ":2:1: error: unknown declaration 'tiel'; did you mean 'tile'?"},
      {"tile T in {1}", ":2:14: error: expected ';'"},
      {"tile T in {};", "expected an expression"},
      {"tile T in {1, 1};", "lists 1 twice"},
      {"tile T in {0};", "must be a number from 1 up"},
      {"choice C in {1, fast};", "mixes numbers and names"},
      {"tile N in {1};", "'N' is already declared"},
      {"let ARCH = 1;", "reserved"},
      {"let A = B; let B = 1;", "unknown name 'B'"},
      {"shared f33 s[1];", "unknown type 'f33'"},
      {"let ROWS = M + 1; shared f32 s[ROWS];", "'ROWS' varies at run time"},
      {"shared f32 s[2, 2] layout diagonal;", "unknown layout 'diagonal'"},
      {"grid 1;", "'grid' is declared twice"},
      {"cluster 1, 1, 1, 1;", "at most 3"},
      {"tma t = z[1, 1];", "unknown tensor 'z'"},
      {"tma t = x[1];", "one extent for each"},
      {"estimate Z;", "unknown name 'Z'"},
      {"estimate 1; estimate 2;", "'estimate' is declared twice"},
      {"include \"absent.cuh\";", "cannot read"},
      {"launch other { grid 1; block 1; cuda {} }", "belongs inside one of them"},
      {"device { {", "never closed"},
      {"/* open", ":2:1: error: this comment is never closed"},
      {"let A = sqrt(4);", "unknown function 'sqrt'"},
      {"tile \xc3\xa9 in {1};", "expected a name"},
      {doubling, "too large"},
  };
  for (const auto& mistake : cases)
    CHECK_CONTAINS(input_error([&] { open(triple_template(mistake.first)); }), mistake.second);
  CHECK_CONTAINS(input_error([] { open("kernel k : triple { grid 1; cuda {} }"); }), "has no 'block'");
  CHECK_CONTAINS(input_error([] { open("kernel k : gem { }"); }), "did you mean 'gemm'?");
  CHECK_CONTAINS(input_error([] {
                   open(
                       std::string("\x7f"
                                   "ELF\0\0",
                                   6));
                 }),
                 "not a text file");
  CHECK_CONTAINS(input_error([] { open(std::string(max_source_bytes + 1, ' ')); }), "limit of 1 MiB");
}

TEST_CASE("each mistake in an operator has its message") {
  const std::vector<std::array<std::string, 3>> cases{
      {"tolerance 1e-5;", "", "needs a 'tolerance'"},
      {"1e-5", "-1", "cannot be negative"},
      {"y[m, n]", "y[m]", "takes 2 indices"},
      {"reference y", "reference x", "is an input"},
      {"out f32 y[M, N];", "out f32 y[M, N], z[M];", "'z' has no reference"},
      {"x[M, N]", "x[M, K]", "triple.op:3:15: error: unknown name 'K'"},
      {"N = 32", "N = 0", "from 1 to 2^31 - 1"},
      {"M = 8 varies, N = 32", "M = 2000000000, N = 2000000000", "does not fit in memory"},
      {"tolerance", "baseline cublaslt(x, y, y); tolerance", "cublaslt needs"},
      {"tolerance", "distribution d: y ~ normal(0, 1); tolerance", "not an input"},
  };
  for (const auto& mistake : cases) {
    CHECK_CONTAINS(
        input_error([&] { open(triple_template(""), replaced(triple_operator(), mistake[0], mistake[1])); }),
        mistake[2]);
  }
}

TEST_CASE("a descriptor's promotion reaches the plan, and is 256 in a plan that has none") {
  const auto planned = [](const std::string& clause) {
    const auto [op, kernel] = open(triple_template("tma t = x[1, 8] " + clause + ";"));
    return render(op, kernel, {}, op.default_shape(), {}).plan.maps.at(0);
  };
  CHECK(planned("").promotion == 256);
  CHECK(Json(planned("swizzle 32 promote 2 * N")).get<TmaPlan>().promotion == 64);
  CHECK(Json::parse(R"({"tensor": "x", "box": [1, 8], "swizzle": 32})").get<TmaPlan>().promotion == 256);
  CHECK_CONTAINS(input_error([&] { planned("promote 100"); }),
                 ":2:25: error: this is 100, but 'promote' takes");
}

TEST_CASE("files read the same however they were saved") {
  const std::string plain = triple_template("// caf\xc3\xa9\ntile T in {2, 4};");
  std::string crlf;
  std::string utf16 = "\xff\xfe";
  const std::string latin = replaced(plain, "\xc3\xa9", "\xe9");
  for (const char letter : plain) crlf += letter == '\n' ? std::string("\r\n") : std::string(1, letter);
  for (const char letter : latin) utf16 += {letter, '\0'};
  for (const auto& saved : {"\xef\xbb\xbf" + plain, crlf, latin, utf16})
    CHECK(open(saved).second.hash() == open(plain).second.hash());
  CHECK(open(triple_template("TILE T IN {2, 4,};")).second.genes.front().values.size() == 2);
}

TEST_CASE("a body ends at its own brace") {
  const std::string tricky = "/* } */ const char* s = \"}\\\"}\"; char c = '}'; int big = 1'000; // }\n";
  CHECK_CONTAINS(open(triple_template("", tricky)).second.launches.front().body.text(), tricky + " y(");
}

TEST_CASE("a plan is symbolic in the dims that vary and only in those") {
  const auto [op, kernel] = open(
      "kernel k : triple { tile T in {4}; let TILES = cdiv(M, T); require M % 2 == 0 && N > 1; scratch f32 "
      "part[TILES, N] zeroed;\n"
      "launch first { shared f32 a[T, N], b[3]; grid TILES; block N; cuda { part(TILES - 1, 0) = 0; } }\n"
      "launch never { when T > 4; grid 1; block 1; cuda {} } launch tail { when M > 100; grid 1; block 2000; "
      "cuda {} } }");
  const Plan plan =
      render(op, kernel, {{"T", "4"}, {"a_layout", "padded"}, {"b_layout", "plain"}}, op.default_shape(), {})
          .plan;
  REQUIRE(plan.launches.size() == 2);
  CHECK(plan.launches[0].grid[0].text() == "cdiv(M, 4)");
  CHECK(plan.launches[0].block[0].text() == "32");
  CHECK(plan.launches[0].shared_bytes == (4L * 33 + 3) * 4);
  CHECK(plan.scalars.size() == 2);
  CHECK(plan.scratch[0].bytes_at({{"M", 10}}) == 3L * 32 * 4);
  CHECK(plan.admits({{"M", 10}}));
  CHECK_FALSE(plan.admits({{"M", 11}}));
  CHECK_FALSE(obstacle_to(plan, op.signature(), {{"M", 10}, {"N", 32}}, {}).has_value());
  CHECK_CONTAINS(obstacle_to(plan, op.signature(), {{"M", 102}, {"N", 32}}, {}).value_or(""),
                 "block.x is 2000");
}

TEST_CASE("scratch is planned only for the variants that need it") {
  const auto plan_of = [](const std::string& declarations, const char* parts) {
    const auto [op, kernel] = open(triple_template("choice PARTS in {1, 2}; " + declarations));
    return render(op, kernel, {{"PARTS", parts}}, op.default_shape(), {}).plan;
  };
  const std::string sums = "scratch f32 sums[PARTS, N] zeroed when PARTS > 1;";
  CHECK(plan_of(sums, "1").scratch.empty());
  CHECK(plan_of(sums, "2").scratch.at(0).zeroed);
  CHECK(plan_of(sums + "tma map = sums[1, 32];", "2").maps.size() == 1);
  CHECK_CONTAINS(input_error([&] { plan_of(sums + "tma map = sums[1, 32];", "1"); }), "no scratch 'sums'");
  CHECK_CONTAINS(input_error([&] { plan_of("scratch f32 sums[N] when M > 1;", "1"); }), "varies");
}

TEST_CASE("variants that need too much shared memory are not in the space") {
  const auto [op, kernel] = open(triple_template("tile T in {64, 227, 228}; shared f32 s[T, 256];"));
  CHECK(space_of(kernel, op.default_shape(), Target::named("sm_90a")).size().valid ==
        4 + 3);  // 227 rows fit only unpadded
  CHECK(space_of(kernel, op.default_shape(), Target::named("89")).size().valid == 4);
  CHECK(space_of(kernel, op.default_shape(), std::nullopt).size().valid == 12);
}

}  // namespace
}  // namespace warpsmith::test
