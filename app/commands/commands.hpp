// The commands, as functions from options to reports. They throw InputError and MachineError.
#pragma once

#include "app/sweep/shift.hpp"
#include "app/sweep/slurm.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

struct TuneOptions {
  fs::path job;
  fs::path corpus;
  /// For `tune`, the first GPU if it is empty; for `sweep`, all.
  std::optional<int> device;
  TunerOptions tuning;
};

TuneResult tune(const TuneOptions& options);

struct SweepOptions {
  TuneOptions tune;
  bool slurm = false;
  /// Which of how many tasks this is, from 0.
  std::optional<std::pair<std::size_t, std::size_t>> task;
};

struct SweepResult {
  /// One for each kind of card.
  std::vector<Shift> shifts;
  std::optional<Submission> submission;
  int signal = 0;
};

SweepResult sweep(const SweepOptions& options);
/// Each kind of card works through the whole plan, all at the same time.
std::vector<Shift> work_shifts(const SweepPlan& plan, TunerOptions options,
                               const std::map<std::string, Bench>& benches, CompilerPool& compilers,
                               const fs::path& corpus);

struct SweepStatus {
  bool running = false;
  double seconds = 0;
  double seconds_left = 0;
  std::vector<SweepRow> rows;
};

/// For each sweep and kind of card, in the corpus and its shards; the latest first.
std::vector<SweepStatus> sweep_status(const fs::path& path);

struct Reported {
  fs::path file;
  std::size_t entries = 0;
};

Reported write_report(const fs::path& path, const fs::path& output);

struct MutateOptions {
  fs::path file;
  fs::path output;
  fs::path corpus;
  std::optional<int> device;
  LlmSettings llm;
};

struct Mutation {
  /// Empty unless a rewrite was accepted.
  std::string written;
  /// Empty if replies were only parsed and compiled.
  std::string verified_on;
  std::vector<StoredRewrite> exchanges;
  int parsed = 0;
  int compiled = 0;
  std::string outage;
};

Mutation mutate(const MutateOptions& options);

struct CheckOptions {
  fs::path file;
  /// The first GPU if there is one, else the emulator.
  std::optional<int> device;
  std::optional<Target> arch;
  std::size_t variants = 4;
  std::optional<std::uint64_t> seed;
  std::optional<double> timeout_seconds;
  std::size_t jobs = 1;
  bool compile_only = false;
};

struct CheckedVariant {
  std::string entry;
  std::string template_name;
  Genes genes;
  /// Where it was checked, which on the emulator may be smaller than the entry's.
  Shape shape;
  Outcome outcome;
};

struct CheckReport {
  /// Empty with `compile_only`.
  std::string device;
  Target target;
  SpaceSize space;
  std::vector<CheckedVariant> variants;
  std::vector<std::string> notes;
  /// An entry none of whose variants this device could run.
  std::string unchecked;

  [[nodiscard]] std::size_t count(Status status) const;
  [[nodiscard]] bool rejected() const { return count(Status::ok) + count(Status::skipped) < variants.size(); }
};
CheckReport check(const CheckOptions& options);

struct ExplainOptions {
  fs::path file;
  fs::path corpus;
  std::optional<int> device;
  /// Each as NAME=VALUE.
  std::vector<std::string> genes;
  std::vector<std::string> dims;
  LiveOptions live;
};

struct GeneChange {
  std::string gene;
  std::vector<std::string> values;
};

struct Explanation {
  Setting setting;
  Record record;
  /// Beside the baselines, on a GPU.
  std::optional<EntryResult> timing;
  Diagnosis diagnosis;
  /// For each finding, the template's genes that could cure it.
  std::vector<std::vector<GeneChange>> changes;
  std::vector<std::string> notes;
};

Explanation explain(const ExplainOptions& options);
/// The one template at the one shape that a file stands for. `dims` change the shape.
Entry sole_entry(const fs::path& file, const std::vector<std::string>& dims);
Explanation explain_variant(const Entry& entry, const Genes& genes, CompilerPool& compilers, Checker& checker,
                            const LiveOptions& live);

struct ReplayOptions {
  fs::path space;
  std::vector<fs::path> priors;
  std::string strategy = "auto";
  std::size_t budget = 100;
  std::size_t seeds = 1;
  std::uint64_t first_seed = 0;
  std::size_t jobs = 1;
};

struct ReplayRun {
  std::uint64_t seed = 0;
  std::vector<Genes> evaluated;
  /// After each evaluation: the optimum's time over the best found.
  std::vector<double> fraction;
};

struct ReplayReport {
  std::string strategy;
  std::size_t rows = 0;
  std::vector<ReplayRun> runs;
};
ReplayReport replay(const ReplayOptions& options);

struct ReproduceOptions {
  std::string id;
  fs::path corpus;
  std::optional<int> device;
  bool no_torch = false;
};

struct Reproduction {
  Setting setting;
  Record original;
  std::string device;
  Outcome outcome;
  bool same_code = false;
  /// How this machine differs from the original.
  std::vector<std::string> differences;
  /// Fresh timing beside the baselines, on a GPU.
  std::optional<EntryResult> timing;
};
Reproduction reproduce(const ReproduceOptions& options);

struct CorpusListing {
  std::int64_t outcomes = 0;
  std::vector<SettingSummary> settings;
};
CorpusListing list_corpus(const fs::path& path);

/// A setting's best outcome, and how the winners on other GPUs do in it.
struct Leader {
  Setting setting;
  Record best;
  struct Visitor {
    std::string device;
    /// Empty if that variant was never tried here.
    std::optional<Record> here;
  };
  std::vector<Visitor> visitors;
  /// If a language model wrote the template: a line for each rewrite, the latest first.
  std::vector<std::string> lineage;
};

struct CorpusView {
  std::vector<Leader> leaders;
  /// Whether an outcome was asked for by its id; it is then the only leader, whatever its status.
  bool one_outcome = false;
};
/// `what` is an operator's name, an outcome's id, or empty for all.
CorpusView show_corpus(const fs::path& path, const std::string& what);

/// Fails unless exactly one outcome's id starts with `id`. `hint` is added to the error if none does.
Record record_with_id(const Corpus& corpus, const std::string& id, const std::string& hint = "");

struct ExportOptions {
  /// Empty for all that the corpus has.
  fs::path job;
  fs::path corpus;
  fs::path output;
  std::string name = "tuned";
};

struct Exported {
  fs::path folder;
  std::string name;
  std::vector<Leader> kernels;
};

Exported export_kernels(const ExportOptions& options);

struct Moved {
  /// Completes "N outcomes were ...".
  std::string whither;
  std::int64_t outcomes = 0;
  /// Those that were there already too.
  std::int64_t read = 0;
};

struct ImportOptions {
  fs::path file;
  fs::path corpus;
  /// In place of what the file says.
  std::string operator_name;
  std::string card;
};

Moved merge_corpora(const fs::path& into, const std::vector<fs::path>& others);
Moved import_file(const ImportOptions& options);
/// `what` is as for `show_corpus`; an id stands for all the outcomes of its setting.
Moved export_outcomes(const fs::path& path, const std::string& what, const fs::path& output);

struct Probe {
  std::string part;
  bool ok = false;
  std::string detail;
};

struct Checkup {
  std::vector<Probe> findings;
  std::optional<DeviceInfo> gpu;
  Ceilings ceilings;
  /// Whether kernels can at least be compiled and checked.
  bool usable = false;
};
Checkup doctor(int device);

}  // namespace warpsmith
