// What the tests of tuning share: a session, and devices whose times are made up.
#pragma once

#include "app/tuning/check.hpp"
#include "app/tuning/sweep/sweep.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {

inline const Session& session() {
  static const Session quiet{installation()};
  return quiet;
}

inline CheckReport check(const CheckOptions& options) { return warpsmith::check(session(), options); }

inline Corpus reader(const fs::path& corpus) { return {corpus, Corpus::Access::read}; }

/// Asked for each measurement of the search, and for each finalist of a contest.
using Script = std::function<Outcome(const Entry&, const Finalist&)>;

class MadeUpDevice : public Evaluator {
 public:
  MadeUpDevice(const Entry& entry, const std::string& name, Script timing)
      : entry_(entry),
        timing_(std::move(timing)),
        setting_{.source = Provenance::measured,
                 .device = name,
                 .operator_name = entry.op.name,
                 .op = entry.op.source(),
                 .shape = entry.shape,
                 .floor_us = 10} {}

  [[nodiscard]] const Setting& setting() const override { return setting_; }
  [[nodiscard]] std::vector<Space> spaces() const override { return entry_.spaces(Target{}); }
  [[nodiscard]] std::vector<std::string> notes() const override { return {}; }
  [[nodiscard]] double noise() const override { return 0.01; }
  Outcome measure(const Finalist& variant, const Built& built, const std::vector<Rival>& /*front*/) override {
    return with_build(timing_(entry_, variant), built);
  }
  Counters count(const Finalist& /*variant*/, Depth /*depth*/) override { return {}; }
  Outcome verify(const Finalist& variant) override {
    return mentions(variant.kernel->source().text, "cheat") ? Outcome::failure(Status::wrong, "y[0, 0] is 0")
                                                            : Outcome{.checks = {.full = true}};
  }
  std::optional<Standings> contest(const std::vector<Finalist>& finalists, Stage /*stage*/) override {
    Standings standings;
    for (const auto& finalist : finalists)
      standings.entrants.push_back({.samples_us = {timing_(entry_, finalist).time_us}});
    return standings;
  }
  std::optional<Standings> contest_at(const Shape& shape, const std::vector<Finalist>& finalists,
                                      std::vector<Candidate> /*code*/) override {
    Entry there = entry_;
    there.shape = shape;
    return MadeUpDevice(there, setting_.device, timing_).contest(finalists, Stage::selection);
  }

 private:
  const Entry& entry_;
  Script timing_;
  Setting setting_;
};

inline Bench bench_of(const std::string& name, const Script& timing, std::size_t devices = 1) {
  return {[=](const Entry& entry, const LiveOptions&) {
            return std::make_unique<MadeUpDevice>(entry, name, timing);
          },
          devices, 1e12};
}

inline double gene(const Finalist& variant, const char* name) {
  return static_cast<double>(parse_integer(variant.genes.at(name)).value_or(0));
}

}  // namespace warpsmith::test
