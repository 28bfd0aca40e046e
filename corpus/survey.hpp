// What a setting's outcomes show as a whole. It takes one pass over an index, however many there are.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

struct GeneEffect {
  std::string gene;
  /// The share of the variance of the logarithm of the time that the gene's value explains alone.
  double share = 0;
  /// The value whose variants are fastest on average.
  std::string best_value;
};

struct Survey {
  std::int64_t outcomes = 0;
  /// The number of each outcome that was the fastest so far, from 1, and its time.
  std::vector<std::pair<std::int64_t, double>> improvements;
  /// An even sample.
  std::vector<Record> sample;
};

/// How many outcomes to sample in each of so many settings, so that surveying them all stays quick.
std::size_t sample_size(std::size_t settings);
Survey survey(const Corpus& corpus, const std::string& setting_key, std::size_t most_sampled);

/// Among the records of one template that work. Largest first.
std::vector<GeneEffect> gene_effects(const std::vector<Record>& records, const std::string& template_hash);

}  // namespace warpsmith
