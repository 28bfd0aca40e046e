#include "corpus/interchange.hpp"

#include "app/publish/leaders.hpp"
#include "app/publish/outcomes.hpp"
#include "app/tuning/reproduce.hpp"
#include "corpus/transfer.hpp"
#include "engine/compile/compilers.hpp"
#include "tests/session.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

// As a killed Kernel Tuner leaves it.
std::string unclosed_cache(const std::string& kernel, const std::string& first_time = "0.5") {
  return R"({"device_name": "card", "kernel_name": ")" + kernel +
         R"(", "tune_params_keys": ["TM", "kind"], "cache": {
    "32,a": {"TM": 32, "kind": "a,b", "time": )" +
         first_time + R"(},
    "64,a": {"TM": 64, "kind": "a,b", "time": "CompilationFailedConfig"},
    "96,a": {"TM": 96, "kind": "a,b", "time": "InvalidConfig"},
    "128,a": {"TM": 128, "kind": "a,b", "time": Infinity},)";
}

std::int64_t import_file(const fs::path& file, const fs::path& path) {
  const ForeignResults results = read_results(file);
  Corpus corpus(path, Corpus::Access::write);
  return import_results(corpus, results);
}

struct Exchange {
  Scratch scratch;
  fs::path corpus = scratch / "corpus.db";
  fs::path cache = scratch.write("cache.json", unclosed_cache("transpose"));
};

TEST_CASE_METHOD(Exchange, "an unclosed cache is imported once and serves only as a hint") {
  CHECK(import_file(cache, corpus) == 3);
  CHECK(import_file(cache, corpus) == 0);
  const Operator op = library().find_operator({"transpose", {}}, scratch.path());
  const Setting live{.source = Provenance::measured,
                     .device = "card",
                     .operator_name = op.name,
                     .op = op.source(),
                     .shape = op.default_shape()};
  const Corpus stored(corpus, Corpus::Access::read);
  CHECK(stored.records(live.key()).empty());
  const auto hints = experience_for(stored, live, library().templates_of(op)).front();
  CHECK(hints.at(0).times.at(0) == std::pair<Genes, double>{{{"TM", "32"}, {"kind", "a,b"}}, 500});
  CHECK_CONTAINS(input_error([&] {
                   reproduce(session(),
                             {show_corpus(reader(corpus), "").leaders.at(0).best.id, corpus, cpu_device});
                 }),
                 "imported");
}

TEST_CASE_METHOD(Exchange, "imported genes in another letter case are hints too") {
  import_file(scratch.write("transpose.csv", "tm,Threads,status,time_ms\n32,128,ok,0.5\n"), corpus);
  const Operator op = library().find_operator({"transpose", {}}, scratch.path());
  const Setting live{.source = Provenance::measured, .operator_name = op.name, .op = op.source()};
  const auto hints = experience_for(Corpus(corpus, Corpus::Access::read), live, library().templates_of(op));
  CHECK(hints.front().at(0).times.at(0).first == Genes{{"THREADS", "128"}, {"TM", "32"}});
}

TEST_CASE_METHOD(Exchange, "a number in quotes is a number") {
  const ForeignResults read = read_results(scratch.write("quoted.json", R"({"problem_size": ["4096"],
      "tune_params_keys": ["A"], "cache": {"1": {"A": "1", "time": "0.25"}}})"));
  CHECK((read.shape.at("size0") == 4096 && read.rows.at(0).time_us == 250));
}

TEST_CASE_METHOD(Exchange, "a truncated or foreign file is refused and changes nothing") {
  const std::string whole = unclosed_cache("k");
  const std::vector<std::pair<std::string, std::string>> cases{
      {whole.substr(0, whole.size() - 30), "bad.json:5:"},
      {R"({"name": "a package"})", "neither T4 results nor"},
      {R"({"cache": {"a": {}}})", "malformed"},
      {R"({"schema_version": "1.0.0", "results": [{"invalidity": "fine"}]})", "unknown invalidity"},
      {R"({"schema_version": "1.0.0", "results": []})", "no results"},
      {"{\"cache\": " + std::string(200'000, '['), "truncated"},
      {"hello", "no rows"},
  };
  for (const auto& bad : cases)
    CHECK_CONTAINS(input_error([&] { import_file(scratch.write("bad.json", bad.first), corpus); }),
                   bad.second);
  CHECK_FALSE(fs::exists(corpus));
}

TEST_CASE_METHOD(Exchange, "what is exported as T4 or as a recording reads back the same") {
  import_file(cache, corpus);
  for (const char* name : {"t4.json", "recording.csv.gz"}) {
    INFO(name);
    CHECK(export_outcomes(reader(corpus), "transpose", scratch / name) == 3);
    const ForeignResults back = read_results(scratch / name);
    CHECK((back.operator_name == "transpose" && back.device == "card"));
    CHECK(import_file(scratch / name, corpus) == 0);
    CHECK(show_corpus(reader(corpus), "").leaders.at(0).best.outcome.time_us == 500);
  }
}

TEST_CASE_METHOD(Exchange, "a time in T4 has the unit of its measurement, or else of its file") {
  const auto time_us = [&](const std::string& about, const std::string& measurement) {
    return read_results(scratch.write("t4.json", R"({"metadata": {)" + about +
                                                     R"(}, "results": [{"configuration": {"A": 1},
        "invalidity": "correct", "objectives": ["Total"], "times": {"runtimes": [30, 50]}, "measurements": [)" +
                                                     measurement + "]}]}"))
        .rows.at(0)
        .time_us;
  };
  CHECK(time_us("", R"({"name": "Total", "value": 50, "unit": "Microseconds"})") == 50);
  CHECK(time_us(R"("timeunit": "seconds")", R"({"name": "time", "value": 2})") == 2e6);
  CHECK(time_us(R"("timeunit": "us")", "") == 40);
  CHECK(time_us("", "") == 40'000);
  CHECK_CONTAINS(input_error([&] { time_us(R"("timeunit": "ticks")", ""); }), "unknown unit of time 'ticks'");
}

TEST_CASE_METHOD(Exchange, "failures in a newer cache, large sizes and KTT's own results are read") {
  const ForeignResults newer = read_results(scratch.write("new.json", R"({"problem_size": [3e9],
      "tune_params_keys": ["A"], "cache": {"1": {"A": 1, "__error__": "CompilationFailedConfig"}}})"));
  CHECK((newer.shape.at("size0") == 3'000'000'000 && newer.rows.at(0).status == Status::compile_error));
  const ForeignResults ktt = read_results(scratch.write("ktt.json", R"({"Results": [
      {"KernelName": "k", "Status": "Ok", "TotalDuration": 7000, "Configuration": [{"Name": "A", "Value": 4}]},
      {"KernelName": "k", "Status": "ValidationFailed", "Configuration": [{"Name": "A", "Value": 8}]}],
      "Metadata": {"Device": "card", "TimeUnit": "Nanoseconds"}})"));
  CHECK((ktt.device == "card" && ktt.operator_name == "k" && near(ktt.rows.at(0).time_us, 7)));
  CHECK((ktt.rows.at(0).genes.at("A") == "4" && ktt.rows.at(1).status == Status::wrong));
}

TEST_CASE("the files that were once misread are read as meant") {
  const auto cases = shared_data("cases/faults");
  if (!cases) return;
  const auto rows = [&](const char* file) { return read_results(*cases / file).rows; };
  CHECK(rows("t4-time-unit/results.json").at(0).time_us == 50);
  CHECK(rows("t4-time-unit/results.json").at(1).time_us == 40);
  CHECK(rows("cache-with-failure/cache.json").size() == 2);
  CHECK(rows("ktt-results/results.json").at(0).time_us == 50);
}

TEST_CASE("a long message is cut between characters") {
  std::string log = "k.cu(1): error: ";
  for (int i = 0; i < 300; ++i) log += "€";
  for (const char* shift : {"", "x", "xx"}) {
    const std::string cut = first_error(shift + log);
    CHECK((cut.size() < log.size() && cut.ends_with("€") && normalise_text(cut) == cut));
  }
}

TEST_CASE_METHOD(Exchange, "names stay text in an exported table") {
  import_file(scratch.write("formula.json", unclosed_cache(R"x(=cmd(\"a\",1))x")), corpus);
  export_outcomes(reader(corpus), "", scratch / "all.csv");
  CHECK_CONTAINS(read_bytes(scratch / "all.csv").value_or(""), R"x(,imported,card,"'=cmd(""a"",1)",,)x");
}

TEST_CASE_METHOD(Exchange, "merging is idempotent and its order does not matter") {
  const fs::path a = scratch / "a.db";
  const fs::path b = scratch / "b.db";
  import_file(cache, a);
  import_file(scratch.write("slower.json", unclosed_cache("transpose", "0.7")), b);
  import_file(scratch.write("other.json", unclosed_cache("other")), b);
  const auto merged = [&](const std::string& name, const std::vector<fs::path>& order) {
    Corpus into(scratch / name, Corpus::Access::write);
    for (const auto& other : order) into.merge(other);
    CHECK(into.count() == 6);
    export_outcomes(into, "", scratch / "all.csv");
    return read_bytes(scratch / "all.csv");
  };
  CHECK(merged("ab.db", {a, b}) == merged("ba.db", {b, a, b}));
  CHECK(Corpus(a, Corpus::Access::write).merge(a) == 0);
  CHECK_CONTAINS(run_warpsmith({"corpus", "merge", a, cache, "--corpus", corpus}).output,
                 "cannot be used as a corpus");
  CHECK_FALSE(fs::exists(corpus));
}

TEST_CASE_METHOD(Exchange, "real T4 results and Kernel Tuner caches are read whole") {
  const auto formats = shared_data("formats");
  if (!formats) return;
  CHECK(import_file(*formats / "t4/convolution_a100_T4.json", corpus) == 150);
  CHECK(import_file(*formats / "kernel_tuner_cache/convolution_a100_closed.json", corpus) == 210);
  CHECK(import_file(*formats / "kernel_tuner_cache/gemm_a100_unclosed.json", corpus) == 118);
  CHECK(near(read_results(*formats / "t4/convolution_a100_T4.json").rows.at(0).time_us, 3875.328));
}

}  // namespace
}  // namespace warpsmith::test
