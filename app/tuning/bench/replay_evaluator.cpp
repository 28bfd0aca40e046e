// Outcomes whose times come from a recording. Candidates are still compiled, and winners verified on the
// emulator.
#include <fmt/format.h>

#include <algorithm>

#include "app/tuning/bench/evaluator.hpp"
#include "app/tuning/bench/replays.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

class ReplayEvaluator final : public Evaluator {
 public:
  ReplayEvaluator(const Entry& entry, std::shared_ptr<Replays> replays, const Recording& recording,
                  std::uint64_t seed)
      : entry_(entry),
        replays_(std::move(replays)),
        label_(recording.label.value_or(
            RecordingLabel{.device = "an unnamed GPU", .compiler = "an unnamed compiler"})),
        seed_(seed) {
    setting_ = {Provenance::replayed, label_.device, label_.target,     label_.compiler, "",
                recording.hash,       entry.op.name, entry.op.source(), entry.shape,     "",
                label_.floor_us,      label_.bound,  label_.roofline,   label_.timing};
    notes_.push_back(
        fmt::format("REPLAYED: no time here was measured on this machine. They come from {}, recorded on {}",
                    recording.path.filename().string(), label_.device));
    if (recording.label && label_.operator_hash != entry.op.hash())
      notes_.push_back(fmt::format("operator {} has changed since the recording", entry.op.name));
    const auto full = entry.spaces(label_.target);
    for (std::size_t i = 0; i < full.size(); ++i) add_template(entry.templates[i], full[i], recording);
    if (rows_.empty())
      fail(entry.where, fmt::format("none of this job's variants is in {}", recording.path.string()));
  }

  [[nodiscard]] const Setting& setting() const override { return setting_; }
  [[nodiscard]] std::vector<Space> spaces() const override { return spaces_; }
  [[nodiscard]] std::vector<std::string> notes() const override { return notes_; }
  [[nodiscard]] double noise() const override { return std::max(label_.noise, time_tie - 1); }

  Outcome measure(const Finalist& variant, const Built& built, const std::vector<Rival>& /*front*/) override {
    const RecordedRow& row = row_of(variant);
    const std::string reason = row.status == Status::ok ? "" : "it failed when it was recorded";
    return with_build(
        {.status = row.status, .reason = reason, .time_us = row.time_us, .error = row.error, .seed = seed_},
        built);
  }

  Counters count(const Finalist& variant, Depth /*depth*/) override { return row_of(variant).counters; }

  Outcome verify(const Finalist& variant) override {
    Shape shape;
    Outcome outcome = replays_->on_emulator(entry_, label_.target, [&](Checker& emulator) {
      shape = shape_to_check(emulator.runner().device(), entry_, *variant.kernel, variant.genes);
      return emulator.check_shrunk(entry_, *variant.kernel, variant.genes, seed_);
    });
    const std::string note =
        outcome.status == Status::skipped
            ? fmt::format("template {} was not verified here: it {}", variant.kernel->name, outcome.reason)
            : fmt::format("the emulator verified at {}", describe(shape));
    if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(note);
    return outcome;
  }

  std::optional<Standings> contest(const std::vector<Finalist>& finalists, Stage stage) override {
    Standings standings;
    for (const auto& finalist : finalists)
      standings.entrants.push_back(
          {.error = row_of(finalist).error, .samples_us = {row_of(finalist).time_us}});
    if (stage == Stage::selection) return standings;
    for (const auto& [name, kind, full_precision, time_us, error] : label_.baselines) {
      standings.entrants.push_back({name,
                                    kind == BaselineKind::copy ? EntrantKind::copy : EntrantKind::library,
                                    full_precision,
                                    "",
                                    error,
                                    {time_us}});
    }
    return standings;
  }

  std::optional<Standings> contest_at(const Shape& shape, const std::vector<Finalist>& finalists,
                                      std::vector<Candidate> /*code*/) override {
    Standings standings{.entrants = std::vector<Entrant>(finalists.size())};
    Entry other = entry_;
    other.shape = shape;
    if (!replays_->has_recording_for(other)) return standings;
    const ReplayEvaluator there(other, replays_, replays_->recording_for(other), seed_);
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      const auto row = there.rows_.find({finalists[i].kernel->name, finalists[i].genes});
      if (row == there.rows_.end()) continue;
      standings.entrants[i].samples_us = {row->second.time_us};
      if (row->second.status != Status::ok)
        standings.entrants[i].failure = "it failed when it was recorded at " + describe(shape);
    }
    return standings;
  }

 private:
  [[nodiscard]] const RecordedRow& row_of(const Finalist& variant) const {
    return rows_.at({variant.kernel->name, variant.genes});
  }

  void add_template(const Template& kernel, const Space& space, const Recording& recording) {
    const auto recorded = label_.templates.find(kernel.name);
    if (recorded != label_.templates.end() && recorded->second != kernel.hash()) {
      notes_.push_back(fmt::format(
          "template {} has changed since the recording, so its times may no longer be its own", kernel.name));
    }
    const auto names = names_of(space.genes());
    std::vector<Point> points;
    for (const auto& row : recording.rows) {
      Genes genes = label_.fixed;
      for (const auto& [column, value] : row.genes) {
        const auto index = find_name(names, column);
        genes[index ? names[*index] : column] = value;
      }
      const auto named = genes.extract(template_column);
      if (named && named.mapped() != kernel.name) continue;
      // A gene that is newer than the recording keeps its default.
      for (const auto& gene : space.genes()) genes.emplace(gene.name, gene.values.front().text());
      const auto point = space.point_of(genes);
      if (!point || !space.valid(*point)) continue;
      points.push_back(*point);
      rows_.emplace(std::pair(kernel.name, space.genes_at(*point)), row);
    }
    spaces_.push_back(space.restricted_to(points));
  }

  const Entry& entry_;
  std::shared_ptr<Replays> replays_;
  RecordingLabel label_;
  std::uint64_t seed_;
  Setting setting_;
  std::vector<Space> spaces_;
  std::vector<std::string> notes_;
  std::map<std::pair<std::string, Genes>, RecordedRow> rows_;
};

}  // namespace

std::unique_ptr<Evaluator> replay_evaluator(const Entry& entry, const std::shared_ptr<Replays>& replays,
                                            std::uint64_t seed) {
  return std::make_unique<ReplayEvaluator>(entry, replays, replays->recording_for(entry), seed);
}

}  // namespace warpsmith
