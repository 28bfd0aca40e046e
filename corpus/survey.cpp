#include "corpus/survey.hpp"

#include <algorithm>
#include <cmath>

namespace warpsmith {

std::size_t sample_size(std::size_t settings) {
  constexpr std::size_t in_all = 40'000;
  return std::clamp<std::size_t>(in_all / std::max<std::size_t>(1, settings), 100, 2000);
}

Survey survey(const Corpus& corpus, const std::string& setting_key, std::size_t most_sampled) {
  // The index holds both columns, so no outcome itself is read.
  std::vector<std::pair<std::int64_t, double>> times;
  auto row = corpus.database().query("SELECT rowid, time_us FROM outcomes WHERE setting = ?", setting_key);
  while (row.step()) {
    const std::int64_t position = row.integer();
    times.emplace_back(position, row.real());
  }
  std::ranges::sort(times);
  Survey found{std::ssize(times)};
  for (std::size_t i = 0; i < times.size(); ++i) {
    const auto& [position, time_us] = times[i];
    if (time_us > 0 && (found.improvements.empty() || time_us < found.improvements.back().second))
      found.improvements.emplace_back(i + 1, time_us);
    if (i % (times.size() / most_sampled + 1) == 0) found.sample.push_back(corpus.record_at(position));
  }
  return found;
}

std::vector<GeneEffect> gene_effects(const std::vector<Record>& records, const std::string& template_hash) {
  struct Sums {
    double count = 0;
    double sum = 0;
  };
  Sums all;
  double squares = 0;
  std::map<std::string, std::map<std::string, Sums>> by_gene;
  for (const auto& record : records) {
    if (record.template_hash != template_hash || record.outcome.time_us <= 0) continue;
    const double value = std::log(record.outcome.time_us);
    all = {all.count + 1, all.sum + value};
    squares += value * value;
    for (const auto& [gene, text] : record.genes) {
      Sums& sums = by_gene[gene][text];
      sums = {sums.count + 1, sums.sum + value};
    }
  }
  const double correction = all.sum * all.sum / all.count;
  std::vector<GeneEffect> effects;
  for (const auto& [gene, values] : by_gene) {
    if (values.size() < 2 || squares - correction < 1e-9) continue;
    double between = -correction;
    for (const auto& [text, sums] : values) between += sums.sum * sums.sum / sums.count;
    const auto best = std::ranges::min_element(
        values, {}, [](const auto& each) { return each.second.sum / each.second.count; });
    effects.push_back({gene, std::clamp(between / (squares - correction), 0.0, 1.0), best->first});
  }
  std::ranges::stable_sort(effects, std::greater{}, &GeneEffect::share);
  return effects;
}

}  // namespace warpsmith
