// warpsmith corpus merge, import and export
#include <fmt/format.h>

#include "app/cli/command.hpp"
#include "app/publish/outcomes.hpp"
#include "corpus/interchange.hpp"

namespace warpsmith {
namespace {

// `read` counts those that were there already too.
Answer moved(std::int64_t outcomes, std::int64_t read, const std::string& whither) {
  return {{{"outcomes", outcomes}, {"read", read}},
          fmt::format("{} of {} outcomes were {}.\n", outcomes, read, whither)};
}

class CorpusMergeCommand final : public Command {
 public:
  void declare(Flags& flags) override { flags.list("files", "FILE", "The other corpora", files_).required(); }

  Answer run(Console& console) override {
    // Every file is looked at before anything is written.
    std::int64_t read = 0;
    for (const auto& file : files_) read += Corpus(file, Corpus::Access::read).count();
    Corpus corpus(console.corpus, Corpus::Access::write);
    std::int64_t added = 0;
    for (const auto& file : files_) added += corpus.merge(file);
    return moved(added, read, "added to " + console.corpus.string());
  }

 private:
  std::vector<std::string> files_;
};

const Registered<CorpusMergeCommand> corpus_merge_command("corpus merge",
                                                          "Add the outcomes of other corpora");

class CorpusImportCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("file", "FILE", "T4 or KTT results, a Kernel Tuner cache or a recording", file_).required();
    flags.text("--operator", "NAME", "The operator that they are hints for", operator_name_);
    flags.text("--card", "NAME", "The GPU that they were measured on", card_);
  }

  Answer run(Console& console) override {
    ForeignResults results = read_results(file_);
    if (!operator_name_.empty()) results.operator_name = operator_name_;
    if (!card_.empty()) results.device = card_;
    Corpus corpus(console.corpus, Corpus::Access::write);
    return moved(import_results(corpus, results), static_cast<std::int64_t>(results.rows.size()),
                 fmt::format("added to {}, as hints for operator {} from {}", console.corpus.string(),
                             results.operator_name, results.device));
  }

 private:
  fs::path file_;
  std::string operator_name_;
  std::string card_;
};

const Registered<CorpusImportCommand> corpus_import_command("corpus import",
                                                            "Add another tuner's results, as hints");

class CorpusExportCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("what", "TEXT", "An operator, or an outcome's id for all of its setting", what_);
    flags
        .path("-o,--output", "FILE",
              "FILE.json (T4), FILE.csv (a table), FILE.csv.gz (a recording) or FILE.kern (the best's "
              "template)",
              output_)
        .required();
  }

  Answer run(Console& console) override {
    const std::int64_t written =
        export_outcomes(Corpus(console.corpus, Corpus::Access::read), what_, output_);
    return moved(written, written, "written to " + output_.string());
  }

 private:
  std::string what_;
  fs::path output_;
};

const Registered<CorpusExportCommand> corpus_export_command("corpus export",
                                                            "Write outcomes for other programs");

}  // namespace
}  // namespace warpsmith
