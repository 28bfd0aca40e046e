#include "app/tuning/reproduce.hpp"

#include <fmt/format.h>

#include "app/tuning/campaign/closing.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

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
  if (!then.measured()) return found;
  if (!device.emulated()) compare("driver", then.driver, device.driver);
  compare("warpsmith's prelude and judge", then.runtime, toolchain.runtime);
  return found;
}

}  // namespace

Reproduction reproduce(const Session& session, const ReproduceOptions& options) {
  const Corpus corpus(options.corpus, Corpus::Access::read);
  Reproduction result{.original = corpus.record(options.id)};
  const Record& record = result.original;
  const Setting& setting = result.setting = corpus.setting(record.setting);
  if (setting.source == Provenance::imported)
    fail({}, fmt::format("{} was imported, so the corpus has no kernel to rebuild", record.id));
  const Operator op = read_operator(make_source(setting.op.path, setting.op.text));
  const Entry entry{.name = op.name,
                    .op = op,
                    .templates = {corpus.stored_template(record.template_hash).parse(op)},
                    .shape = setting.shape,
                    .where = op.where,
                    .timing = setting.timing};
  const Template& kernel = entry.templates.front();

  CompilerPool compilers(session.workers(), setting.options);
  Checker checker = open_checker(compilers, options.device, setting.target);
  const DeviceInfo& device = checker.runner().device();
  result.device = device.name;
  result.differences = differences(setting, device, compilers.toolchain());
  if (!applies(kernel, record.genes, entry.shape, device.target))
    throw MachineError(
        fmt::format("this variant does not apply to {} ({})", device.name, device.target.name()));

  Built built = build_variant(compilers, op, kernel, record.genes, entry.shape, device.target);
  result.same_code = !built.outcome.code_hash.empty() && built.outcome.code_hash == record.outcome.code_hash;
  const Shape shape = shape_to_check(device, entry, kernel, record.genes);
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
