// The command line: arguments in, a report on standard output, and an exit code.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>

#include "app/output/format.hpp"
#include "app/output/output.hpp"
#include "dsl/text.hpp"
#include "engine/process.hpp"

namespace warpsmith {
namespace {

enum ExitCode : std::uint8_t { done = 0, rejected = 1, bad_input = 2, machine_lacks = 3, signalled = 128 };

std::int64_t whole_number(const std::string& flag, const std::string& text, std::int64_t least,
                          std::int64_t most) {
  const auto value = parse_integer(text);
  if (!value || *value < least || *value > most)
    fail({}, fmt::format("{} takes a whole number from {} to {}, not '{}'", flag, least, most, text));
  return *value;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "warpsmith " WARPSMITH_VERSION);
    app_.require_subcommand(1);
    app_.footer(R"(Examples:
  warpsmith tune configs/gemm.yaml                   a bf16 GEMM, beside cuBLASLt
  warpsmith tune examples/convolution/job.yaml       a plain .cu file
  warpsmith check my.kern --variants 20              every check, with or without a GPU
  warpsmith explain my.kern --set BM=64              what bounds one variant
  warpsmith sweep night.yaml                         many jobs; then status, and report
  warpsmith export configs/gemm.yaml -o out          for C++ and PyTorch)");
    add_tune();
    add_check();
    add_explain();
    add_mutate();
    add_sweep();
    add_results();
    add_replay();
    add_corpus();
    add_reproduce();
    add_device(command(app_, "doctor", "Say what this machine can do", [this] {
      const Checkup report = doctor(device_.value_or(0));
      return print(report, report.usable ? done : machine_lacks);
    }));
  }

  int run(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? done : bad_input;
    }
    return action_();
  }

 private:
  using Setter = std::function<void(const std::string&)>;

  template <class Report>
  [[nodiscard]] int print(const Report& report, int code = done) const {
    fmt::print("{}", json_ ? as_json(report) : printable(as_text(report)));
    if (std::fflush(stdout) != 0) throw MachineError("cannot write to standard output");
    return code;
  }

  CLI::App& command(CLI::App& parent, const std::string& name, const std::string& help,
                    const std::function<int()>& action) {
    CLI::App& added = *parent.add_subcommand(name, help);
    added.callback([this, action] { action_ = action; });
    added.add_flag("--json", json_, "Print one JSON document");
    option(added, "--corpus", "FILE", "The store of outcomes (default: $WARPSMITH_CORPUS, or warpsmith.db)",
           [this](const std::string& text) { corpus_ = text; });
    return added;
  }

  static CLI::Option* option(CLI::App& command, const std::string& name, const std::string& value,
                             const std::string& help, const Setter& set) {
    return command.add_option_function<std::string>(name, set, help)->type_name(value);
  }

  static Setter path(fs::path& target) {
    return [&target](const std::string& text) { target = text; };
  }

  static void add_count(CLI::App& command, const std::string& name, const std::string& help,
                        std::size_t& target, std::int64_t most) {
    option(command, name, "N", help, [&target, name, most](const std::string& text) {
      target = static_cast<std::size_t>(whole_number(name, text, 1, most));
    });
  }

  void add_device(CLI::App& command) {
    option(command, "--device", "N|cpu", "A GPU's number, or the CPU emulator",
           [this](const std::string& text) {
             device_ = lowercase(text) == "cpu"
                           ? cpu_device
                           : static_cast<int>(whole_number("--device, unless it is 'cpu',", text, 0, 1023));
           });
  }

  void add_seed_and_jobs(CLI::App& command) {
    option(command, "--seed", "N", "Seeds the search and the inputs",
           [this](const std::string& text) { seed_ = whole_number("--seed", text, 0, INT64_MAX); });
    add_count(command, "-j,--jobs", "How many cores to use (default: all)", jobs_, 1024);
  }

  void add_timeout(CLI::App& command) {
    option(command, "--timeout", "T", "The longest that one run of a candidate may take",
           [this](const std::string& text) { timeout_ = parse_seconds({text, {}}); });
  }

  void add_measuring(CLI::App& command) {
    command.add_flag("--no-torch", tune_.tuning.no_torch, "Do not time PyTorch as a baseline");
    command.add_flag("--no-counters", tune_.tuning.no_counters,
                     "Read no hardware counters, as under another profiler");
  }

  void add_explain() {
    CLI::App& explaining =
        command(app_, "explain", "Say what bounds one variant, and what to change", [this]() -> int {
          explain_.corpus = corpus_;
          explain_.device = device_;
          explain_.live = {seed_.value_or(1), timeout_, !tune_.tuning.no_torch, !tune_.tuning.no_counters};
          const Explanation report = explain(explain_);
          if (report.record.outcome.status == Status::skipped) return print(report, machine_lacks);
          return print(report, report.record.outcome.ok() ? done : rejected);
        });
    option(explaining, "file", "FILE", "A template (.kern), or a job with one", path(explain_.file))
        ->required();
    explaining.add_option("--set", explain_.genes, "A gene's value, in place of its default")
        ->type_name("GENE=V")
        ->allow_extra_args(false);
    explaining.add_option("--shape", explain_.dims, "Dims, in place of the file's")
        ->type_name("DIM=N,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_measuring(explaining);
    add_device(explaining);
    add_seed_and_jobs(explaining);
    add_timeout(explaining);
  }

  const TuneOptions& tune_options() {
    tune_.corpus = corpus_;
    tune_.device = device_;
    tune_.tuning.seed = seed_;
    tune_.tuning.timeout_seconds = timeout_;
    tune_.tuning.jobs = jobs_;
    return tune_;
  }

  void add_tuning(CLI::App& command) {
    TunerOptions& tuning = tune_.tuning;
    option(command, "--budget", "B", "A duration (90s, 10m, 8h) or a count of variants",
           [&tuning](const std::string& text) { tuning.budget = parse_budget({text, {}}); });
    option(command, "--strategy", "S", "auto, genetic, bandit, random or exhaustive",
           [&tuning](const std::string& text) { tuning.strategy = text; });
    option(command, "--replay", "RECORDING", "Take times from a recording, or a folder of them",
           path(tuning.replay));
    command.add_flag("--cold", tuning.cold, "Take no hints from other GPUs, shapes or template versions");
    command.add_flag("--steer", tuning.steer, "Let each parent's counters steer its mutations");
    add_measuring(command);
    add_device(command);
    add_seed_and_jobs(command);
    add_timeout(command);
  }

  void add_tune() {
    CLI::App& tuning = command(app_, "tune", "Search for the fastest correct kernel", [this] {
      const TuneResult report = tune(tune_options());
      const bool found = std::ranges::all_of(
          report.results, [](const EntryResult& result) { return result.best.has_value(); });
      const int code = found ? done : rejected;
      return print(report, report.signal != 0 ? signalled + report.signal : code);
    });
    option(tuning, "job", "JOB.yaml", "A job, a workload, a template or a T1 file", path(tune_.job))
        ->required();
    option(tuning, "--record", "FILE", "Write the outcomes as a recording (.csv.gz)",
           path(tune_.tuning.record));
    add_tuning(tuning);
  }

  void add_sweep() {
    CLI::App& sweeping =
        command(app_, "sweep", "Tune many jobs under one budget; run it again to resume", [this] {
          sweep_.tune = tune_options();
          const SweepResult report = sweep(sweep_);
          int code = done;
          for (const auto& shift : report.shifts) {
            if (std::ranges::count(shift.rows, "failed", &SweepRow::state) > 0) code = rejected;
          }
          return print(report, report.signal != 0 ? signalled + report.signal : code);
        });
    option(sweeping, "sweep", "SWEEP.yaml", "A list of jobs and workloads", path(tune_.job))->required();
    option(sweeping, "--task", "I/N", "Do only the share of task I, from 0, of N",
           [this](const std::string& text) {
             const std::int64_t count =
                 whole_number("--task I/N, for N,", text.substr(text.find('/') + 1), 1, 1000);
             sweep_.task = {whole_number("--task I/N, for I,", text.substr(0, text.find('/')), 0, count - 1),
                            count};
           })
        ->excludes(sweeping.add_flag("--slurm", sweep_.slurm, "Submit a job array and a merge"));
    add_tuning(sweeping);
    command(app_, "status", "Show how far each sweep has come",
            [this] { return print(sweep_status(corpus_)); });
  }

  void add_results() {
    output_ = "report.html";
    CLI::App& reporting = command(app_, "report", "Write the corpus as one HTML page",
                                  [this] { return print(write_report(corpus_, output_)); });
    option(reporting, "-o,--output", "FILE.html", "Default: report.html", path(output_));
    CLI::App& exporting = command(app_, "export", "Write the best kernels for C++ and PyTorch", [this] {
      export_.corpus = corpus_;
      return print(export_kernels(export_));
    });
    option(exporting, "job", "JOB.yaml", "A job or workload (default: all that the corpus has)",
           path(export_.job));
    option(exporting, "-o,--output", "DIR", "The folder to write", path(export_.output))->required();
    exporting.add_option("--name", export_.name,
                         "Of the namespace, CMake target and Python package (default: tuned)");
  }

  void add_mutate() {
    CLI::App& mutating =
        command(app_, "mutate", "Ask a language model for one rewrite of a template", [this] {
          mutate_.corpus = corpus_;
          mutate_.device = device_;
          if (!mutate_.llm.command.empty()) mutate_.llm.protocol = Protocol::command;
          const Mutation report = mutate(mutate_);
          return print(report, report.written.empty() ? rejected : done);
        });
    LlmSettings& llm = mutate_.llm;
    option(mutating, "file", "FILE.kern", "The template", path(mutate_.file))->required();
    option(mutating, "-o,--output", "NEW.kern", "Written only if the rewrite is accepted",
           path(mutate_.output))
        ->required();
    mutating.add_option("--llm-url", llm.url.text, "The API's base, such as http://127.0.0.1:8080/v1");
    mutating.add_option("--llm-model", llm.model, "The model's name");
    option(mutating, "--llm-provider", "P", "openai (the default) or anthropic",
           [&llm](const std::string& text) { llm.protocol = protocol_named({text, {}}); });
    option(mutating, "--llm-command", "PROGRAM",
           "In place of a server: it reads the prompt and prints the reply",
           [&llm](const std::string& text) { llm.command = {text}; });
    option(mutating, "--llm-timeout", "T", "For one request (default: 5m)",
           [&llm](const std::string& text) { llm.timeout_seconds = parse_seconds({text, {}}); });
    option(mutating, "--llm-reply-tokens", "N", "The longest reply (default: 8192)",
           [&llm](const std::string& text) {
             llm.reply_tokens = whole_number("--llm-reply-tokens", text, 1, 500'000);
           });
    option(mutating, "--repairs", "N", "How often a rejected reply goes back (default: 2)",
           [&llm](const std::string& text) { llm.repairs = whole_number("--repairs", text, 0, 10); });
    add_device(mutating);
  }

  void add_check() {
    CLI::App& checking = command(app_, "check", "Compile and verify some variants, without timing", [this] {
      check_.device = device_;
      check_.seed = seed_;
      check_.timeout_seconds = timeout_;
      check_.jobs = jobs_;
      const CheckReport report = check(check_);
      const int code = print(report, report.rejected() ? rejected : done);
      if (code == done && !report.unchecked.empty())
        throw MachineError(fmt::format("no template of {} can run on {}; use a GPU, or --compile-only",
                                       report.unchecked, report.device));
      return code;
    });
    option(checking, "file", "FILE", "A template (.kern), a job or a workload", path(check_.file))
        ->required();
    add_count(checking, "--variants", "How many of each template, the default first (default: 4)",
              check_.variants, 1'000'000);
    option(checking, "--arch", "sm_90a", "The architecture to compile for",
           [this](const std::string& text) { check_.arch = Target::named(text); });
    checking.add_flag("--compile-only", check_.compile_only, "Run nothing");
    add_device(checking);
    add_seed_and_jobs(checking);
    add_timeout(checking);
  }

  void add_replay() {
    CLI::App& replaying = command(app_, "replay", "Run a strategy on a recorded space", [this] {
      replay_.first_seed = seed_.value_or(0);
      replay_.jobs = jobs_;
      replay_.priors.assign(files_.begin(), files_.end());
      return print(replay(replay_));
    });
    option(replaying, "space", "SPACE.csv.gz", "The recording", path(replay_.space))->required();
    option(replaying, "--strategy", "S", "auto, genetic, bandit, random or exhaustive",
           [this](const std::string& text) { replay_.strategy = text; });
    add_count(replaying, "--budget", "Evaluations in each run (default: 100)", replay_.budget, 100'000'000);
    add_count(replaying, "--seeds", "How many runs (default: 1)", replay_.seeds, 100'000);
    replaying.add_option("--prior", files_, "A recording from another GPU, as a hint")
        ->type_name("OTHER.csv.gz")
        ->allow_extra_args(false);
    add_seed_and_jobs(replaying);
  }

  void add_corpus() {
    CLI::App& corpus = *app_.add_subcommand("corpus", "Look into the store of outcomes");
    corpus.require_subcommand(1);
    command(corpus, "list", "Count the outcomes by operator, shape and device",
            [this] { return print(list_corpus(corpus_)); });
    command(corpus, "show", "Show the best variants, and compare GPUs", [this] {
      return print(show_corpus(corpus_, subject_));
    }).add_option("what", subject_, "An operator, or an outcome's id");
    command(corpus, "merge", "Add the outcomes of other corpora",
            [this] { return print(merge_corpora(corpus_, {files_.begin(), files_.end()})); })
        .add_option("files", files_, "The other corpora")
        ->required();

    CLI::App& importing = command(corpus, "import", "Add another tuner's results, as hints", [this] {
      import_.corpus = corpus_;
      return print(import_file(import_));
    });
    option(importing, "file", "FILE", "T4 results, a Kernel Tuner cache or a recording", path(import_.file))
        ->required();
    importing.add_option("--operator", import_.operator_name, "The operator that they are hints for");
    importing.add_option("--card", import_.card, "The GPU that they were measured on");

    CLI::App& exporting = command(corpus, "export", "Write outcomes for other programs",
                                  [this] { return print(export_outcomes(corpus_, subject_, output_)); });
    exporting.add_option("what", subject_, "An operator, or an outcome's id for all of its setting");
    option(exporting, "-o,--output", "FILE",
           "FILE.json (T4), FILE.csv (a table), FILE.csv.gz (a recording) or FILE.kern (the best's template)",
           path(output_))
        ->required();
  }

  void add_reproduce() {
    CLI::App& reproducing =
        command(app_, "reproduce", "Rebuild, verify and time a stored result", [this]() -> int {
          const Reproduction report = reproduce({subject_, corpus_, device_, tune_.tuning.no_torch});
          if (report.outcome.status == Status::skipped) return print(report, machine_lacks);
          return print(report, report.outcome.ok() ? done : rejected);
        });
    reproducing.add_option("id", subject_, "The outcome's id, or its first digits")->required();
    reproducing.add_flag("--no-torch", tune_.tuning.no_torch, "Do not time PyTorch as a baseline");
    add_device(reproducing);
  }

  CLI::App app_{"warpsmith: an evolutionary search engine for CUDA kernels", "warpsmith"};
  std::function<int()> action_;
  bool json_ = false;
  fs::path corpus_ = environment("WARPSMITH_CORPUS").value_or("warpsmith.db");
  std::optional<int> device_;
  std::optional<std::uint64_t> seed_;
  std::optional<double> timeout_;
  std::size_t jobs_ = static_cast<std::size_t>(core_count());
  std::string subject_;
  std::vector<std::string> files_;
  fs::path output_;
  ImportOptions import_;
  TuneOptions tune_;
  CheckOptions check_;
  ExplainOptions explain_;
  MutateOptions mutate_;
  SweepOptions sweep_;
  ExportOptions export_;
  ReplayOptions replay_;
};

int complain(const char* prefix, const std::exception& error, int code) {
  std::fprintf(stderr, "%s%s\n", prefix, printable(error.what()).c_str());
  return code;
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) {
  using namespace warpsmith;
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return CommandLine().run(count, arguments);
  } catch (const InputError& error) {
    return complain("", error, bad_input);
  } catch (const fs::filesystem_error& error) {
    return complain("error: ", error, bad_input);
  } catch (const std::exception& error) {
    return complain("error: ", error, machine_lacks);
  }
}
