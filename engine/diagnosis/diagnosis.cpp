#include "engine/diagnosis/diagnosis.hpp"

#include <algorithm>

#include "engine/diagnosis/rules.hpp"

namespace warpsmith {
namespace {

std::map<Resource, double> utilisation_of(const Vitals& vitals) {
  std::map<Resource, double> use;
  if (vitals.count("cycles") == 0) return use;
  constexpr double schedulers = 4;
  use[Resource::issue] = vitals.share(vitals.count("instructions")) / schedulers;
  // The two share one array of banks, and one count.
  use[vitals.resources.shared_bytes > 0 ? Resource::shared_memory : Resource::l1] =
      vitals.share(std::max(vitals.count("l1_wavefronts"), vitals.count("bank_conflicts")));
  if (vitals.roofline.bandwidth > 0) {
    use[Resource::dram] = (vitals.count("dram_read_bytes") + vitals.count("dram_write_bytes")) /
                          vitals.roofline.bandwidth / (vitals.time_us * 1e-6);
  }
  for (const auto& [resource, counter] : std::map<Resource, std::string>{{Resource::l2, "l2"},
                                                                         {Resource::tensor, "tensor"},
                                                                         {Resource::fma, "fma"},
                                                                         {Resource::f64, "f64"},
                                                                         {Resource::special, "special"}}) {
    if (vitals.count(counter + "_peak") > 0)
      use[resource] = vitals.ratio(counter, counter + "_peak") / vitals.count("cycles");
  }
  return use;
}

void name_the_bound(const Vitals& vitals, Diagnosis& diagnosis) {
  if (vitals.utilisation.empty()) {
    if (vitals.time_us == 0 || 1 - vitals.gap() < saturated) return;
    const Resource arithmetic = vitals.floor_bound == Bound::tensor ? Resource::tensor : Resource::fma;
    diagnosis.resource = vitals.floor_bound == Bound::memory ? Resource::dram : arithmetic;
  } else {
    diagnosis.resource =
        std::ranges::max_element(vitals.utilisation, {}, [](const auto& use) { return use.second; })->first;
  }
  const Resource resource = diagnosis.resource;
  diagnosis.bound = resource == Resource::dram || resource == Resource::l1 || resource == Resource::l2 ||
                            resource == Resource::shared_memory
                        ? Limiter::memory
                        : Limiter::compute;
  if (!vitals.utilisation.empty() && vitals.busiest() < saturated) diagnosis.bound = Limiter::latency;
}

}  // namespace

double Vitals::busiest() const {
  double most = 0;
  for (const auto& [resource, use] : utilisation) most = std::max(most, use);
  return most;
}

std::vector<Cure> Diagnosis::cures() const {
  std::vector<Cure> all;
  for (const auto& finding : findings) {
    for (const auto& cure : finding.cures)
      all.push_back({cure.kind, cure.direction, finding.cost / static_cast<double>(finding.cures.size())});
  }
  return all;
}

Diagnosis diagnose(const Symptoms& symptoms) {
  constexpr double least_cost = 0.04;
  Vitals vitals{symptoms, {}};
  vitals.utilisation = utilisation_of(vitals);
  Diagnosis diagnosis{.utilisation = vitals.utilisation,
                      .far_from_floor = symptoms.floor_us > 0 && 1 - vitals.gap() < far_efficiency};
  name_the_bound(vitals, diagnosis);
  // Without a time, only the compiler's report can speak, and nothing caps what it says.
  const double most = symptoms.time_us > 0 ? vitals.gap() : 1;
  for (const auto& rule : rules()) {
    Finding finding = rule(vitals);
    finding.cost = std::min(finding.cost, most);
    if (finding.cost >= least_cost) diagnosis.findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(diagnosis.findings, std::greater{}, &Finding::cost);
  return diagnosis;
}

Diagnosis diagnose(const Setting& setting, const Outcome& outcome) {
  return diagnose({outcome.time_us, setting.floor_at(outcome.error), setting.bound, setting.roofline,
                   setting.target, outcome.resources, outcome.counters});
}

}  // namespace warpsmith
