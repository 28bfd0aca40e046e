// warpsmith-duel FILE.kern [GENE=VALUE]: times a template's default against itself, or against the variant
// with that gene changed, 100 times by the method of the final timing, and counts what each time concluded.
#include <fmt/format.h>

#include "app/jobs/job.hpp"
#include "app/tuning/bench/evaluator.hpp"
#include "base/statistics.hpp"

namespace warpsmith {
namespace {

void duel(const fs::path& file, const std::string& change) {
  constexpr int duels = 100;
  const auto installation = Installation::of_this_program();
  const Entry entry = read_job(file, Library(installation.templates())).entries.front();
  CompilerPool compilers(Workers{installation});
  Runner runner(compilers, 0);
  const Target& target = runner.device().target;
  Genes genes = entry.default_genes(target);
  Contest contest{runner.prepare(entry.op, entry.shape, 1)};
  for (int side = 0; side < 2; ++side) {
    contest.candidates.push_back(
        build_variant(compilers, entry.op, entry.templates.front(), genes, entry.shape, target).candidate);
    if (const auto equals = change.find('='); equals != std::string::npos)
      genes.at(change.substr(0, equals)) = change.substr(equals + 1);
  }
  int slower = 0;
  int faster = 0;
  for (int i = 0; i < duels; ++i) {
    const auto entrants = runner.contest(contest).value_or(Standings{}).entrants;
    const Ratio ratio = speedup(entrants.at(0).samples_us, entrants.at(1).samples_us);
    slower += ratio.high < 1 ? 1 : 0;
    faster += ratio.low > 1 ? 1 : 0;
  }
  fmt::print("{} against {} on {}: no measurable difference {}, slower {}, faster {}\n",
             file.filename().string(), change.empty() ? "itself" : change, runner.device().name,
             duels - slower - faster, slower, faster);
}

}  // namespace
}  // namespace warpsmith

int main(int count, char** arguments) {
  try {
    if (count < 2) throw std::runtime_error("usage: warpsmith-duel FILE.kern [GENE=VALUE]");
    warpsmith::duel(arguments[1], count > 2 ? arguments[2] : "");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
