// warpsmith corpus list and show, and reproduce: what the store holds, and whether it still holds true.
#include <fmt/format.h>

#include "app/commands/commands.hpp"
#include "app/tuning/closing.hpp"
#include "dsl/text.hpp"

namespace warpsmith {
namespace {

Leader leader_of(const Corpus& corpus, const Setting& setting, const Record& record) {
  Leader leader{setting, record};
  for (const auto& step : Journal(corpus).lineage(record.template_hash)) {
    leader.lineage.push_back(fmt::format("{} was written by {} from {}, for {} tokens and a cost of {:g}",
                                         corpus.stored_template(step.child).name, step.model,
                                         corpus.stored_template(step.parent).name,
                                         step.input_tokens + step.output_tokens, step.cost));
  }
  return leader;
}

std::vector<std::string> differences(const Setting& then, const DeviceInfo& device,
                                     const Toolchain& toolchain) {
  std::vector<std::string> found;
  const auto compare = [&](const char* what, const std::string& before, const std::string& now) {
    if (before != now) found.push_back(fmt::format("{}: was {}, is {}", what, before, now));
  };
  compare("device", then.device, device.name);
  compare("architecture", then.target.name(), device.target.name());
  compare("SMs", std::to_string(then.target.sms), std::to_string(device.target.sms));
  compare("compiler", then.compiler, toolchain.compiler);
  if (then.source != "measured") return found;
  if (!device.emulated()) compare("driver", then.driver, device.driver);
  compare("warpsmith's prelude and judge", then.runtime, toolchain.runtime);
  return found;
}

}  // namespace

Record record_with_id(const Corpus& corpus, const std::string& id, const std::string& hint) {
  auto found = corpus.matching(id);
  if (found.empty()) fail({}, fmt::format("the corpus has no outcome whose id starts with '{}'{}", id, hint));
  if (found.size() > 1)
    fail({}, fmt::format("'{}' starts both {} and {}; give more of the id", id, found[0].id, found[1].id));
  return std::move(found.front());
}

CorpusListing list_corpus(const fs::path& path) {
  if (!fs::exists(path)) return {};
  const Corpus corpus(path, Corpus::Access::read);
  return {corpus.count(), corpus.settings()};
}

CorpusView show_corpus(const fs::path& path, const std::string& what) {
  const Corpus corpus(path, Corpus::Access::read);
  const auto settings = corpus.settings_of(what);
  if (settings.empty() && !what.empty()) {
    const Record record = record_with_id(corpus, what, ", and no operator of that name");
    return {{leader_of(corpus, corpus.setting(record.setting), record)}, true};
  }
  CorpusView view;
  for (const auto& setting : settings) {
    if (const Record best = Journal(corpus).best_of(setting.key()); best.outcome.ok())
      view.leaders.push_back(leader_of(corpus, setting, best));
  }
  for (auto& host : view.leaders) {
    for (const auto& guest : view.leaders) {
      const Setting& a = host.setting;
      const Setting& b = guest.setting;
      if (a.operator_name != b.operator_name || a.shape != b.shape || a.source != b.source ||
          a.device == b.device)
        continue;
      host.visitors.push_back({b.device, corpus.counterpart(host.best.setting, guest.best)});
    }
  }
  return view;
}

Reproduction reproduce(const ReproduceOptions& options) {
  const Corpus corpus(options.corpus, Corpus::Access::read);
  Reproduction result{.original = record_with_id(corpus, options.id)};
  const Record& record = result.original;
  const Setting& setting = result.setting = corpus.setting(record.setting);
  if (setting.source == "imported")
    fail({}, fmt::format("{} was imported, so the corpus has no kernel to rebuild", record.id));
  const Operator op = read_operator(make_source(setting.op.path, setting.op.text));
  const Entry entry{
      op.name, op, {corpus.stored_template(record.template_hash).parse(op)}, setting.shape, op.where};
  const Template& kernel = entry.templates.front();

  CompilerPool compilers(CompilerPool::usual_deadline_seconds, setting.options);
  Checker checker = open_checker(compilers, options.device, setting.target);
  const DeviceInfo& device = checker.runner().device();
  result.device = device.name;
  result.differences = differences(setting, device, compilers.toolchain());
  if (!applies(kernel, record.genes, entry.shape, device.target))
    throw MachineError(
        fmt::format("this variant does not apply to {} ({})", device.name, device.target.name()));

  Built built = build_variant(compilers, op, kernel, record.genes, entry.shape, device.target);
  result.same_code = !built.outcome.code_hash.empty() && built.outcome.code_hash == record.outcome.code_hash;
  const Shape shape = shape_to_check(device, op, kernel, record.genes, entry.shape);
  if (shape != entry.shape)
    result.differences.push_back(
        fmt::format("shape: was {}, is {} on the emulator", describe(entry.shape), describe(shape)));
  if (device.emulated())
    built = build_variant(compilers, op, kernel, record.genes, shape, device.target, true);
  result.outcome = checker.check(op, shape, entry.where, built, record.outcome.seed, default_timeout_seconds);
  if (device.emulated() || !result.outcome.ok()) return result;

  const auto evaluator = live_evaluator(entry, compilers, checker.runners(),
                                        {.seed = record.outcome.seed, .torch = !options.no_torch});
  Record again = record;
  again.outcome = result.outcome;
  result.timing = time_alone(*evaluator, entry, again, record.genes);
  result.outcome = again.outcome;
  return result;
}

}  // namespace warpsmith
