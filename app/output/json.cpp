// Reports as JSON. docs/commands.md lists the keys; released ones never change.
#include "dsl/json.hpp"

#include "app/output/output.hpp"
#include "app/tuning/verdict.hpp"
#include "dsl/text.hpp"

namespace warpsmith {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline, name, kind, full_precision, time_us, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Verdict, baseline, correct, timing, reproduce)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Transfer, sources, outcomes, proposals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeneChange, gene, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SweepRow, name, device, state, note, variants, best_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredRewrite, model, rejection, input_tokens, output_tokens, cost)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Probe, part, ok, detail)

namespace {

std::string document(Json json, int indent = 2) {
  json["format"] = 1;
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <class Item, class Convert>
Json each(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

Json ratio_json(const Ratio& ratio) {
  return {
      {"value", ratio.value}, {"low", ratio.low}, {"high", ratio.high}, {"measurable", ratio.measurable()}};
}
Json size_json(const SpaceSize& size) {
  return {{"size", size.valid < 0x1p63 ? Json(static_cast<std::int64_t>(size.valid)) : Json(size.valid)},
          {"estimate", !size.exact}};
}
Json device_json(const std::string& name, const Target& target) {
  return {{"name", name}, {"arch", target.name()}};
}

Json outcome_json(const Outcome& outcome) {
  Json json{
      {"status", name_of(outcome.status)}, {"reason", outcome.reason}, {"resources", outcome.resources}};
  if (outcome.checks.runs > 0 || outcome.time_us > 0)
    json.update({{"error", outcome.error}, {"worst_error", outcome.worst}, {"checks", outcome.checks}});
  if (outcome.ok() && outcome.time_us > 0) json["time_us"] = outcome.time_us;
  return json;
}

Json diagnosis_json(const Diagnosis& diagnosis) {
  const auto cure_json = [](const Cure& cure) {
    const std::array kinds{"tile", "unroll", "stages", "choice", "layout"};
    return Json{{"gene_kind", kinds[static_cast<std::size_t>(cure.kind)]}, {"direction", cure.direction}};
  };
  const auto finding_json = [&](const Finding& finding) {
    return Json{{"kind", finding.kind},
                {"cost", finding.cost},
                {"evidence", finding.evidence},
                {"advice", finding.advice},
                {"cures", each(finding.cures, cure_json)}};
  };
  return {{"bound", diagnosis.bound},
          {"resource", diagnosis.resource},
          {"utilisation", diagnosis.utilisation},
          {"far_from_floor", diagnosis.far_from_floor},
          {"findings", each(diagnosis.findings, finding_json)}};
}

Json record_json(const Record& record, const Setting& setting) {
  Json json = outcome_json(record.outcome);
  json.update({{"id", record.id},
               {"template", record.template_name},
               {"genes", genes_json(record.genes)},
               {"bound", setting.bound},
               {"seed", record.outcome.seed}});
  if (json.contains("time_us")) {
    json.update({{"efficiency", setting.floor_us / record.outcome.time_us},
                 {"counters", record.outcome.counters},
                 {"disturbed", record.outcome.disturbed},
                 {"diagnosis", diagnosis_json(diagnose(setting, record.outcome))}});
  }
  return json;
}

Json setting_json(const Setting& setting) {
  return {{"operator", setting.operator_name}, {"shape", setting.shape},
          {"source", setting.source},          {"device", device_json(setting.device, setting.target)},
          {"compiler", setting.compiler},      {"floor_us", setting.floor_us},
          {"roofline", setting.roofline}};
}

Json point_json(const FrontPoint& point, const Setting& setting) {
  Json json = record_json(point.record, setting);
  json.update({{"time_us", point.time_us},
               {"efficiency", point.efficiency},
               {"rounds", point.rounds},
               {"below_floor", point.time_us < setting.floor_us},
               {"baseline", point.baseline ? Json(*point.baseline) : Json()},
               {"speedup", point.baseline ? ratio_json(point.speedup) : Json()}});
  return json;
}

Json entry_json(const EntryResult& result) {
  const auto point = [&](const FrontPoint& each_point) { return point_json(each_point, result.setting); };
  const auto failure = [](const FailureGroup& group) {
    return Json{{"status", name_of(group.status)},
                {"count", group.count},
                {"reason", group.reason},
                {"example", group.example}};
  };
  const FrontPoint* winner = result.winner();
  const Json best = winner != nullptr ? point(*winner) : Json();
  Json json = setting_json(result.setting);
  json.update({{"name", result.name},
               {"calls", result.calls},
               {"left_us", result.left_us()},
               {"time_share", result.time_share},
               {"budget_share", result.budget_share},
               {"space", size_json(result.space)},
               {"best", best},
               {"front", each(result.front, point)},
               {"baseline", best.is_null() ? best : best.at("baseline")},
               {"speedup", best.is_null() ? best : best.at("speedup")},
               {"baselines", result.baselines},
               {"max_error", result.max_error ? Json(*result.max_error) : Json()},
               {"copy_fraction", result.copy_fraction ? ratio_json(*result.copy_fraction) : Json()},
               {"verdict", best.is_null() ? best : Json(result.verdict)},
               {"failures", each(result.failures, failure)},
               {"transfer", result.transfer},
               {"notes", result.notes}});
  return json;
}

Json evaluations_json(const Evaluations& counts) {
  Json evaluations{{"total", counts.total}, {"reused", counts.reused}, {"same_code", counts.same_code}};
  for (std::size_t status = 0; status < static_cast<std::size_t>(Status::skipped); ++status)
    evaluations[status_names()[status]] = counts.by_status[status];
  return evaluations;
}

}  // namespace

std::string as_json(const EntryResult& report) { return document(entry_json(report), -1); }

std::string as_json(const SweepResult& report) {
  if (const auto& submitted = report.submission) {
    return document({{"slurm",
                      {{"array", submitted->array},
                       {"merge", submitted->merge},
                       {"tasks", submitted->tasks},
                       {"folder", submitted->folder.string()}}}});
  }
  Json json{{"interrupted", report.signal != 0},
            {"jobs", Json::array()},
            {"results", Json::array()},
            {"seconds", 0.0},
            {"search_seconds", 0.0}};
  Evaluations counts;
  for (const auto& [rows, tuned] : report.shifts) {
    for (const auto& row : rows) json["jobs"].push_back(row);
    for (const auto& result : tuned.results) {
      json["results"].push_back(entry_json(result));
      json["source"] = result.setting.source;
    }
    json["seconds"] = std::max(json["seconds"].get<double>(), tuned.seconds);
    json["search_seconds"] = std::max(json["search_seconds"].get<double>(), tuned.search_seconds);
    counts += tuned.evaluations;
  }
  json["evaluations"] = evaluations_json(counts);
  return document(json);
}

std::string as_json(const std::vector<SweepStatus>& report) {
  return document({{"sweeps", each(report, [](const SweepStatus& sweep) {
                      return Json{{"id", sweep.rows.front().sweep},
                                  {"running", sweep.running},
                                  {"seconds", sweep.seconds},
                                  {"seconds_left", sweep.seconds_left},
                                  {"jobs", sweep.rows}};
                    })}});
}

std::string as_json(const Reported& report) {
  return document({{"file", report.file.string()}, {"entries", report.entries}});
}

std::string as_json(const Mutation& report) {
  return document({{"ok", !report.written.empty()},
                   {"file", report.written},
                   {"verified", !report.written.empty() && !report.verified_on.empty()},
                   {"replies", report.exchanges},
                   {"parsed", report.parsed},
                   {"compiled", report.compiled},
                   {"outage", report.outage}});
}

std::string as_json(const Exported& report) {
  return document({{"folder", report.folder.string()},
                   {"name", report.name},
                   {"kernels", each(report.kernels, [](const Leader& kernel) {
                      Json json = setting_json(kernel.setting);
                      json["best"] = record_json(kernel.best, kernel.setting);
                      return json;
                    })}});
}

std::string as_json(const TuneResult& report) {
  const Setting& setting = report.results.front().setting;
  double total_us = 0;
  for (const auto& result : report.results) total_us += result.total_us();
  return document({{"source", setting.source},
                   {"device", device_json(setting.device, setting.target)},
                   {"seconds", report.seconds},
                   {"search_seconds", report.search_seconds},
                   {"interrupted", report.signal != 0},
                   {"total_us", total_us},
                   {"headline", headline(report.results)},
                   {"evaluations", evaluations_json(report.evaluations)},
                   {"results", each(report.results, entry_json)}});
}

std::string as_json(const CheckReport& report) {
  const auto variant_json = [](const CheckedVariant& variant) {
    Json json = outcome_json(variant.outcome);
    json.update({{"entry", variant.entry},
                 {"template", variant.template_name},
                 {"genes", genes_json(variant.genes)},
                 {"shape", variant.shape}});
    return json;
  };
  return document({{"ok", !report.rejected() && report.unchecked.empty()},
                   {"device", device_json(report.device, report.target)},
                   {"space", size_json(report.space)},
                   {"variants", each(report.variants, variant_json)},
                   {"notes", report.notes}});
}

std::string as_json(const Explanation& report) {
  Json json = setting_json(report.setting);
  json.update(record_json(report.record, report.setting));
  json.update({{"ok", report.record.outcome.ok()},
               {"diagnosis", diagnosis_json(report.diagnosis)},
               {"notes", report.notes}});
  for (std::size_t i = 0; i < report.changes.size(); ++i)
    json["diagnosis"]["findings"][i]["try"] = report.changes[i];
  const Json timing = report.timing ? entry_json(*report.timing) : Json::object();
  for (const char* key : {"verdict", "baseline", "speedup"}) json[key] = timing.value(key, Json());
  return document(json);
}

std::string as_json(const ReplayReport& report) {
  const auto run_json = [](const ReplayRun& run) {
    return Json{{"seed", run.seed}, {"evaluated", run.evaluated}, {"fraction", run.fraction}};
  };
  return document(
      {{"source", "replayed"}, {"strategy", report.strategy}, {"runs", each(report.runs, run_json)}}, -1);
}

std::string as_json(const Reproduction& report) {
  Json original = setting_json(report.setting);
  original.update(record_json(report.original, report.setting));
  return document({{"ok", report.outcome.ok()},
                   {"original", original},
                   {"device", {{"name", report.device}}},
                   {"outcome", outcome_json(report.outcome)},
                   {"same_code", report.same_code},
                   {"differences", report.differences},
                   {"result", report.timing ? entry_json(*report.timing) : Json()}});
}

std::string as_json(const CorpusListing& report) {
  return document(
      {{"outcomes", report.outcomes}, {"settings", each(report.settings, [](const SettingSummary& summary) {
                                         Json json = setting_json(summary.setting);
                                         json.update({{"outcomes", summary.outcomes}, {"ok", summary.ok}});
                                         return json;
                                       })}});
}

std::string as_json(const CorpusView& report) {
  return document({{"results", each(report.leaders, [](const Leader& leader) {
                      Json json = setting_json(leader.setting);
                      json["best"] = record_json(leader.best, leader.setting);
                      json["lineage"] = leader.lineage;
                      json["other_winners"] = each(leader.visitors, [&](const Leader::Visitor& visitor) {
                        return Json{
                            {"device", visitor.device},
                            {"here", visitor.here ? record_json(*visitor.here, leader.setting) : Json()}};
                      });
                      return json;
                    })}});
}

std::string as_json(const Moved& report) {
  return document({{"outcomes", report.outcomes}, {"read", report.read}});
}

std::string as_json(const Checkup& report) {
  Json json{{"ok", report.usable}, {"findings", report.findings}, {"device", nullptr}, {"ceilings", nullptr}};
  if (report.gpu) {
    json["device"] = device_json(report.gpu->name, report.gpu->target);
    json["ceilings"] = {{"copy_bandwidth", report.ceilings.copy_bandwidth},
                        {"read_bandwidth", report.ceilings.read_bandwidth}};
    for (std::size_t unit = 0; unit < unit_names().size(); ++unit)
      json["ceilings"]["flops"][unit_names()[unit]] = report.ceilings.flops[unit];
  }
  return document(json);
}

}  // namespace warpsmith
