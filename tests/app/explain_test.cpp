#include "app/tuning/explain.hpp"
#include "base/json.hpp"
#include "tests/session.hpp"

namespace warpsmith::test {
namespace {

struct Explaining {
  Scratch scratch;
  fs::path op = scratch.write("triple.op", triple_operator());
  fs::path kernel =
      scratch.write("plain.kern", triple_template("tile A in {4, 2, 8};", "if (A == 2) return;"));
  Job job = read_job(kernel, library());
  Corpus corpus{scratch / "corpus.db", Corpus::Access::write};

  Explanation measured(const std::string& value) {
    const Entry& entry = job.entries.front();
    MadeUpDevice device(entry, "card", [](const Entry&, const Finalist& variant) {
      return Outcome{.time_us = 400 / gene(variant, "A")};
    });
    return explain_measured(entry, {{"A", value}}, device, corpus);
  }
};

TEST_CASE_METHOD(Explaining, "explain times a variant beside the default, and stores it") {
  const Explanation explanation = measured("8");
  const EntryResult timing = explanation.timing.value_or(EntryResult{});
  CHECK(timing.front.at(0).speedup.value == 2);
  CHECK(explanation.diagnosis.far_from_floor);
  CHECK(corpus.record(explanation.record.id).outcome.time_us == 50);
}

TEST_CASE_METHOD(Explaining, "explain does not clear a stored rejection with a lucky pass") {
  Record record = measured("8").record;
  record.outcome = Outcome::failure(Status::wrong, "y[3, 1] is 0");
  corpus.store(record);
  const Explanation again = measured("8");
  CHECK((again.record.outcome.reason == "y[3, 1] is 0" && !again.timing));
  CHECK(corpus.record(record.id).outcome.status == Status::wrong);
}

TEST_CASE_METHOD(Explaining, "explain on the emulator gives a verdict, and says what it could not do") {
  const Finished large =
      run_warpsmith({"explain", kernel, "--shape", "m=1000000,N=64", "--set", "a=8", "--json"});
  const Json passed = Json::parse(large.output);
  CHECK((large.code == 0 && passed.at("genes").at("A") == 8 && passed.at("shape").at("N") == 64));
  CHECK((!passed.contains("time_us") && passed.at("resources").at("registers") > 0));
  CHECK_CONTAINS(passed.at("notes").dump(), "nothing was timed");
  CHECK_CONTAINS(passed.at("notes").dump(), "it was shrunk to");

  const Finished wrong = run_warpsmith({"explain", kernel, "--set", "A=2"});
  CHECK(wrong.code == 1);
  CHECK_CONTAINS(wrong.output, "never written");
  CHECK(run_warpsmith({"explain", kernel, "--set", "Z=2"}).code == 2);
}

TEST_CASE_METHOD(Explaining, "explain takes an operator, and one of its templates by name") {
  scratch.write("second.kern", triple_template("").replace(7, 5, "second"));
  CHECK(Json::parse(run_warpsmith({"explain", op, "--json"}).output).at("template") == "plain");
  CHECK(Json::parse(run_warpsmith({"explain", op, "--template", "Second", "--json"}).output).at("template") ==
        "second");
  CHECK(run_warpsmith({"explain", op, "--template", "third"}).code == 2);
}

TEST_CASE_METHOD(Explaining, "explain names the genes that could cure a finding") {
  // Eight blocks leave most SMs idle, and smaller tiles would give more.
  const Json report = Json::parse(run_warpsmith({"explain", kernel, "--json"}).output);
  const Json& finding = report.at("diagnosis").at("findings").at(0);
  CHECK(finding.at("kind") == "idle_sms");
  CHECK(finding.at("try") == Json::parse(R"([{"gene": "A", "values": ["2"]}])"));
}

TEST_CASE_METHOD(Explaining, "explain's list is short, and names no gene twice") {
  // Few blocks and spills both ask for smaller tiles.
  job =
      read_job(scratch.write("plain.kern",
                             triple_template("tile A in {64, 1, 2, 4, 8, 16, 32, 128}; unroll U in {2, 1};")),
               library());
  struct Spilling : MadeUpDevice {
    using MadeUpDevice::MadeUpDevice;
    Outcome verify(const Finalist& /*variant*/) override {
      return {.resources = {.spill_bytes = 100, .blocks = 8, .threads = 32}};
    }
  } device(job.entries[0], "card", [](const Entry&, const Finalist&) { return Outcome{.time_us = 100}; });
  const auto changes = explain_measured(job.entries[0], {{"A", "64"}, {"U", "2"}}, device, corpus).changes;
  REQUIRE((changes.size() == 2 && changes[0].size() == 1 && changes[1].size() == 1));
  CHECK(changes[0][0].values == std::vector<std::string>{"32", "16", "8"});
  CHECK(changes[1][0].gene == "U");
}

TEST_CASE_METHOD(Explaining, "a timeout under the user's own short limit is inconclusive") {
  const Job hanging = read_job(
      scratch.write("plain.kern", triple_template("", "while (*(volatile float*)x.data() < 1e9f) {}")),
      library());
  const Entry& entry = hanging.entries.front();
  CompilerPool compilers(workers());
  RunnerPool runners;
  runners.add({compilers, cpu_device});
  const Built built = build_variant(compilers, entry.op, entry.templates[0], {}, entry.shape, {}, true);
  const auto measured_within = [&](std::optional<double> seconds) {
    return live_evaluator(entry, compilers, runners, {.timeout_seconds = seconds})
        ->measure({entry.templates.data(), {}}, built, {{0, 1}});
  };
  const Outcome hasty = measured_within(0.05);
  const Outcome patient = measured_within(std::nullopt);
  CHECK((hasty.status == Status::timeout && hasty.inconclusive));
  CHECK((patient.status == Status::timeout && !patient.inconclusive));
}

}  // namespace
}  // namespace warpsmith::test
