// The whole pipeline on made-up recordings: real compiles, a real corpus, and the emulator as the judge.
#include "app/publish/leaders.hpp"
#include "app/tuning/reproduce.hpp"
#include "base/text.hpp"
#include "corpus/recording.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

struct Fixture {
  Scratch scratch;
  fs::path op = scratch.write("triple.op", triple_operator());
  TuneOptions options{.job = scratch.write("job.yaml", "operator: triple"),
                      .corpus = scratch / "corpus.db",
                      .tuning = {.replay = scratch / "recordings", .jobs = 2}};

  // Writes the template, and a recording of its whole space whose fastest variant has A = 12 and B = 3.
  void record(const std::string& genes, const std::string& statements = "",
              RecordingLabel label = {.device = "made-up card"}, double scale = 1) const {
    const auto [triple, kernel] =
        library().open_template(scratch.write("plain.kern", triple_template(genes, statements)));
    const Space space(kernel.genes, {});
    std::vector<RecordedRow> rows;
    for (auto point = space.next(std::nullopt); point; point = space.next(point)) {
      Genes values = space.genes_at(*point);
      const auto away = [&](const char* gene, int best) {
        return static_cast<double>(std::abs(parse_integer(values.at(gene)).value_or(0) - best));
      };
      rows.push_back({values, Status::ok, scale * (10 + away("A", 12) + away("B", 3))});
    }
    if (label.shape.empty()) label.shape = triple.default_shape();
    label.operator_name = triple.name;
    label.operator_hash = triple.hash();
    label.templates = {{kernel.name, kernel.hash()}};
    write_recording(options.tuning.replay / ("m" + std::to_string(label.shape.at("M")) + ".csv.gz"), rows,
                    label);
  }

  TuneResult run(double variants) {
    options.tuning.budget = Budget{variants, true};
    return tune(session(), options);
  }
};

constexpr const char* few = "tile A in {1, 12, 20}; tile B in {1, 3};";
constexpr const char* many =
    "tile A in {1, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30}; tile B in {20, 1, 3, 5, 7, 9, "
    "11, 13, 15, 17};";

const FrontPoint& winner(const TuneResult& result) {
  return result.results.at(0).front.at(result.results.at(0).best.value_or(1000));
}

TEST_CASE_METHOD(Fixture, "a second run tries nothing twice") {
  record(few);
  CHECK(run(4).evaluations.total == 4);
  const TuneResult second = run(100);
  CHECK((second.evaluations.total == 2 && second.evaluations.reused == 4));
  const TuneResult third = run(100);
  CHECK((third.evaluations.total == 0 && third.evaluations.reused == 6));
  CHECK(describe(winner(third).record.genes) == "A=12 B=3");
  CHECK(winner(third).record.outcome.checks.full);
  CHECK(near(winner(third).speedup.value, 2.3));
  CHECK(reader(options.corpus).count() == 6);
}

TEST_CASE_METHOD(Fixture, "variants that were recorded as fastest but are wrong or crash do not win") {
  record(few, "if (A == 12 && B == 3) return; if (A == 12) __trap(); static_assert(A != 20 || B != 3);");
  const TuneResult result = run(100);
  CHECK(describe(winner(result).record.genes) == "A=20 B=1");
  CHECK(result.evaluations.by_status == std::array<std::size_t, 6>{3, 1, 1, 1, 0, 0});
  CHECK(result.results[0].failures.size() == 3);
}

TEST_CASE_METHOD(Fixture, "a replay says when the template has changed") {
  record(few);
  CHECK_FALSE(contains(join(run(1).results[0].notes, "\n"), "has changed"));
  scratch.write("plain.kern", triple_template(std::string(few) + " choice NEW in {0, 1};"));
  CHECK_CONTAINS(join(run(1).results[0].notes, "\n"), "template plain has changed since the recording");
}

TEST_CASE_METHOD(Fixture, "the same seed gives the same replay with any number of threads") {
  record(many);
  const auto tried = [&](std::size_t jobs, std::uint64_t seed) {
    fs::remove(options.corpus);
    options.tuning.jobs = jobs;
    options.tuning.seed = seed;
    run(30);
    auto rows = sql::Database(options.corpus);
    auto order = rows.query("SELECT group_concat(genes) FROM (SELECT genes FROM outcomes ORDER BY rowid)");
    order.step();
    return order.text();
  };
  const std::string alone = tried(1, 5);
  CHECK(tried(6, 5) == alone);
  CHECK(tried(6, 6) != alone);
}

TEST_CASE_METHOD(Fixture,
                 "outcomes from another architecture with other genes make a search better than a cold one") {
  record("tile A in {2, 7, 13, 19, 40}; tile B in {2, 8, 16}; choice OLD in {0, 1};", "",
         {.device = "old card", .target = Target::named("sm_80")}, 3);
  run(30);
  record(std::string(many) + " choice NEW in {0, 1};");
  const fs::path seeded = scratch / "seeded.db";
  fs::rename(options.corpus, seeded);
  std::array<double, 2> total{};
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    fs::copy_file(seeded, options.corpus, fs::copy_options::overwrite_existing);
    options.tuning.seed = seed;
    options.tuning.cold = seed % 2 == 1;
    const TuneResult result = run(6);
    total.at(seed % 2) += winner(result).time_us;
    CHECK(result.evaluations.reused == 0);
    CHECK(result.results[0].transfer.outcomes == (options.tuning.cold ? 0 : 30));
  }
  CHECK(total[0] <= 3 * 12);
  CHECK(total[0] < total[1]);
  CHECK(show_corpus(reader(options.corpus), "triple").leaders.at(0).visitors.size() == 1);
}

TEST_CASE_METHOD(Fixture, "a workload's budget follows its time") {
  record(many, "", {.device = "card", .shape = {{"M", 8}, {"N", 32}}, .floor_us = 500}, 100);
  record(many, "", {.device = "card", .shape = {{"M", 4}, {"N", 32}}, .floor_us = 1});
  scratch.write("job.yaml", "workload: [{operator: triple, shape: {M: 4}, calls: 3}, {operator: triple}]");
  const TuneResult result = run(40);
  CHECK(result.evaluations.total == 40);
  CHECK(result.results[1].time_share > 0.9);
  CHECK(result.results[1].budget_share >= 0.7);
}

TEST_CASE_METHOD(Fixture, "a result is reproduced from the corpus alone") {
  record(few);
  const std::string id = winner(run(6)).record.id;
  fs::remove(op);
  fs::remove(scratch / "plain.kern");
  const Reproduction again = reproduce(session(), {id.substr(0, 8), options.corpus, cpu_device});
  CHECK((again.outcome.ok() && again.outcome.checks.full && again.same_code));
  CHECK(again.outcome.time_us == 0);
  CHECK(again.differences.at(0) == "device: was made-up card, is CPU emulator");
}

}  // namespace
}  // namespace warpsmith::test
