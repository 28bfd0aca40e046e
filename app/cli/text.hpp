// The parts of text that several commands print.
#pragma once

#include "base/format.hpp"
#include "corpus/result.hpp"
#include "corpus/sweeps.hpp"
#include "engine/diagnosis/diagnosis.hpp"

namespace warpsmith {

std::string efficiency(const Setting& setting, double time_us, double error);
std::string variant_name(const Record& record);
/// Its time, or why it failed.
std::string result_of(const Outcome& outcome);
std::string resources_text(const Resources& used);
std::string bound_text(const Diagnosis& diagnosis);
std::string sweep_table(const std::vector<SweepRow>& entries);
std::string entry_text(const EntryResult& result, bool with_findings = true);
/// Each workload's summary, each other entry, and the counts. With `details`, the workloads' entries too.
std::string tuned_text(const TuneResult& report, bool details);

}  // namespace warpsmith
