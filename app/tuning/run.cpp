#include "app/tuning/run.hpp"

#include <fmt/format.h>

#include "app/tuning/bench/checker.hpp"

namespace warpsmith {

RunReport run_once(const Session& session, const RunOptions& options) {
  const Job job = read_job(options.file, session.library(), false);
  if (job.entries.size() != 1)
    fail({},
         fmt::format("{} has {} entries; give a job with one", options.file.string(), job.entries.size()));
  const Entry& entry = job.entries.front();
  CompilerPool compilers(session.workers({&job, 1}));
  Checker checker = open_checker(compilers, options.device, {});
  const DeviceInfo& device = checker.runner().device();

  const Template& kernel = entry.templates.at(entry.first_applicable(device.target));
  const Genes genes = entry.default_genes(device.target);
  Built built =
      build_variant(compilers, entry.op, kernel, genes, entry.shape, device.target, device.emulated());
  if (built.outcome.ok()) {
    const double timeout =
        options.timeout_seconds.value_or(job.timeout_seconds.value_or(default_timeout_seconds));
    built.outcome = with_build(
        checker.runner().run({entry.op, entry.shape, built.candidate, options.tensors.string(), timeout}),
        built);
  }
  return {device.name, device.target, kernel.name, genes, built.outcome};
}

}  // namespace warpsmith
