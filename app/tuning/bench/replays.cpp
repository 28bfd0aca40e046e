#include "app/tuning/bench/replays.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace warpsmith {
namespace {

bool is_of(const RecordingLabel& label, const Entry& entry) {
  return label.operator_name == entry.op.name && label.shape == entry.shape;
}

}  // namespace

Replays::Replays(CompilerPool& compilers, const fs::path& path) : compilers_(compilers), path_(path) {
  for (const auto& each : recordings_at(path)) recordings_.emplace_back(each, read_label(each));
}

bool Replays::has_recording_for(const Entry& entry) const {
  return std::ranges::any_of(recordings_,
                             [&](const auto& each) { return each.second && is_of(*each.second, entry); });
}

Recording Replays::recording_for(const Entry& entry) const {
  constexpr std::size_t most_listed = 10;
  std::vector<std::string> genes;
  for (const auto& kernel : entry.templates) {
    for (const auto& gene : kernel.genes) genes.push_back(gene.name);
  }
  std::ranges::sort(genes);
  genes.erase(std::ranges::unique(genes).begin(), genes.end());
  std::vector<std::string> others;
  for (const auto& [candidate, label] : recordings_) {
    // Without a label there is only the user's word, which naming the file gives.
    if (label ? is_of(*label, entry) : candidate == path_)
      return read_recording(candidate, WantedRows{genes, names_of(entry.templates)});
    if (label && others.size() < most_listed)
      others.push_back(fmt::format("{} at {}", label->operator_name, describe(label->shape)));
  }
  fail(entry.where,
       fmt::format("{} has no recording of {} at {}{}", path_.string(), entry.op.name, describe(entry.shape),
                   others.empty() ? "" : "; it has " + join(others, ", ")));
}

Outcome Replays::on_emulator(const Entry& entry, const Target& target,
                             const std::function<Outcome(Checker&)>& work) {
  const std::scoped_lock lock(mutex_);
  if (!emulator_ || emulated_ != &entry) emulator_.emplace(compilers_, cpu_device, target);
  emulated_ = &entry;
  return work(*emulator_);
}

}  // namespace warpsmith
