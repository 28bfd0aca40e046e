// Other tuners' results in, and the corpus's out: T4, Kernel Tuner's cache files, CSV and recordings.
#pragma once

#include "corpus/corpus.hpp"
#include "corpus/recording.hpp"

namespace warpsmith {

/// A results file, with as much as it says about where it came from.
struct ForeignResults {
  std::string operator_name;
  std::string device;
  Shape shape;
  PackedRows rows;
};

/// What T4 calls each Status.
inline const std::vector<std::string>& t4_verdicts() {
  static const std::vector<std::string> names{"correct", "compile", "correctness",
                                              "runtime", "timeout", "constraints"};
  return names;
}

/// T4 results, KTT's own, a Kernel Tuner cache (closed or not) or a recording; each gzipped or plain.
ForeignResults read_results(const fs::path& path);

/// All or nothing. Returns how many outcomes were new.
std::int64_t import_results(Corpus& corpus, const ForeignResults& results);

/// One setting's outcomes, in the Open Autotuning Results format. Returns how many it wrote.
std::int64_t export_t4(const fs::path& path, const Corpus& corpus, const Setting& setting);

/// Of each template, only the newest version's outcomes are written. `label` gives the noise and the
/// baselines.
void export_recording(const fs::path& path, const Setting& setting, const std::vector<Record>& records,
                      RecordingLabel label = {});

/// A row for each outcome of each setting. No cell can be taken for a formula by a spreadsheet.
void export_csv(const fs::path& path, const Corpus& corpus, const std::vector<Setting>& settings);

}  // namespace warpsmith
