// What a corpus knows that could help a search in a new setting: other GPUs, nearby shapes, earlier
// templates.
#pragma once

#include "corpus/corpus.hpp"

namespace warpsmith {

/// The outcomes of one version of one template in one setting.
struct Experience {
  /// "NVIDIA H200 at M=4096 N=4096"
  std::string origin;
  /// Infinite for a failure.
  std::vector<std::pair<Genes, double>> times;
};

/// In doublings of a dim. Another card counts as one, and another architecture as two.
double distance(const Setting& a, const Setting& b);

struct ShippedVariant {
  std::string template_name;
  Genes genes;
};

/// From the table of tuned variants that comes with warpsmith: the few that are nearest to the setting, of
/// its operator or of one of its `families`.
std::vector<ShippedVariant> shipped_near(const Setting& setting, const std::vector<std::string>& families,
                                         const fs::path& table);

/// For each template, the few most relevant. They are those of a template with its name; failing that, of one
/// that shares genes with it. Measured and replayed outcomes never inform each other; imported ones inform
/// both.
std::vector<std::vector<Experience>> experience_for(const Corpus& corpus, const Setting& setting,
                                                    const std::vector<Template>& templates);

}  // namespace warpsmith
