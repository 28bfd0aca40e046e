#include "app/jobs/job.hpp"

#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

Job job_of(const std::string& text) { return read_job(Scratch().write("job.yaml", text), library()); }

TEST_CASE("a job narrows the space and keeps the author's default") {
  const Job job = job_of(
      "operator: transpose\nshapes: [{M: 100}, {N: 64}]\nspace:\n  TM: {from: 32, to: 128, times: 2}\n  TN: "
      "32\n  THREADS: {from: 128, to: 300, step: 128}\n"
      "  s_layout: [xor]\n  V: 4\nconstraints: [WALK == down, STEPS > 1]\nmax_error: 1e-3\nsearch: "
      "{strategy: genetic, budget: 1h30m, seed: 7}");
  REQUIRE(job.entries.size() == 2);
  CHECK(job.entries[0].shape == Shape{{"M", 100}, {"N", 8192}});
  CHECK(job.entries[1].max_error == 1e-3);
  CHECK((job.budget.amount == 5400 && !job.budget.counts_variants && job.seed == 7));
  const Space space = job.entries[0].spaces(Target{}).front();
  CHECK(space.size().valid == 5);
  CHECK(describe(space.genes_at(space.origin().value_or(Point{}))) ==
        "THREADS=256 TM=64 TN=32 V=4 WALK=down s_layout=xor");
}

TEST_CASE("letter case and line ends and anchors do not matter") {
  const Job job = job_of(
      "\xef\xbb\xbf---\r\nWorkload:\r\n  - &first {Operator: Transpose, Templates: STAGED, Shape: {m: "
      "1_000}, Calls: 2, Space: {tm: 32}, Constraints: tn == 32}\r\n"
      "  - {<<: *first, name: second}\r\nSearch: {Strategy: Random, Budget: '25'}\r\n");
  REQUIRE(job.entries.size() == 2);
  CHECK((job.workload && job.budget.counts_variants && job.budget.amount == 25));
  CHECK(
      (job.entries[1].name == "second" && job.entries[1].calls == 2 && job.entries[1].shape.at("M") == 1000));
  CHECK(job.entries[1].spaces(Target{}).front().size().valid == 64);
}

TEST_CASE("each mistake in a job has its line and cause") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    const std::string last = "*a" + std::to_string(i - 1) + ", ";
    bomb += "a" + std::to_string(i) + ": &a" + std::to_string(i) + " [";
    for (int copy = 0; copy < 8; ++copy) bomb += last;
    bomb += "]\n";
  }
  std::string indented;
  for (int i = 0; i < 5000; ++i) indented += "- ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"serach: {}", "job.yaml:2:1: error: unknown key 'serach' in a job; did you mean 'search'?"},
      {"operator: gemm", "job.yaml:2:1: error: the key 'operator' is repeated"},
      {"OPERATOR: gemm", "is repeated"},
      {"space: {TM: 32, tm: 64}", "is repeated"},
      {"shape: [", "not valid YAML"},
      {"shape: {K: 1}", "unknown key 'K' in a shape of transpose"},
      {"shape: {M: 0}", "job.yaml:2:8: error: M is 0"},
      {"shape: {M: 1.5}", "whole number"},
      {"shape: {M: 1000000000, N: 1000000}", "does not fit in memory"},
      {"templates: [stagd]", "did you mean 'staged'?"},
      {"space: {TK: 1}", "job.yaml:2:9: error: unknown gene 'TK'"},
      {"space: {TM: []}", "needs from 1 to"},
      {"space: {TM: wide}", "takes whole numbers"},
      {"space: {s_layout: diagonal}", "has no value 'diagonal'"},
      {"space: {TM: {from: 1, to: 8, times: 1}}", "never ends"},
      {"space: {TM: {from: 0, to: 8, times: 2}}", "never ends"},
      {"space: {TM: {from: 1, to: 8, step: 0}}", "never ends"},
      {"space: {TM: {from: 1, to: 1000000000000}}", "more than 4096 values"},
      {"constraints:\n  - TM > 32\n  - TM * TN < 100",
       "job.yaml:4:5: error: the constraint 'TM * TN < 100' leaves no variant"},
      {"constraints: ['TM > TK']", "job.yaml:2:21: error: unknown name 'TK'"},
      {"constraints:\n  - ! (TM > 32)", "put the text in quotes"},
      {"search: {budget: soon}", "not a duration"},
      {"search: {budget: 0}", "from 1 up"},
      {"search: {strategy: genetik}", "did you mean 'genetic'?"},
      {"---\noperator: gemm", "a second"},
      {"space: " + std::string(100'000, '['), "nested too deeply"},
      {"space:\n" + indented, "nested too deeply"},
      {"space: &loop [*loop]", "nested too deeply"},
      {bomb, "with aliases written out"},
  };
  for (const auto& mistake : cases)
    CHECK_CONTAINS(input_error([&] { job_of("operator: transpose\n" + mistake.first); }), mistake.second);
  CHECK_CONTAINS(input_error([] { job_of(""); }), "'operator' is missing");
}

}  // namespace
}  // namespace warpsmith::test
