// The tuner on made-up devices: several cards, disturbances, a workload's budget and the language-model arm.
#include <latch>

#include "app/commands/commands.hpp"
#include "app/tuning/verdict.hpp"
#include "dsl/text.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

using Timing = std::function<Outcome(const Entry&, const Finalist&)>;

class MadeUpDevice final : public Evaluator {
 public:
  MadeUpDevice(const Entry& entry, const std::string& name, Timing timing)
      : entry_(entry),
        timing_(std::move(timing)),
        setting_{.source = "measured",
                 .device = name,
                 .operator_name = entry.op.name,
                 .op = entry.op.source(),
                 .shape = entry.shape,
                 .floor_us = 10} {}

  [[nodiscard]] const Setting& setting() const override { return setting_; }
  [[nodiscard]] std::vector<Space> spaces() const override { return entry_.spaces(Target{}); }
  [[nodiscard]] std::vector<std::string> notes() const override { return {}; }
  [[nodiscard]] double noise() const override { return 0.01; }
  Outcome measure(const Finalist& variant, const Built& built, const std::vector<Rival>& /*front*/) override {
    return with_build(timing_(entry_, variant), built);
  }
  Counters count(const Finalist& /*variant*/, Depth /*depth*/) override { return {}; }
  Outcome verify(const Finalist& variant) override {
    return mentions(variant.kernel->source().text, "cheat") ? Outcome::failure(Status::wrong, "y[0, 0] is 0")
                                                            : Outcome{.checks = {.full = true}};
  }
  std::optional<Standings> contest(const std::vector<Finalist>& finalists, Stage /*stage*/) override {
    Standings standings;
    for (const auto& finalist : finalists)
      standings.entrants.push_back({.samples_us = {timing_(entry_, finalist).time_us}});
    return standings;
  }

 private:
  const Entry& entry_;
  Timing timing_;
  Setting setting_;
};

Bench bench_of(const std::string& name, const Timing& timing, std::size_t devices = 1) {
  return {[=](const Entry& entry, const LiveOptions&) {
            return std::make_unique<MadeUpDevice>(entry, name, timing);
          },
          devices, 1e12};
}

double gene(const Finalist& variant, const char* name) {
  return static_cast<double>(parse_integer(variant.genes.at(name)).value_or(0));
}

struct Bed {
  Scratch scratch;
  fs::path op = scratch.write("triple.op", triple_operator());
  fs::path kernel = scratch.write(
      "plain.kern",
      triple_template("tile A in {1, 2, 3, 4, 5, 6};", "y(blockIdx.x, threadIdx.x) = A; __syncthreads();"));
  fs::path corpus = scratch / "corpus.db";
  CompilerPool compilers;

  std::vector<Shift> run(const std::string& job, double variants,
                         const std::map<std::string, Bench>& benches) {
    return work_shifts(read_sweep(scratch.write("job.yaml", job), Budget{variants, true}), {.jobs = 2},
                       benches, compilers, corpus);
  }
};

TEST_CASE_METHOD(Bed, "like cards share a search, and unlike cards never share times") {
  // The first two measurements on the pair can only end if they run at the same time.
  std::latch both(2);
  std::atomic<int> calls = 0;
  const Timing pair = [&](const Entry&, const Finalist& variant) {
    if (calls++ < 2) both.arrive_and_wait();
    return Outcome{.time_us = 20 + gene(variant, "A")};
  };
  const Timing single = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = 90 - gene(variant, "A")};
  };
  const auto shifts = run("operator: triple", 100,
                          {{"pair", bench_of("pair", pair, 2)}, {"single", bench_of("single", single)}});
  REQUIRE(shifts.size() == 2);
  CHECK((shifts[0].rows.at(0).best_us == 21 && shifts[1].rows.at(0).best_us == 84));
  CHECK((shifts[0].tuned.evaluations.total == 6 && shifts[1].tuned.evaluations.total == 6));
  CHECK(list_corpus(corpus).settings.size() == 2);
}

TEST_CASE("a pool lends each of its devices to one borrower at a time") {
  CompilerPool compilers;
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
  const Timing timing = [](const Entry& entry, const Finalist&) {
    if (entry.shape.at("M") == 2) throw MachineError("out of memory");
    return Outcome{.time_us = 20};
  };
  const auto rows =
      run("{operator: triple, shapes: [{M: 2}, {M: 3}]}", 100, {{"card", bench_of("card", timing)}})
          .at(0)
          .rows;
  CHECK((rows.at(0).state == "failed" && rows.at(0).note == "out of memory"));
  CHECK((rows.at(1).state == "done" && rows.at(1).variants == 6));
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

TEST_CASE_METHOD(Bed, "a disturbed time is taken again") {
  std::map<double, int> takes;
  const Timing timing = [&](const Entry&, const Finalist& variant) {
    const double a = gene(variant, "A");
    const bool disturbed = a == 1 && takes[a]++ == 0;
    return Outcome{.time_us = disturbed ? 500 : 20 + a, .disturbed = disturbed};
  };
  CHECK(run("operator: triple", 11, {{"card", bench_of("card", timing)}}).at(0).rows.at(0).best_us == 21);
}

TEST_CASE_METHOD(Bed, "the dominant operator gets most of a workload's budget, and the headline") {
  std::string values = "1";
  for (int i = 2; i <= 300; ++i) values += ", " + std::to_string(i);
  scratch.write("plain.kern", triple_template("tile A in {" + values + "};"));
  // The slow one has 90% of the time and gains little; the easy one has 3%, and a tenfold gain on offer.
  const Timing timing = [](const Entry& entry, const Finalist& variant) {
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

TEST_CASE_METHOD(Bed, "an accepted rewrite is tuned, takes the front, and is kept with its lineage") {
  scratch.write("1", "```\n" + triple_template("", "/* cheat */") + "```");
  scratch.write("2", "```\n" +
                         triple_template("tile B in {9, 8, 7, 1};",
                                         "y(blockIdx.x, threadIdx.x) = -B; __syncthreads();") +
                         "```");
  scratch.write(
      "model.sh",
      R"sh(cd "$(dirname "$0")"; for n in 1 2; do [ -f $n ] && cat > prompt$n && cat $n && rm $n && exit; done; exit 7)sh");
  const Timing timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us =
                       variant.genes.contains("B") ? 11 * gene(variant, "B") : 20 + gene(variant, "A")};
  };
  const std::string job = "{operator: triple, llm: {command: [sh, model.sh], repairs: 0}}";
  const EntryResult result = run(job, 100, {{"card", bench_of("card", timing)}}).at(0).tuned.results.at(0);
  CHECK((result.front.at(0).record.template_name == "rewrite1" && result.front.at(0).time_us == 11));
  CHECK_CONTAINS(read_bytes(scratch / "prompt2").value_or(""), "a rewrite was rejected: wrong: y[0, 0] is 0");
  CHECK_CONTAINS(join(result.notes, "\n"), "ended with exit code 7");
  CHECK_CONTAINS(show_corpus(corpus, "").leaders.at(0).lineage.at(0),
                 "rewrite1 was written by sh from plain");
  const TuneResult again = run(job, 100, {{"card", bench_of("card", timing)}}).at(0).tuned;
  CHECK((again.evaluations.total == 0 && again.results.at(0).front.at(0).time_us == 11));
  export_outcomes(corpus, "triple", scratch / "saved.kern");
  CHECK(Library().open_template(scratch / "saved.kern").second.origin.has_value());
}

TEST_CASE_METHOD(Bed, "a search in an empty corpus tries a shipped variant straight after the default") {
  const Timing timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = gene(variant, "THREADS")};
  };
  const EntryResult result =
      run("operator: swiglu", 2, {{"card", bench_of("card", timing)}}).at(0).tuned.results.at(0);
  CHECK(result.transfer.sources == std::vector<std::string>{"the shipped table"});
  CHECK(describe(result.front.at(0).record.genes) == "THREADS=64 U=1 V=8");
}

TEST_CASE("workers get no keys") {
  const Scratch scratch;
  setenv("SOME_API_KEY", "secret", 1);
  setenv("OTHER_NAME", "secret", 1);
  withhold_from_children("OTHER_NAME");
  Child({"env"}, false, scratch / "withheld").wait();
  Child({"env"}, false, {"/dev/null", scratch / "given", "/dev/null"}, Child::Secrets::given).wait();
  CHECK_FALSE(contains(read_bytes(scratch / "withheld").value_or("=secret"), "=secret"));
  CHECK(contains(read_bytes(scratch / "given").value_or(""), "OTHER_NAME=secret"));
}

}  // namespace
}  // namespace warpsmith::test
