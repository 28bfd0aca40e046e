// warpsmith tune
#include "app/cli/command.hpp"
#include "app/cli/text.hpp"
#include "app/cli/tuning_flags.hpp"
#include "app/publish/json.hpp"
#include "app/publish/totals.hpp"

namespace warpsmith {
namespace {

Json range_json(const RangeResult& range) {
  const auto piece_json = [](const RangeResult::Piece& piece) {
    return Json{{"from", piece.from},
                {"to", piece.to},
                {"template", piece.template_name},
                {"genes", genes_json(piece.genes)}};
  };
  return {{"name", range.name}, {"dim", range.dim}, {"pieces", each(range.pieces, piece_json)}};
}

Json as_json(const TuneResult& report) {
  const Setting& setting = report.results.front().setting;
  return {{"source", setting.source},
          {"device", device_json(setting.device, setting.target)},
          {"seconds", report.seconds},
          {"search_seconds", report.search_seconds},
          {"interrupted", report.interrupted},
          {"total_us", total_us(report.results)},
          {"headline", headline(report.results)},
          {"evaluations", evaluations_json(report.evaluations)},
          {"ranges", each(report.ranges, range_json)},
          {"results", each(report.results, entry_json)}};
}

class TuneCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.path("job", "JOB.yaml", "A job, a workload, a template or a T1 file", options_.job).required();
    flags.path("--record", "FILE", "Write the outcomes as a recording (.csv.gz)", options_.tuning.record);
    declare_tuning(flags, options_, details_);
  }

  Answer run(Console& console) override {
    options_.corpus = console.corpus;
    console.stop_on_signals();
    const TuneResult report = tune(console.session(), options_);
    const bool found = std::ranges::all_of(report.results,
                                           [](const EntryResult& result) { return result.best.has_value(); });
    return {as_json(report), tuned_text(report, details_), found ? Exit::done : Exit::rejected};
  }

 private:
  TuneOptions options_;
  bool details_ = false;
};

const Registered<TuneCommand> tune_command("tune", "Search for the fastest correct kernel");

}  // namespace
}  // namespace warpsmith
