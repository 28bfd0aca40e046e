// Templates evolve on a made-up device, from scripted replies.
#include <fmt/format.h>

#include "app/publish/report/report.hpp"
#include "app/tuning/patch.hpp"
#include "app/tuning/tune.hpp"
#include "base/text.hpp"
#include "corpus/journal.hpp"
#include "tests/session.hpp"

namespace warpsmith::test {
namespace {

std::string whole_reply(const std::string& idea, const std::string& declarations) {
  return idea + "\n```\n" + triple_template(declarations) + "```\n";
}

std::string edit_reply(const std::string& idea, const std::string& search, const std::string& replacement) {
  return idea + "\n<<<<<<< SEARCH\n" + search + "\n=======\n" + replacement + "\n>>>>>>> REPLACE\n";
}

// A variant takes as many microseconds as its gene T says. The model keeps its Nth prompt as promptN, and
// prints the file N.
struct Nursery {
  Scratch scratch;
  fs::path op = scratch.write("triple.op", triple_operator());
  fs::path kernel = scratch.write("plain.kern", triple_template("tile T in {60, 50};"));
  fs::path corpus = scratch / "corpus.db";
  CompilerPool compilers{workers()};
  std::vector<std::string> measured;
  std::mutex mutex;
  double least_accurate_us = 0;

  Nursery() { model(""); }

  void model(const std::string& before_answering) const {
    scratch.write(
        "model.sh",
        "cd \"$(dirname \"$0\")\"; n=1; until mkdir turn$n; do n=$((n + 1)); done; cat > prompt$n\n" +
            before_answering + "\ncat $n");
  }

  [[nodiscard]] std::string prompt(int number) const {
    const std::string text = read_bytes(scratch / ("prompt" + std::to_string(number))).value_or("");
    return text.substr(std::min(text.find("# Your task"), text.size()));
  }

  EntryResult tune(const std::string& llm, double variants = 1e6) {
    const Script timing = [this](const Entry&, const Finalist& variant) {
      const std::scoped_lock lock(mutex);
      measured.push_back(variant.kernel->name + " " + describe(variant.genes));
      const double time = gene(variant, "T");
      return Outcome{.time_us = time, .error = time < least_accurate_us ? 1e-3 : 0};
    };
    const fs::path job = scratch.write("job.yaml", "{operator: triple, llm: {" + llm + "}}");
    return work_shifts(session(), read_sweep(job, library(), Budget{variants, true}), {.jobs = 1},
                       {{"card", bench_of("card", timing)}}, compilers, corpus)
        .at(0)
        .tuned.results.at(0);
  }

  EntryResult ask(const std::string& llm) { return tune("command: [sh, model.sh], " + llm); }

  [[nodiscard]] std::vector<StoredRewrite> replies(const EntryResult& result) const {
    const Corpus store = reader(corpus);
    return Journal(store).rewrites(result.setting.key());
  }

  /// By name.
  [[nodiscard]] std::set<fs::path> letters(const std::string& ending) const {
    std::set<fs::path> found;
    for (const auto& entry : fs::directory_iterator(scratch / "mail")) {
      if (entry.path().string().ends_with(ending)) found.insert(entry);
    }
    return found;
  }

  void win_on_ampere(const std::string& declarations) const {
    const auto [triple, winner] =
        library().open_template(scratch.write("old/winner.kern", triple_template(declarations)));
    const Setting setting{.device = "Old card",
                          .target = Target::named("sm_80"),
                          .operator_name = triple.name,
                          .op = triple.source(),
                          .shape = triple.default_shape()};
    Corpus store(corpus, Corpus::Access::write);
    store.add(setting);
    store.add(StoredTemplate::of(winner));
    store.store(
        {"id", setting.key(), winner.name, winner.hash(), {}, {.time_us = 77, .checks = {.full = true}}});
  }
};

TEST_CASE_METHOD(Nursery, "each move is asked for with what it needs, and its reply takes the lead") {
  scratch.write("staged.kern",
                "kernel staged" + triple_template("tile T in {55}; shared f32 s[32];").substr(12));
  scratch.write("old/triple.op", triple_operator());
  win_on_ampere("let FROM_AMPERE = 1;");
  const std::vector<std::pair<Move, std::vector<std::string>>> tasks{
      {Move::edit, {"Make the one improvement", "<<<<<<< SEARCH"}},
      {Move::rewrite, {"another structure", "Do it for edit"}},
      {Move::cross, {"Cross the two", "## The second template", "shared f32 s[32];"}},
      {Move::genes, {"new genes"}},
      {Move::cure, {"costliest finding, and change little else: there are 8 blocks"}},
      {Move::port, {"winner to sm_90a", "FROM_AMPERE", "77.0 us on Old card (sm_80)"}}};
  REQUIRE(tasks.size() == all_moves.size());
  int turn = 0;
  for (const auto& [move, parts] : tasks) {
    const std::string idea = "Do it for " + name_of(move);
    const std::string gene = fmt::format("tile T in {{{}}};", 40 - ++turn);
    scratch.write(std::to_string(turn), move == Move::edit
                                            ? edit_reply(idea, "tile T in {", gene + " tile U in {")
                                            : whole_reply(idea, gene));
    const EntryResult result = ask(fmt::format("moves: {}, max_requests: 1", name_of(move)));
    for (const auto& part : parts) CHECK_CONTAINS(prompt(turn), part);
    const StoredRewrite reply = replies(result).back();
    CHECK((reply.move == move && reply.idea == idea && reply.rejection.empty()));
    CHECK(reply.donor.empty() == (move != Move::cross && move != Move::port));
    CHECK(result.front.at(0).record.template_hash == reply.child);
    CHECK(result.front.at(0).record.template_name == "rewrite" + std::to_string(turn));
  }
}

TEST_CASE_METHOD(Nursery, "a plain kernel's rewrite that wins is saved as a .cu file") {
  scratch.write("k.cu", "__global__ void k(float* y) { y[threadIdx.x] = T; }\nint main() {}\n");
  scratch.write("1", edit_reply("Smaller", "tile T in {60, 50};", "tile T in {40, 30};"));
  const Job job = read_job(scratch.write("own.yaml", R"(
      {kernel: {file: k.cu, name: k, arguments: [{name: y, type: f32, shape: [32], role: out}], grid: 1, block: 32},
       space: {T: [60, 50]}, llm: {command: [sh, model.sh], max_requests: 1}})"),
                           library());
  Corpus store(corpus, Corpus::Access::write);
  const Script timing = [](const Entry&, const Finalist& variant) {
    return Outcome{.time_us = gene(variant, "T")};
  };
  TuneResult tuned =
      tune_on(session(), job, {.budget = Budget{1e6, true}}, bench_of("card", timing), compilers, store);
  save_winners(job, store, scratch / "", tuned);
  const std::string saved = read_bytes(scratch / "own.rewritten.cu").value_or("");
  CHECK_CONTAINS(saved, "#define T 30\n");
  CHECK_CONTAINS(saved, "y[threadIdx.x] = T;");
  CHECK_FALSE(mentions(saved, "main"));
}

TEST_CASE_METHOD(Nursery, "the model is told the limit on the error, and that a reply has missed it") {
  least_accurate_us = 20;
  scratch.write("1", whole_reply("Round", "tile T in {10};"));
  CHECK(ask("moves: rewrite, max_requests: 1").winner()->record.template_name == "plain");
  CHECK_CONTAINS(prompt(1), "error is at most twice the library's");
  scratch.write("2", whole_reply("Take care", "tile T in {30};"));
  CHECK(ask("moves: rewrite, max_requests: 1").winner()->record.template_name == "rewrite2");
  CHECK_CONTAINS(prompt(2), "error is at most 0 can");
  CHECK_CONTAINS(prompt(2), "takes 10.0 us, but its error is too large for it to win");
}

TEST_CASE_METHOD(Nursery, "a move that lacks its second template is not asked for") {
  CHECK(replies(ask("moves: [cross, port]")).empty());
  CHECK(prompt(1).empty());
}

TEST_CASE_METHOD(Nursery,
                 "edits build on each other, failures become lessons, and the report draws the tree") {
  scratch.write("1", edit_reply("Guess", "tile X", "tile Y"));
  scratch.write("2", edit_reply("Halve <b>it</b>", "{60, 50}", "{25, 30}"));
  scratch.write("3", edit_reply("Again", "{25, 30}", "{20}"));
  scratch.write("4", edit_reply("Explain", "grid M;", "/* rows */ grid M;"));
  const EntryResult result = ask("moves: edit, max_requests: 4, repairs: 1, output_price: 1000");
  CHECK_CONTAINS(prompt(2), "Why it was rejected\n\n");
  CHECK_CONTAINS(prompt(2), "edit 1 of 1 cannot be made: the template has no line 'tile X'");
  for (const char* part : {"kernel rewrite1 : triple {\n", "(edit of plain: Guess) was rejected",
                           "(edit of plain: Halve <b>it</b>) was accepted", "2.00x the speed of its parent"})
    CHECK_CONTAINS(prompt(3), part);
  CHECK_CONTAINS(replies(result).at(3).rejection, "near-copy of rewrite2");
  CHECK(result.front.at(0).time_us == 20);
  CHECK_CONTAINS(reader(corpus).stored_template(result.front.at(0).record.template_hash).source.text,
                 "origin \"written by sh, from rewrite1\";");

  write_report(installation(), reader(corpus), scratch / "report.html");
  const std::string page = read_bytes(scratch / "report.html").value_or("");
  const std::string tree = page.substr(page.find("Family tree"));
  std::size_t at = 0;
  for (const char* part :
       {"In all: 4 replies", "<b>plain</b> 50.0 us", "<ul><li><b>rewrite1</b> 25.0 us", "2.00x",
        "edit by sh; 2 replies", "Halve &#60;b&#62;it", "<ul><li>", "rewrite2</b> (the winner)", "1.25x",
        "edit by sh; 1 reply", "edit, rejected: 1 reply"}) {
    at = tree.find(part, at);
    INFO(part << " in " << tree);
    REQUIRE(at != std::string::npos);
  }
  CHECK_FALSE(contains(tree, "cost 0:"));
}

TEST_CASE_METHOD(Nursery, "a newcomer starts from its parent's genes, and is tuned before it is a parent") {
  std::string values = "tile T in {400";
  for (int time = 399; time > 360; --time) values += ", " + std::to_string(time);
  scratch.write("1", whole_reply("More", values + ", 50, 30};"));
  ask("moves: rewrite, max_requests: 2");
  const auto first = std::ranges::find(measured, "rewrite1 T=400");
  REQUIRE(measured.end() - first > 24);
  CHECK(std::count(first, first + 4, "rewrite1 T=50") == 1);
  CHECK_CONTAINS(prompt(2), "rewrite1 (rewrite of plain: More) was accepted");
  CHECK_FALSE(contains(prompt(2), "so far"));
}

TEST_CASE_METHOD(Nursery, "requests run side by side, and of two like replies one is dropped") {
  // Neither is answered before both were asked.
  model("until [ -d turn2 ]; do sleep 0.02; done");
  scratch.write("1", whole_reply("One", "tile T in {20, 30};"));
  scratch.write("2", whole_reply("Other", "tile T in {30, 20}; // the same"));
  const auto both = replies(ask("parallel: 2, max_requests: 2, repairs: 0, timeout: 20s"));
  REQUIRE(both.size() == 2);
  CHECK(both[0].move != both[1].move);
  CHECK(both[0].child.empty() != both[1].child.empty());
  CHECK_CONTAINS(both[0].rejection + both[1].rejection, "near-copy");
}

TEST_CASE_METHOD(Nursery, "requests that run side by side share the limit on tokens") {
  model("mkdir alone || touch overlapped; sleep 0.2; rmdir alone; echo No; exit");
  const EntryResult result =
      ask("parallel: 3, manual: false, reply_tokens: 10000, max_tokens: 12500, repairs: 0");
  CHECK(replies(result).size() >= 2);
  CHECK_FALSE(fs::exists(scratch / "overlapped"));
  CHECK_CONTAINS(join(result.notes, "\n"), "the limit of 12500 tokens");
}

TEST_CASE_METHOD(Nursery, "an overload pauses the requests, and only a lasting one ends them") {
  model("[ $n = 2 ] || exit 75");
  scratch.write("2", whole_reply("At last", "tile T in {20};"));
  const EntryResult result = ask("pause: 100ms");
  CHECK(result.front.at(0).time_us == 20);
  const auto asked_at = [&](const char* name) { return fs::last_write_time(scratch / name); };
  CHECK(asked_at("prompt2") - asked_at("prompt1") >= std::chrono::milliseconds(90));
  CHECK(asked_at("prompt6") - asked_at("prompt5") >= std::chrono::milliseconds(390));
  CHECK(prompt(7).empty());
  CHECK_CONTAINS(join(result.notes, "\n"), "exit code 75");
}

TEST_CASE_METHOD(Nursery,
                 "prompts in a folder are answered between runs, and the replies serve a fresh corpus") {
  const std::string folder = "folder: mail, timeout: 10ms, parallel: 2, moves: [edit, genes]";
  const auto answer = [&](const fs::path& letter, const std::string& reply) {
    write_bytes(fs::path(letter).replace_extension(".reply"), reply);
  };
  CHECK_CONTAINS(join(tune(folder).notes, "\n"), "-edit-1.reply, a later run will take it up");
  const auto first = letters(".prompt");
  REQUIRE(first.size() == 2);
  tune(folder);
  CHECK(letters(".prompt") == first);

  answer(*first.begin(), edit_reply("Less", "{60, 50}", "{30}"));
  CHECK(tune(folder).front.at(0).time_us == 30);
  auto second = letters("-1.prompt");
  std::erase_if(second, [&](const fs::path& letter) { return first.contains(letter); });
  REQUIRE(second.size() == 1);
  CHECK(contains(read_bytes(*second.begin()).value_or(""), "kernel rewrite1 : triple"));
  answer(*second.begin(), edit_reply("Still less", "{30}", "{20}"));

  for (const auto& mark : letters(".taken")) fs::remove(mark);
  corpus = scratch / "fresh.db";
  const EntryResult again = tune(folder + ", max_requests: 0");
  CHECK((again.front.at(0).time_us == 20 && replies(again).size() == 2 && letters(".prompt").size() == 3));
}

TEST_CASE_METHOD(Nursery, "a template that is accepted as the budget ends is still timed") {
  const std::string folder = "folder: mail, timeout: 10ms, parallel: 1, moves: edit";
  tune(folder);
  write_bytes(fs::path(*letters(".prompt").begin()).replace_extension(".reply"),
              edit_reply("Less", "{60, 50}", "{30, 20}"));
  corpus = scratch / "fresh.db";
  measured.clear();
  CHECK(tune(folder, 1).front.at(0).time_us == 30);
  CHECK(std::ranges::count(measured, "rewrite1 T=20") == 0);
}

TEST_CASE_METHOD(Nursery, "settings for a population are checked") {
  for (const auto& bad : std::map<std::string, std::string>{{"moves: [edit, swap]", "unknown move 'swap'"},
                                                            {"moves: []", "at least one move"},
                                                            {"parallel: 0", "from 1 to 32"}})
    CHECK_CONTAINS(input_error([&] { ask(bad.first); }), bad.second);
}

}  // namespace
}  // namespace warpsmith::test
