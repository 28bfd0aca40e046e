#include "corpus/corpus.hpp"

#include <thread>

#include "corpus/survey.hpp"
#include "corpus/transfer.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

struct Shelf {
  Scratch scratch;
  fs::path path = scratch / "corpus.db";
  Operator op = library().find_operator({"transpose", {}}, scratch.path());
  Template kernel = library().find_template({"staged", {}}, scratch.path(), op);

  [[nodiscard]] Setting setting(const std::string& device, Provenance source = Provenance::measured,
                                std::int64_t rows = 64) const {
    return {source,       device,        {},
            "NVRTC 13.0", "--std=c++20", "0",
            op.name,      op.source(),   {{"M", rows}, {"N", 64}},
            "CUDA 13.0",  1.5,           Bound::memory};
  }

  Record store(Corpus& corpus, const Setting& where, int tile,
               const Outcome& outcome) const {  // NOLINT(modernize-use-nodiscard)
    corpus.add(where);
    corpus.add(StoredTemplate::of(kernel));
    const Genes genes{{"TM", std::to_string(tile)}};
    Record record{outcome_id(where.key(), kernel.hash(), genes),
                  where.key(),
                  kernel.name,
                  kernel.hash(),
                  genes,
                  outcome};
    corpus.store(record);
    return record;
  }
};

TEST_CASE_METHOD(Shelf, "an outcome comes back whole with its template and operator") {
  const std::string hostile = "'); DROP TABLE outcomes; --";
  Corpus writer(path, Corpus::Access::write);
  const Record good = store(writer, setting(hostile), 32,
                            {.time_us = 12.5,
                             .samples = 4,
                             .error = 1e-3,
                             .worst = 2e-3,
                             .checks = {true, 50, 9, 10},
                             .resources = {40, 8, 512},
                             .code_hash = "abc",
                             .seed = ~0ULL});
  store(writer, setting(hostile), 64, Outcome::failure(Status::timeout, hostile));

  // A second connection sees them at once: nothing waits for the first to close.
  const Corpus corpus(path, Corpus::Access::read);
  const auto records = corpus.records(good.setting);
  REQUIRE(records.size() == 2);
  const Outcome& outcome = records[0].outcome;
  CHECK((outcome.time_us == 12.5 && outcome.samples == 4 && outcome.error == 1e-3 && outcome.worst == 2e-3 &&
         outcome.seed == ~0ULL));
  CHECK((outcome.checks.full && outcome.checks.shapes == 9 && outcome.resources.spill_bytes == 8 &&
         outcome.code_hash == "abc"));
  CHECK((records[1].outcome.status == Status::timeout && records[1].outcome.reason == hostile));
  CHECK(corpus.setting(good.setting).key() == good.setting);
  CHECK(corpus.stored_template(kernel.hash()).parse(op).hash() == kernel.hash());
  CHECK(corpus.matching(good.id.substr(0, 8)).size() == 1);
  CHECK(corpus.matching("%").empty());
}

TEST_CASE_METHOD(Shelf, "storing a variant again replaces its outcome") {
  Corpus corpus(path, Corpus::Access::write);
  store(corpus, setting("A"), 32, {.time_us = 1});
  const Record record = store(corpus, setting("A"), 32, Outcome::failure(Status::wrong, "found out"));
  CHECK(corpus.count() == 1);
  CHECK(corpus.records(record.setting).front().outcome.status == Status::wrong);
}

TEST_CASE_METHOD(Shelf, "a wrong answer stays on record, and the machine's faults never get there") {
  Corpus corpus(path, Corpus::Access::write);
  const Outcome killed{.status = Status::crash, .reason = "Killed", .inconclusive = true};
  const Record wrong = store(corpus, setting("A"), 32, Outcome::failure(Status::wrong, "a race"));
  store(corpus, setting("A"), 32, {.time_us = 1});
  CHECK(corpus.record(wrong.id).outcome.reason == "a race");

  const Record good = store(corpus, setting("A"), 64, {.time_us = 1});
  store(corpus, setting("A"), 64, killed);
  store(corpus, setting("A"), 128, killed);
  CHECK(corpus.record(good.id).outcome.ok());
  CHECK(corpus.count() == 2);
}

TEST_CASE_METHOD(Shelf, "a large corpus is read in place, and a change under the reader is noticed") {
  {
    Corpus corpus(path, Corpus::Access::write);
    store(corpus, setting("A"), 32, {.time_us = 1});
    corpus.database().execute("CREATE TABLE ballast AS SELECT zeroblob(20000000)");
  }
  const Corpus corpus(path, Corpus::Access::read);
  CHECK(corpus.records(setting("A").key()).size() == 1);
  CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
  CHECK(Corpus(scratch / "other.db", Corpus::Access::write).merge(path) == 1);

  fs::last_write_time(path, fs::last_write_time(path) + std::chrono::seconds(1));
  CHECK_THROWS_AS(corpus.records(setting("A").key()), MachineError);
}

TEST_CASE_METHOD(Shelf, "a reader's copy is whole while a writer restarts its log again and again") {
  Corpus writer(path, Corpus::Access::write);
  const std::jthread writing([&] {
    for (int tile = 1; tile <= 300; ++tile) {
      store(writer, setting("A"), tile, {.time_us = 1});
      if (tile % 10 == 0) writer.database().execute("PRAGMA wal_checkpoint(TRUNCATE)");
    }
  });
  for (std::int64_t seen = 0; seen < 300;) {
    const Corpus corpus(path, Corpus::Access::read);
    auto report = corpus.database().query("PRAGMA integrity_check");
    report.step();
    REQUIRE(report.text() == "ok");
    REQUIRE(corpus.count() >= seen);
    seen = corpus.count();
  }
}

TEST_CASE_METHOD(Shelf, "a survey misses no improvement and samples less where there are many settings") {
  Corpus corpus(path, Corpus::Access::write);
  for (int i = 1; i <= 50; ++i) store(corpus, setting("A"), i, {.time_us = i == 37 ? 0.5 : i});
  const Survey seen = survey(corpus, setting("A").key(), 10);
  CHECK(seen.outcomes == 50);
  CHECK(seen.improvements == std::vector<std::pair<std::int64_t, double>>{{1, 1}, {37, 0.5}});
  CHECK((seen.sample.size() >= 5 && seen.sample.size() <= 10));
  CHECK(sample_size(1) == 2000);
  CHECK(sample_size(100) == 400);
  CHECK(sample_size(5000) == 100);
}

TEST_CASE_METHOD(Shelf, "a file that is foreign or damaged or newer is refused and left alone") {
  const auto refusal = [&] {
    const auto before = read_bytes(path);
    std::string message =
        input_error([&] { static_cast<void>(Corpus(path, Corpus::Access::write).count()); });
    CHECK(read_bytes(path) == before);
    fs::remove(path);
    return message;
  };
  write_bytes(path, "operator: gemm\n");
  CHECK_CONTAINS(refusal(), "cannot be used as a corpus");
  sql::Database(path).execute("CREATE TABLE recipes (name)");
  CHECK_CONTAINS(refusal(), "not a warpsmith corpus");
  static_cast<void>(Corpus(path, Corpus::Access::write));
  sql::Database(path).execute("PRAGMA user_version = 3");
  CHECK_CONTAINS(refusal(), "from a newer warpsmith");
  static_cast<void>(Corpus(path, Corpus::Access::write));
  fs::resize_file(path, 5000);
  CHECK_CONTAINS(refusal(), "malformed");
}

TEST_CASE_METHOD(Shelf, "two writers can share a new corpus") {
  const auto write = [&](const char* device) {
    Corpus corpus(path, Corpus::Access::write);
    for (int tile = 1; tile <= 50; ++tile) store(corpus, setting(device), tile, {.time_us = 1});
  };
  std::jthread other(write, "A");
  write("B");
  other.join();
  CHECK(Corpus(path, Corpus::Access::read).count() == 100);
}

TEST_CASE_METHOD(Shelf, "hints come from the nearest settings and never from replayed ones") {
  Corpus corpus(path, Corpus::Access::write);
  for (const auto& where : {setting("new"), setting("old", Provenance::measured, 4096), setting("old"),
                            setting("recorded", Provenance::replayed)})
    store(corpus, where, 32, {.time_us = 1});
  const auto hints = experience_for(corpus, setting("new"), {kernel}).front();
  REQUIRE(hints.size() == 2);
  CHECK(hints[0].origin == "old at M=64 N=64");
  CHECK(hints[1].origin == "old at M=4096 N=64");
}

}  // namespace
}  // namespace warpsmith::test
