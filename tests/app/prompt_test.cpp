// What a language model is told, how its replies are read, and how parents and moves are picked.
#include "app/tuning/llm/prompt.hpp"

#include "app/tuning/llm/archive.hpp"
#include "app/tuning/llm/bandit.hpp"
#include "app/tuning/llm/edits.hpp"
#include "app/tuning/llm/likeness.hpp"
#include "app/tuning/llm/manual.hpp"
#include "app/tuning/llm/outline.hpp"
#include "dsl/parse.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

std::string edit_block(const std::string& search, const std::string& replacement) {
  return "<<<<<<< SEARCH\n" + search + "=======\n" + replacement + ">>>>>>> REPLACE\n";
}

Template unbound(const std::string& declarations, const std::string& statements = "") {
  return parse_template(make_source("plain.kern", triple_template(declarations, statements)));
}

TEST_CASE("a helper's outline has its comments and signatures, and none of its insides") {
  const auto outline = [](const char* name) { return outline_of(library().helper({name, {}})->text); };
  const std::string hopper = outline("hopper.cuh");
  CHECK_CONTAINS(hopper,
                 "  // Consumer: waits until the stage is loaded.\n  WS_INLINE void await() const;\n");
  CHECK_CONTAINS(hopper, "WS_INLINE Ring(u64* barriers, int consumer_warps, int writers = 0);\n");
  CHECK_CONTAINS(outline("wgmma.cuh"), "void wgmma(Math, float(&d)[count], u64 a, u64 b, bool add);");
  for (const auto& name : library().helper_names()) {
    const std::string text = outline(name.c_str());
    INFO(text);
    for (const char* inside : {"asm", "\n#", "ws::ptx", "private:", "  return ", "  for (", "WS_EMULATED"})
      CHECK_FALSE(contains(text, inside));
    CHECK(std::ranges::count(text, '{') == std::ranges::count(text, '}'));
  }
}

TEST_CASE("the manual in a prompt has the whole language, and only the helpers that the card can use") {
  const auto manual = [](const char* arch) { return manual_for(installation(), Target::named(arch), true); };
  const std::string hopper = manual("sm_90");
  CHECK(contains(hopper, read_bytes(source_folder() / "docs/dsl.md").value_or("no page")));
  for (const char* part : {"x.has(i, j)", "error of an element", "The battery", "bank_conflicts"})
    CHECK(contains(hopper, part));
  for (const auto& name : library().helper_names()) CHECK(contains(hopper, "\n## " + name));
  for (const char* arch : {"sm_80", "sm_120"}) {
    const std::string other = manual(arch);
    for (const std::string name : {"vectors", "ampere", "gemm"})
      CHECK(contains(other, "\n## " + name + ".cuh"));
    for (const std::string name : {"hopper", "wgmma", "operands", "stream_k", "attention_wgmma"})
      CHECK_FALSE(contains(other, "\n## " + name + ".cuh"));
  }
}

TEST_CASE("a prompt has the card, the inputs, the counters and the genes that mattered") {
  const Operator op = library().find_operator({"gemm", {}}, {});
  const Brief brief{
      .op = op,
      .setting = {.device = "Some card",
                  .compiler = "NVRTC 13.0",
                  .shape = op.default_shape(),
                  .floor_us = 150,
                  .roofline = {.bytes = 1e8, .flops = 1e11, .bandwidth = 3e12, .peak_flops = 8e14}},
      .max_error = 0.004,
      .move = Move::edit,
      .parent = {library().find_template({"hopper", {}}, {}, op),
                 {{"BM", "128"}},
                 {.time_us = 200, .error = 0.002, .counters = {{"instructions", 512}}}},
      .effects = {{"BM", 0.7, "256"}}};
  const std::string prompt = prompt_for(library(), brief);
  for (const char* part :
       {"Some card: 132 SMs", "232448 bytes", "sm_90a by NVRTC 13.0", "3000 GB/s", "800.0 TFLOP/s",
        "x ~ normal(0, 1)", "at most 0.004", "takes 200.0 us, with an error of 0.002", "instructions=512",
        "BM explains 70%", "too long to write out again", edit_form})
    CHECK_CONTAINS(prompt, part);
}

TEST_CASE("edits apply in turn, whatever their indent, and a bad one is told why") {
  const std::string text = "a = 1;\n  b = 2;\nc = 3;\nb = 2;\nd = f(4);";
  const auto edited = [&](const std::string& reply) { return with_edits(text, reply).value_or("no edit"); };
  CHECK(edited("Words.\n=======\n") == "no edit");
  CHECK(edited(edit_block("   a = 1;\nb = 2;\n", "e;\n") + "```\n" + edit_block("e;\nc = 3;\n", "")) ==
        "b = 2;\nd = f(4);");
  CHECK(edited(edit_block("f(4)\n", "g(5)\n")) == "a = 1;\n  b = 2;\nc = 3;\nb = 2;\nd = g(5);");
  CHECK(edited(edit_block("d = f(4);\n", "z;\n")).ends_with("b = 2;\nz;\n"));

  std::string many;
  for (int i = 0; i <= 100; ++i) many += edit_block("a = 1;\n", "a = 1;\n");
  for (const auto& bad :
       std::map<std::string, std::string>{{edit_block("a = 1;\n", "") + edit_block("c = 3;\nq = 9;\n", ""),
                                           "edit 2 of 2 cannot be made: the template has no line 'q = 9;'"},
                                          {edit_block("b = 2;\n", ""), "more than once"},
                                          {edit_block("a = 1;\nc = 3;\n", ""), "do not follow each other"},
                                          {edit_block("\n", "a;\n"), "SEARCH part is empty"},
                                          {"<<<<<<< SEARCH\na = 1;\n>>>>>>> REPLACE\n", "out of order"},
                                          {"<<<<<<< SEARCH\na = 1;\n=======\n", "truncated"},
                                          {many, "at most 100 edits"}})
    CHECK_CONTAINS(input_error([&] { static_cast<void>(edited(bad.first)); }), bad.second);
}

TEST_CASE("other names, comments and defaults make a near-copy, and one other token does not") {
  const auto essence = [](const std::string& genes, const std::string& code) {
    return essence_of(unbound(genes, code));
  };
  const std::string own = essence("tile A in {1, 2};", "float v = expf(A);");
  CHECK(own == essence("origin \"x\"; tile WIDE in {2,1}; // why\n", "float  value = expf(WIDE /* so */);"));
  CHECK(own != essence("tile A in {1, 2};", "float v = __expf(A);"));
  CHECK(own != essence("tile A in {1, 2, 4};", "float v = expf(A);"));
  CHECK(own != essence("tile A in {1, 2};", "double v = expf(A);"));
}

TEST_CASE("the archive keeps the best of each structure, and each part of the front") {
  const Structure plain = structure_of(unbound("tile A in {1, 2};"));
  const Structure staged = structure_of(unbound("shared f32 s[32];"));
  CHECK(plain == structure_of(unbound("unroll U in {4};")));
  const std::vector<TimedVariant> variants{{0, {30, 1e-3}}, {0, {10, 1e-3}}, {1, {11, 1e-3}}, {2, {20, 1e-3}},
                                           {3, {90, 1e-7}}, {4, {}},         {5, {2, 0.5}}};
  const auto elites =
      archive_of(variants, {plain, plain, staged, plain, structure_of(unbound("cluster 2;")), plain}, 0.01);
  std::vector<std::size_t> kept;
  kept.reserve(elites.size());
  for (const auto& elite : elites) kept.push_back(elite.variant);
  REQUIRE(kept == std::vector<std::size_t>{1, 3, 4, 6});
  CHECK((elites[0].promise == 1 && elites[1].promise == 0.25 && elites[3].promise < 0.5));
}

TEST_CASE("the bandit favours the leader and the moves that have paid, and still tries the others") {
  const std::vector moves{Move::edit, Move::rewrite, Move::genes};
  const auto picks = [&](bool far, const std::vector<PastReply>& past) {
    Rng rng(1);
    std::map<std::pair<std::size_t, Move>, int> counts;
    for (int i = 0; i < 1000; ++i) ++counts[pick_move({{7, 1, far, moves}, {3, 0.5, far, moves}}, past, rng)];
    return counts;
  };
  auto fresh = picks(true, {});
  CHECK((fresh[{0, Move::rewrite}] > 500 && fresh[{0, Move::edit}] > 20 && fresh[{1, Move::rewrite}] > 10));
  CHECK(picks(false, {})[{0, Move::rewrite}] < 200);
  std::vector<PastReply> past;
  for (int i = 0; i < 6; ++i) past.insert(past.end(), {{7, Move::rewrite, 0}, {3, Move::genes, 1}});
  CHECK(picks(true, past)[{1, Move::genes}] > 600);
}

}  // namespace
}  // namespace warpsmith::test
