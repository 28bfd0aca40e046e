// The tuner on made-up devices: several cards, disturbances, a workload's budget and the language-model arm.
#include <future>
#include <latch>

#include "app/publish/leaders.hpp"
#include "app/publish/outcomes.hpp"
#include "app/publish/totals.hpp"
#include "app/tuning/campaign/verdict.hpp"
#include "base/text.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

struct Bed {
  Scratch scratch;
  fs::path op = scratch.write("triple.op", triple_operator());
  fs::path kernel = scratch.write(
      "plain.kern",
      triple_template("tile A in {1, 2, 3, 4, 5, 6};", "y(blockIdx.x, threadIdx.x) = A; __syncthreads();"));
  fs::path corpus = scratch / "corpus.db";
  CompilerPool compilers{workers()};

  std::vector<Shift> run(const std::string& job, double variants,
                         const std::map<std::string, Bench>& benches) {
    return work_shifts(session(),
                       read_sweep(scratch.write("job.yaml", job), library(), Budget{variants, true}),
                       {.jobs = 2}, benches, compilers, corpus);
  }
};

TEST_CASE_METHOD(Bed, "like cards share a search, and unlike cards never share times") {
  // The first two measurements on the pair can only end if they run at the same time.
  std::latch both(2);
  std::atomic<int> calls = 0;
  const Script pair = [&](const Entry&, const Finalist& variant) {
    if (calls++ < 2) both.arrive_and_wait();
    return Outcome{.time_us = 20 + gene(variant, "A")};
  };
  const Script single = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = 90 - gene(variant, "A")};
  };
  const auto shifts = run("operator: triple", 100,
                          {{"pair", bench_of("pair", pair, 2)}, {"single", bench_of("single", single)}});
  REQUIRE(shifts.size() == 2);
  CHECK((shifts[0].rows.at(0).best_us == 21 && shifts[1].rows.at(0).best_us == 84));
  CHECK((shifts[0].tuned.evaluations.total == 6 && shifts[1].tuned.evaluations.total == 6));
  CHECK(reader(corpus).settings().size() == 2);
}

TEST_CASE("a pool lends each of its devices to one borrower at a time") {
  CompilerPool compilers{workers()};
  RunnerPool pool;
  for (int i = 0; i < 2; ++i) pool.add({compilers, cpu_device});
  auto first = pool.borrow();
  const auto second = pool.borrow();
  const Runner* returned = first.get();
  CHECK(first != second);
  auto third = std::async(std::launch::async, [&] { return pool.borrow(); });
  first.reset();
  CHECK(third.get().get() == returned);
}

TEST_CASE_METHOD(Bed, "a device that fails one entry goes on with the others") {
  const Script timing = [](const Entry& entry, const Finalist&) {
    if (entry.shape.at("M") == 2) throw MachineError("out of memory");
    return Outcome{.time_us = 20};
  };
  const auto rows =
      run("{operator: triple, shapes: [{M: 2}, {M: 3}]}", 100, {{"card", bench_of("card", timing)}})
          .at(0)
          .rows;
  CHECK((rows.at(0).state == SweepState::failed && rows.at(0).note == "out of memory"));
  CHECK((rows.at(1).state == SweepState::done && rows.at(1).variants == 6));
}

TEST_CASE("a control that runs slow is a disturbance until it is fast again") {
  DriftWatch watch;
  CHECK_FALSE(watch.disturbed(0, [] { return 100; }));
  CHECK_FALSE(watch.disturbed(1, [] { return 999; }));  // not yet due
  CHECK_FALSE(watch.disturbed(2, [] { return 105; }));
  CHECK(watch.disturbed(4, [] { return 150; }));
  CHECK(watch.disturbed(4.1, [] { return 100; }));
  CHECK_FALSE(watch.disturbed(4.5, [] { return 100; }));
}

// The closing times the leaders again in any case, so the disturbed time must be too slow to be among them.
TEST_CASE_METHOD(Bed, "a disturbed time is taken again") {
  int takes = 0;
  const Script timing = [&](const Entry&, const Finalist& variant) {
    if (gene(variant, "A") != 3) return Outcome{.time_us = 30 + gene(variant, "A")};
    return takes++ == 0 ? Outcome{.time_us = 500, .disturbed = true} : Outcome{.time_us = 20};
  };
  const auto shifts =
      run("{operator: triple, search: {strategy: exhaustive}}", 11, {{"card", bench_of("card", timing)}});
  CHECK(shifts.at(0).rows.at(0).best_us == 20);
}

TEST_CASE_METHOD(Bed, "of the variants that contend to win, only the front is run at the largest sizes") {
  struct Noting : MadeUpDevice {
    using MadeUpDevice::MadeUpDevice;
    Outcome verify_nearby(const Finalist& variant) override {
      nearby->push_back(gene(variant, "A"));
      return {.checks = {.full = true}};
    }
    Outcome verify(const Finalist& variant) override {
      stretched->push_back(gene(variant, "A"));
      return {.checks = {.full = true, .stretched = true}};
    }
    std::vector<double>* nearby = nullptr;
    std::vector<double>* stretched = nullptr;
  };
  std::vector<double> nearby;
  std::vector<double> stretched;
  Bench card = bench_of("card", {});
  card.evaluator_for = [&](const Entry& entry, const LiveOptions&) {
    auto device = std::make_unique<Noting>(entry, "card", [](const Entry&, const Finalist& variant) {
      return Outcome{.time_us = 1000 - 6 * gene(variant, "A")};
    });
    device->nearby = &nearby;
    device->stretched = &stretched;
    return device;
  };
  run("{operator: triple, search: {strategy: exhaustive}}", 100, {{"card", card}});
  CHECK(nearby.size() == 6);
  CHECK(stretched == std::vector{6.0});
}

TEST_CASE_METHOD(Bed, "a default that wins only in the final timing is run at the largest sizes too") {
  struct Fickle : MadeUpDevice {
    using MadeUpDevice::MadeUpDevice;
    Outcome verify(const Finalist& /*variant*/) override {
      return {.checks = {.full = true, .stretched = true}};
    }
    Outcome verify_nearby(const Finalist& /*variant*/) override { return {.checks = {.full = true}}; }
    std::optional<Standings> contest(const std::vector<Finalist>& finalists, Stage stage) override {
      auto standings = MadeUpDevice::contest(finalists, stage).value_or(Standings{});
      if (stage == Stage::final) standings.entrants.back().samples_us = {20};
      return standings;
    }
  };
  Bench card = bench_of("card", {});
  card.evaluator_for = [](const Entry& entry, const LiveOptions&) {
    return std::make_unique<Fickle>(entry, "card", [](const Entry&, const Finalist& variant) {
      return Outcome{.time_us = 100 - gene(variant, "A")};
    });
  };
  const Record winner =
      run("operator: triple", 100, {{"card", card}}).at(0).tuned.results.at(0).front.at(0).record;
  CHECK(winner.genes.at("A") == "1");
  CHECK(winner.outcome.checks.stretched);
}

TEST_CASE_METHOD(Bed, "in tune, the entries after one that fails are finished") {
  const Script timing = [](const Entry& entry, const Finalist&) {
    if (entry.shape.at("M") != 3) throw MachineError("the card fell off the bus");
    return Outcome{.time_us = 20};
  };
  Corpus store(corpus, Corpus::Access::write);
  const auto tuned = [&](const std::string& shapes) {
    const Job job =
        read_job(scratch.write("job.yaml", "{operator: triple, shapes: " + shapes + "}"), library());
    return tune_on(session(), job, {.budget = Budget{100, true}}, bench_of("card", timing), compilers, store)
        .results;
  };
  const auto results = tuned("[{M: 2}, {M: 3}, {M: 4}]");
  REQUIRE(results.size() == 3);
  CHECK((!results[0].best && results[1].best && !results[2].best));
  CHECK(results[2].setting.shape.at("M") == 4);
  CHECK_CONTAINS(results[0].notes.at(0), "fell off the bus");
  CHECK_THROWS_AS(tuned("[{M: 2}, {M: 4}]"), MachineError);
}

TEST_CASE_METHOD(Bed, "a failure that may be the machine's is tried again by the next run") {
  bool healthy = false;
  const Script timing = [&](const Entry&, const Finalist& variant) {
    if (gene(variant, "A") != 4) return Outcome{.time_us = 30};
    return healthy ? Outcome{.time_us = 20}
                   : Outcome{.status = Status::crash, .reason = "out of memory", .inconclusive = true};
  };
  const std::map<std::string, Bench> card{{"card", bench_of("card", timing)}};
  CHECK_CONTAINS(join(run("operator: triple", 100, card).at(0).tuned.results.at(0).notes, " "), "not stored");
  CHECK(reader(corpus).count() == 5);
  healthy = true;
  const Shift again = run("operator: triple", 100, card).at(0);
  CHECK((again.tuned.evaluations.total == 1 && again.rows.at(0).best_us == 20));
}

TEST_CASE_METHOD(Bed, "a session stops when its token says so, and reports to its own callback") {
  std::stop_source stop;
  std::vector<std::string> lines;
  const Session own{installation(), stop.get_token(), [&](const Progress& progress) {
                      lines.push_back(progress.line);
                      if (progress.kind == Progress::Kind::tick) stop.request_stop();
                    }};
  Corpus store(corpus, Corpus::Access::write);
  const Job job = read_job(kernel, library());
  const Bench bench = bench_of("card", [](const Entry&, const Finalist&) { return Outcome{.time_us = 20}; });
  const TuneResult tuned = tune_on(own, job, {.budget = Budget{6, true}}, bench, compilers, store);
  CHECK((tuned.interrupted && tuned.evaluations.total == 1 && store.count() == 1));
  CHECK_CONTAINS(lines.at(0), "tuning on card");
}

TEST_CASE_METHOD(Bed, "the dominant operator gets most of a workload's budget, and the headline") {
  std::string values = "1";
  for (int i = 2; i <= 300; ++i) values += ", " + std::to_string(i);
  scratch.write("plain.kern", triple_template("tile A in {" + values + "};"));
  // The slow one has 90% of the time and gains little; the easy one has 3%, and a tenfold gain on offer.
  const Script timing = [](const Entry& entry, const Finalist& variant) {
    const double a = gene(variant, "A");
    return Outcome{
        .time_us =
            std::map<std::string, double>{{"slow", 30 - a / 100}, {"easy", 10 + 90 / a}, {"rest", 14}}.at(
                entry.name)};
  };
  const auto results = run(R"(workload:
    - {name: slow, operator: triple, shape: {M: 1}, calls: 300}
    - {name: easy, operator: triple, shape: {M: 2}, calls: 3}
    - {name: rest, operator: triple, shape: {M: 3}, calls: 50})",
                           200, {{"card", bench_of("card", timing)}})
                           .at(0)
                           .tuned.results;
  CHECK(results.at(0).budget_share >= 0.7);
  CHECK_CONTAINS(headline(results), "slow takes 92% of the time");
}

TEST_CASE_METHOD(Bed, "what leads at one value of a range is tried at the next, though it is later beaten") {
  std::string values = "1";
  for (int i = 2; i <= 300; ++i) values += ", " + std::to_string(i);
  scratch.write("plain.kern", triple_template("tile A in {" + values + "};"));
  // Each of the first four variants at M = 1 beats those before it, and none does later.
  std::vector<double> tried_at_1;
  std::set<double> tried_at_2;
  const Script timing = [&](const Entry& entry, const Finalist& variant) {
    const double a = gene(variant, "A");
    if (entry.shape.at("M") == 2) {
      tried_at_2.insert(a);
      return Outcome{.time_us = 20 + a};
    }
    if (std::ranges::count(tried_at_1, a) == 0) tried_at_1.push_back(a);
    const auto place = static_cast<double>(std::ranges::find(tried_at_1, a) - tried_at_1.begin());
    return Outcome{.time_us = place < 4 ? 90 - 10 * place : 99};
  };
  run("{operator: triple, shape: {M: {from: 1, to: 2}}}", 36, {{"card", bench_of("card", timing)}});
  REQUIRE(tried_at_1.size() > 4);
  for (const double a : std::span(tried_at_1).first(4)) CHECK(tried_at_2.contains(a));
}

TEST_CASE_METHOD(Bed, "an accepted rewrite is tuned, takes the front, and is kept with its lineage") {
  scratch.write("1", "```\n" + triple_template("", "/* cheat */") + "```");
  scratch.write("2", "```\n" +
                         triple_template("tile B in {9, 8, 7, 1};",
                                         "y(blockIdx.x, threadIdx.x) = -B; __syncthreads();") +
                         "```");
  scratch.write(
      "model.sh",
      R"sh(cd "$(dirname "$0")"; for n in 1 2; do [ -f $n ] && cat > prompt$n && cat $n && rm $n && exit; done; exit 7)sh");
  const Script timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us =
                       variant.genes.contains("B") ? 11 * gene(variant, "B") : 20 + gene(variant, "A")};
  };
  const std::string job = "{operator: triple, llm: {command: [sh, model.sh], repairs: 0}}";
  const EntryResult result = run(job, 100, {{"card", bench_of("card", timing)}}).at(0).tuned.results.at(0);
  CHECK((result.front.at(0).record.template_name == "rewrite1" && result.front.at(0).time_us == 11));
  CHECK_CONTAINS(read_bytes(scratch / "prompt2").value_or(""), "was rejected: wrong: y[0, 0] is 0");
  CHECK_CONTAINS(join(result.notes, "\n"), "ended with exit code 7");
  CHECK_CONTAINS(show_corpus(reader(corpus), "").leaders.at(0).lineage.at(0),
                 "rewrite1 was written by sh from plain");
  const TuneResult again = run(job, 100, {{"card", bench_of("card", timing)}}).at(0).tuned;
  CHECK((again.evaluations.total == 0 && again.results.at(0).front.at(0).time_us == 11));
  export_outcomes(reader(corpus), "triple", scratch / "saved.kern");
  CHECK(library().open_template(scratch / "saved.kern").second.origin.has_value());
}

TEST_CASE_METHOD(Bed, "a reply in a folder joins the next run") {
  const Script timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = variant.genes.contains("B") ? gene(variant, "B") : 20 + gene(variant, "A")};
  };
  const auto tuned = [&] {
    const std::string job =
        "{operator: triple, llm: {provider: folder, folder: mail, timeout: 10ms, parallel: 1}}";
    return run(job, 100, {{"card", bench_of("card", timing)}}).at(0).tuned.results.at(0);
  };
  CHECK_CONTAINS(join(tuned().notes, "\n"), "a later run will take it up");
  fs::path letter = *fs::directory_iterator(scratch / "mail");
  write_bytes(letter.replace_extension(".reply"), "```\n" + triple_template("tile B in {9, 11};") + "```");
  CHECK(tuned().front.at(0).record.template_name == "rewrite1");
}

TEST_CASE_METHOD(Bed, "a search in an empty corpus tries a shipped variant straight after the default") {
  const Script timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = gene(variant, "THREADS")};
  };
  const EntryResult result =
      run("operator: swiglu", 2, {{"card", bench_of("card", timing)}}).at(0).tuned.results.at(0);
  CHECK(result.transfer.sources == std::vector<std::string>{"the shipped table"});
  CHECK(describe(result.front.at(0).record.genes) == "THREADS=64 U=1 V=8");
}

TEST_CASE_METHOD(Bed, "an entry with little of a workload's time still tries its shipped variant") {
  const Script timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = 1000 * gene(variant, "THREADS")};
  };
  const auto results = run("workload: [{name: often, operator: swiglu, calls: 100000, shape: {M: 64}},\n"
                           "           {name: once, operator: swiglu}]",
                           4, {{"card", bench_of("card", timing)}})
                           .at(0)
                           .tuned.results;
  REQUIRE(results.size() == 2);
  for (const auto& result : results) CHECK(describe(result.front.at(0).record.genes) == "THREADS=64 U=1 V=8");
}

TEST_CASE("workers get no keys") {
  const Scratch scratch;
  setenv("SOME_API_KEY", "secret", 1);
  setenv("OTHER_NAME", "secret", 1);
  const Job job{.llm = LlmSettings{.key_variable = "OTHER_NAME"}};
  const auto keys = session().workers({&job, 1}).key_variables;
  Child({"env"}, {.output = scratch / "withheld", .key_variables = keys}).wait();
  Child({"env"}, {.output = scratch / "given", .with_keys = true, .key_variables = keys}).wait();
  CHECK_FALSE(contains(read_bytes(scratch / "withheld").value_or("=secret"), "=secret"));
  CHECK(contains(read_bytes(scratch / "given").value_or(""), "OTHER_NAME=secret"));
}

}  // namespace
}  // namespace warpsmith::test
