// One variant's verdict, its place on the roofline, and what to change.
#pragma once

#include "app/tuning/bench/evaluator.hpp"
#include "app/tuning/session.hpp"
#include "corpus/result.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

struct ExplainOptions {
  fs::path file;
  fs::path corpus;
  std::optional<int> device;
  /// Empty for the file's only one, or for the first of an operator's that suits the device.
  std::string template_name;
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

Explanation explain(const Session& session, const ExplainOptions& options);
/// A file that stands for one template at one shape. `dims` change the shape.
Job sole_entry_job(const Session& session, const fs::path& file, const std::vector<std::string>& dims);

/// Verifies, times and stores the variant, unless the corpus has it on record as wrong.
Explanation explain_measured(const Entry& entry, const Genes& genes, Evaluator& evaluator, Corpus& corpus);

}  // namespace warpsmith
