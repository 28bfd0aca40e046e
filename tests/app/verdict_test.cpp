#include "app/tuning/campaign/verdict.hpp"

#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

// The first finalist is the default variant.
EntryResult concluded(const std::vector<Performance>& variants, const std::vector<Entrant>& libraries,
                      std::optional<double> max_error = {}, double rounding_error = 0) {
  Finals finals{.default_variant = 0,
                .standings = {.missing = {"PyTorch was not timed"}},
                .max_error = max_error,
                .rounding_error = rounding_error};
  for (const auto& [time, error] : variants) {
    finals.finalists.push_back({.outcome = {.error = error, .checks = {.full = true}}});
    finals.standings.entrants.push_back({.error = error, .samples_us = std::vector<double>(9, time)});
  }
  finals.standings.entrants.insert(finals.standings.entrants.end(), libraries.begin(), libraries.end());
  EntryResult result{.setting = {.source = Provenance::measured, .floor_us = 50}};
  conclude(finals, result);
  return result;
}

Entrant routine(const std::string& name, bool full_precision, double time, double error,
                const std::string& failure = "") {
  return {name, EntrantKind::library, full_precision, failure, error, std::vector<double>(9, time)};
}

std::string rival(const FrontPoint& point) { return point.baseline.value_or(Baseline{}).name; }

TEST_CASE("each point answers to the fastest library that is about as accurate") {
  const auto result = concluded({{400, 1e-7}, {100, 3e-4}, {200, 1.5e-6}},
                                {routine("exact", true, 1000, 1e-6), routine("rough", false, 80, 3e-4),
                                 routine("broken", true, 1, 0, "wrong")});
  REQUIRE(result.front.size() == 3);
  CHECK((rival(result.front[0]) == "rough" && result.front[0].speedup.value == 0.8));
  CHECK((rival(result.front[1]) == "exact" && result.front[1].speedup.value == 5));
  CHECK(rival(result.front[2]) == "exact");
  CHECK(result.max_error == 2e-6);
  CHECK(result.best == 1U);
  CHECK(result.front[1].efficiency == 0.25);
  CHECK_CONTAINS(result.notes.at(0), "broken is no baseline");
}

TEST_CASE("the rounding of the output does not hide a library's rough sums") {
  const auto result = concluded({{110, 1.66e-3}, {90, 2.4e-3}},
                                {routine("careful", true, 111, 1.66e-3), routine("fast", false, 94, 2.5e-3)});
  REQUIRE(result.front.size() == 2);
  CHECK((rival(result.front[0]) == "fast" && rival(result.front[1]) == "careful"));
}

TEST_CASE("a library that beats the probes sets the floor") {
  const auto result = concluded({{50, 0}}, {routine("faster", true, 25, 0)});
  CHECK((result.setting.floor_us == 25 && result.front.at(0).efficiency == 0.5));
}

TEST_CASE("max_error picks the point or leaves none") {
  CHECK(concluded({{400, 1e-7}, {100, 3e-4}}, {}).best == 1U);
  CHECK(concluded({{400, 1e-7}, {100, 3e-4}}, {}, 1e-3).best == 0U);
  CHECK_FALSE(concluded({{400, 1e-7}, {100, 3e-4}}, {}, 1e-9).best.has_value());
}

TEST_CASE("a variant that rounds differently from the reference kernel wins only where the job allows it") {
  const std::vector<Performance> variants{{400, 0}, {300, 2e-7}, {100, 3e-5}};
  CHECK(concluded(variants, {}).best == 2U);
  CHECK(concluded(variants, {}, {}, 1e-6).best == 1U);
  CHECK(concluded(variants, {}, 0, 1e-6).best == 2U);
}

TEST_CASE("a gain over the default variant is never called a gain over a library") {
  const auto result = concluded({{400, 0}, {100, 0}}, {});
  CHECK(result.front.at(0).baseline.value_or(Baseline{}).kind == BaselineKind::default_variant);
  CHECK_CONTAINS(result.verdict.baseline, "4.000x (4.000 to 4.000) against the template's own default");
  CHECK_CONTAINS(result.verdict.baseline, "No library was timed");
  CHECK_CONTAINS(result.verdict.baseline, "PyTorch was not timed");
}

TEST_CASE("a tie and a time below the floor are both said") {
  CHECK_CONTAINS(concluded({{100, 0}}, {routine("same", true, 100, 0)}).verdict.baseline,
                 "no measurable difference");
  CHECK_CONTAINS(concluded({{40, 0}}, {}).verdict.timing, "SUSPECT");
}

TEST_CASE("failures that differ only in their numbers are one cause") {
  const auto failed = [](Status status, const char* reason) {
    return Record{.outcome = Outcome::failure(status, reason)};
  };
  const auto groups = group_failures({failed(Status::crash, "trap"),
                                      failed(Status::wrong, "y[1] is 2.5"),
                                      failed(Status::wrong, "y[77] is -1e-05"),
                                      {}});
  REQUIRE(groups.size() == 2);
  CHECK((groups[0].count == 2 && groups[0].status == Status::wrong));
}

}  // namespace
}  // namespace warpsmith::test
