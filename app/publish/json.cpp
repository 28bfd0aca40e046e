#include "app/publish/json.hpp"

#include "corpus/json.hpp"

namespace warpsmith {
namespace {

Json ratio_json(const Ratio& ratio) {
  return {
      {"value", ratio.value}, {"low", ratio.low}, {"high", ratio.high}, {"measurable", ratio.measurable()}};
}
Json point_json(const FrontPoint& point, const Setting& setting) {
  Json json = record_json(point.record, setting);
  json.update({{"time_us", point.time_us},
               {"efficiency", point.efficiency},
               {"rounds", point.rounds},
               {"below_floor", point.time_us < suspect_below * setting.floor_us},
               {"baseline", or_null(point.baseline)},
               {"speedup", point.baseline ? ratio_json(point.speedup) : Json()}});
  return json;
}

}  // namespace

Json size_json(const SpaceSize& size) {
  return {{"size", size.valid < 0x1p63 ? Json(static_cast<std::int64_t>(size.valid)) : Json(size.valid)},
          {"estimate", !size.exact},
          {"range", size.most > 0 ? Json::array({size.least, size.most}) : Json()}};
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
    return Json{{"gene_kind", cure.kind}, {"direction", cure.direction}};
  };
  const auto finding_json = [&](const Finding& finding) {
    return Json{{"kind", finding.kind},
                {"cost", finding.cost},
                {"evidence", finding.evidence},
                {"advice", finding.advice},
                {"cures", each(finding.cures, cure_json)}};
  };
  Json utilisation = Json::object();
  for (const auto& [resource, use] : diagnosis.utilisation) utilisation[name_of(resource)] = use;
  return {{"bound", diagnosis.bound},
          {"resource", diagnosis.resource},
          {"utilisation", utilisation},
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
    json.update({{"efficiency", setting.efficiency(record.outcome.time_us, record.outcome.error)},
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
          {"roofline", setting.roofline},      {"timing", setting.timing}};
}

Json entry_json(const EntryResult& result) {
  const auto point = [&](const FrontPoint& each_point) { return point_json(each_point, result.setting); };
  const FrontPoint* winner = result.winner();
  const Json best = winner != nullptr ? point(*winner) : Json();
  Json json = setting_json(result.setting);
  json.update({{"name", result.name},
               {"workload", result.workload.name},
               {"calls", result.calls},
               {"floor_us", result.floor_us()},
               {"left_us", result.left_us()},
               {"time_share", result.time_share},
               {"budget_share", result.budget_share},
               {"space", size_json(result.space)},
               {"best", best},
               {"front", each(result.front, point)},
               {"baseline", best.is_null() ? best : best.at("baseline")},
               {"speedup", best.is_null() ? best : best.at("speedup")},
               {"baselines", result.baselines},
               {"max_error", or_null(result.max_error)},
               {"copy_fraction", result.copy_fraction ? ratio_json(*result.copy_fraction) : Json()},
               {"verdict", best.is_null() ? best : Json(result.verdict)},
               {"failures", result.failures},
               {"transfer", result.transfer},
               {"notes", result.notes}});
  return json;
}

Json evaluations_json(const Evaluations& counts) {
  Json evaluations{{"total", counts.total}, {"reused", counts.reused}, {"same_code", counts.same_code}};
  for (std::size_t status = 0; status < static_cast<std::size_t>(Status::skipped); ++status)
    evaluations[all_names<Status>()[status]] = counts.by_status[status];
  return evaluations;
}

Json best_json(const Record& record, const Setting& setting) {
  Json json = setting_json(setting);
  json["best"] = record_json(record, setting);
  return json;
}

Json sweep_row_json(const SweepRow& row) {
  return {{"name", row.name}, {"device", row.device},     {"state", row.state},
          {"note", row.note}, {"variants", row.variants}, {"best_us", row.best_us}};
}

}  // namespace warpsmith
