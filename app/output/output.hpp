// Each command's report, as text for a person and as one JSON document for a program.
#pragma once

#include "app/commands/commands.hpp"

namespace warpsmith {

std::string as_text(const TuneResult& report);
std::string as_text(const CheckReport& report);
std::string as_text(const Explanation& report);
std::string as_text(const SweepResult& report);
std::string as_text(const std::vector<SweepStatus>& report);
std::string as_text(const Reported& report);
std::string as_text(const Mutation& report);
std::string as_text(const Exported& report);
std::string as_text(const ReplayReport& report);
std::string as_text(const Reproduction& report);
std::string as_text(const CorpusListing& report);
std::string as_text(const CorpusView& report);
std::string as_text(const Moved& report);
std::string as_text(const Checkup& report);

std::string as_json(const TuneResult& report);
std::string as_json(const CheckReport& report);
std::string as_json(const Explanation& report);
std::string as_json(const SweepResult& report);
std::string as_json(const std::vector<SweepStatus>& report);
std::string as_json(const Reported& report);
std::string as_json(const Mutation& report);
std::string as_json(const Exported& report);
std::string as_json(const EntryResult& report);
std::string as_json(const ReplayReport& report);
std::string as_json(const Reproduction& report);
std::string as_json(const CorpusListing& report);
std::string as_json(const CorpusView& report);
std::string as_json(const Moved& report);
std::string as_json(const Checkup& report);

}  // namespace warpsmith
