// The program as scripts see it: exit codes and JSON keys.
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "app/jobs/job.hpp"
#include "base/process.hpp"
#include "corpus/recording.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

using Json = nlohmann::json;

std::string quickstart() { return source_folder() / "configs/quickstart.yaml"; }

// A folder with made-up times for the quickstart's whole space.
std::string recordings() {
  static const Scratch folder;
  if (!fs::is_empty(folder.path())) return folder.path();
  const Entry entry = read_job(quickstart(), library()).entries.front();
  const Space space = entry.spaces(Target{}).front();
  Rng rng(1);
  std::vector<RecordedRow> rows;
  for (auto point = space.next(std::nullopt); point; point = space.next(point))
    rows.push_back({space.genes_at(*point), Status::ok, 200 + 100 * rng.uniform()});
  write_recording(folder / "card.csv.gz", rows,
                  {.device = "made-up card",
                   .operator_name = entry.op.name,
                   .shape = entry.shape,
                   .floor_us = 100,
                   .bound = Bound::memory});
  return folder.path();
}

// Progress comes before the document.
Json document(const Finished& finished) {
  INFO(finished.output);
  REQUIRE(finished.code <= 1);
  return Json::parse(finished.output.substr(finished.output.find('{')));
}

TEST_CASE("exit codes tell rejection from bad input from a machine that lacks something") {
  const Scratch scratch;
  const std::string hopper = source_folder() / "templates/gemm/hopper.kern";
  const Scratch inputs;
  inputs.write("triple.op", triple_operator());
  const std::string with_ptx = inputs.write("plain.kern", triple_template("", R"(asm("membar.gl;");)"));
  const std::vector<std::tuple<std::vector<std::string>, int, std::string>> cases{
      {{"--version"}, 0, "warpsmith 0."},
      {{"doctor"}, 0, "NVRTC"},
      {{"check", hopper, "--compile-only", "--variants", "1"}, 0, "1 ok"},
      {{"check", source_folder() / "tests/kernels/judge/skips_the_tail.kern"}, 1, "never written"},
      {{"tune"}, 2, "required"},
      {{"tune", quickstart(), "--budget", "soon"}, 2, "not a duration"},
      {{"tune", quickstart(), "--strategy", "best"}, 2, "unknown strategy"},
      {{"tune", scratch / "absent.yaml"}, 2, "cannot read"},
      {{"tune", source_folder() / "configs/gemm.yaml", "--replay", recordings()}, 2, "no recording of gemm"},
      {{"check", hopper, "--arch", "sm_80"}, 2, "need sm_90 at least"},
      {{"check", hopper, "--variants", "-1"}, 2, "--variants takes"},
      {{"reproduce", "abc", "--corpus", scratch / "absent.db"}, 2, "no corpus"},
      {{"tune", quickstart(), "--corpus", scratch / "new.db"}, 3, "--replay"},
      {{"check", with_ptx}, 3, "only a GPU can run it"},
      {{"check", hopper, "--device", "0"}, 3, "no GPU"},
  };
  for (const auto& [arguments, code, text] : cases) {
    const Finished finished = run_warpsmith(arguments);
    INFO(finished.output);
    CHECK(finished.code == code);
    CHECK(contains(finished.output, text));
  }
  CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("the documents of tune and corpus have the contract's keys") {
  const Scratch scratch;
  const Json tuned = document(run_warpsmith({"tune", quickstart(), "--replay", recordings(), "--budget", "5",
                                             "--corpus", scratch / "c.db", "--json"}));
  CHECK((tuned.at("format") == 1 && tuned.at("source") == "replayed" &&
         tuned.at("device").at("arch") == "sm_90"));
  CHECK(tuned.at("search_seconds") <= tuned.at("seconds"));
  for (const char* key : {"reused", "compile_error", "wrong", "crash", "timeout"})
    CHECK(tuned.at("evaluations").at(key) == 0);
  CHECK((tuned.at("evaluations").at("total") == 5 && tuned.at("evaluations").at("ok") == 5));
  const Json& result = tuned.at("results").at(0);
  CHECK((result.at("name") == "transpose" && result.at("operator") == "transpose" &&
         result.at("shape").at("M") == 8192));
  CHECK((result.at("time_share") == 1 && result.at("budget_share") == 1 &&
         result.at("baseline").at("kind") == "default_variant"));
  const Json& best = result.at("best");
  CHECK((best == result.at("front").at(0) && best.at("template") == "staged" &&
         best.at("genes").at("TM").is_number_integer()));
  CHECK((best.at("time_us") > 0 && best.at("error") == 0 && best.at("efficiency") < 1 &&
         best.at("bound") == "memory"));
  CHECK((result.at("speedup").at("low") <= result.at("speedup").at("value") &&
         result.at("speedup").at("value") <= result.at("speedup").at("high")));
  CHECK_CONTAINS(result.at("verdict").at("timing").get<std::string>(), "replayed");
  CHECK(document(run_warpsmith({"corpus", "list", "--corpus", scratch / "c.db", "--json"})).at("outcomes") ==
        5);
  CHECK_CONTAINS(run_warpsmith({"corpus", "show", best.at("id"), "--corpus", scratch / "c.db"}).output,
                 "(replayed)");
}

TEST_CASE("the documents of check and replay have the contract's keys") {
  const Json checked = document(
      run_warpsmith({"check", source_folder() / "tests/kernels/judge/skips_the_tail.kern", "--json"}));
  CHECK((checked.at("ok") == false && checked.at("space").at("size") == 1));
  CHECK((checked.at("variants").at(0).at("status") == "wrong" &&
         checked.at("variants").at(0).at("genes").is_object()));

  const Scratch scratch;
  const std::string space =
      scratch.write("space.csv", "size,kind,status,time_ms\n8,a,ok,1\n16,a,compile_error,\n16,b,ok,2\n");
  const Json replayed = document(run_warpsmith({"replay", space, "--strategy", "exhaustive", "--budget", "9",
                                                "--seeds", "2", "--prior", space, "--json"}));
  CHECK(replayed.at("runs").at(1).at("seed") == 1);
  CHECK(replayed.at("runs").at(0).at("evaluated") ==
        Json::parse(
            R"([{"size": "8", "kind": "a"}, {"size": "16", "kind": "a"}, {"size": "16", "kind": "b"}])"));
}

TEST_CASE("the quickstart's recording is of the whole space of today's template") {
  const fs::path shipped = source_folder() / "corpus/recordings/transpose.csv.gz";
  if (!fs::exists(shipped)) {
    WARN("SKIPPED: " << shipped << " has not been recorded");
    return;
  }
  const Entry entry = read_job(quickstart(), library()).entries.front();
  const Recording recording = read_recording(shipped);
  const RecordingLabel label = recording.label.value_or(RecordingLabel{});
  CHECK(label.operator_hash == entry.op.hash());
  CHECK(label.templates.at("staged") == entry.templates.front().hash());
  CHECK(static_cast<double>(recording.rows.size()) == entry.spaces(label.target).front().size().valid);
}

TEST_CASE("a signal ends a run with its outcomes saved") {
  const Scratch scratch;
  // The run has a cold cache and 600 variants before it, and is signalled as soon as it reports its first.
  const std::string script =
      R"(WARPSMITH_CACHE="$1/cache" "$0" tune "$2" --replay "$3" --budget 1h -j 1 --corpus "$1/c.db" --json >"$1/out" 2>"$1/log" &
    until grep -q tried "$1/log"; do kill -0 $! || exit 1; sleep 0.05; done; kill -TERM $!; wait $!)";
  const int status =
      Child({"sh", "-c", script, installation().program(), scratch.path(), quickstart(), recordings()})
          .wait();
  CHECK(WEXITSTATUS(status) == 128 + SIGTERM);
  const Json report = Json::parse(read_bytes(scratch / "out").value_or(""));
  CHECK(report.at("interrupted") == true);
  CHECK(report.at("evaluations").at("total") > 0);
  CHECK(report.at("evaluations").at("total") == reader(scratch / "c.db").count());
}

}  // namespace
}  // namespace warpsmith::test
