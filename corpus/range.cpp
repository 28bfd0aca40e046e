#include "corpus/range.hpp"

#include <algorithm>
#include <cmath>

#include "corpus/results.hpp"
#include "dsl/template_space.hpp"

namespace warpsmith {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

bool same_variant(const Record& a, const Record& b) {
  return a.template_hash == b.template_hash && a.genes == b.genes;
}

class Division {
 public:
  Division(const Corpus& corpus, const Operator& op, const std::string& dim,
           std::span<const Landmark> landmarks)
      : landmarks_(landmarks) {
    for (const auto& [setting, winner] : landmarks) {
      values_.push_back(setting->shape.at(dim));
      const auto known = std::ranges::find_if(contenders_, [&, own = winner](const Contender& each) {
        return same_variant(*landmarks[each.landmark].winner, *own);
      });
      winners_.push_back(static_cast<std::size_t>(known - contenders_.begin()));
      if (known != contenders_.end()) continue;
      const Template kernel = corpus.stored_template(winner->template_hash).parse(op);
      contenders_.push_back(
          {values_.size() - 1, EstimateAlong(kernel, winner->genes, setting->shape, setting->target, dim)});
    }
    for (auto& contender : contenders_) calibrate(corpus, contender);
    for (const auto& landmark : landmarks) {
      for (const auto& result : stored_results(corpus, landmark.setting->key())) {
        for (const auto& waypoint : result.waypoints) calibrate(waypoint, dim);
      }
    }
  }

  std::vector<Stretch> stretches() && {
    // The values that are skipped go to the variant of the next, which is no slower for them than there.
    constexpr std::int64_t resolution = 256;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      assign(values_[i], winners_[i]);
      if (i + 1 == values_.size()) break;
      for (std::int64_t value = values_[i] + 1; value < values_[i + 1]; value += 1 + value / resolution) {
        if (const auto chosen = choose(i, value)) assign(value, *chosen);
      }
    }
    return std::move(stretches_);
  }

 private:
  struct Contender {
    std::size_t landmark = 0;
    EstimateAlong estimate;
    /// Its time over its estimate, at each value where it was timed.
    std::map<std::int64_t, double> scales;
  };

  void calibrate(const Corpus& corpus, Contender& contender) const {
    const Record& own = *landmarks_[contender.landmark].winner;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const auto found =
          corpus.matching(outcome_id(landmarks_[i].setting->key(), own.template_hash, own.genes));
      const double estimate = contender.estimate.at(values_[i]);
      if (!found.empty() && found.front().outcome.ok() && estimate > 0)
        contender.scales[values_[i]] = found.front().outcome.time_us / estimate;
    }
  }

  // The first time that is given for a value stands. A waypoint along another dim has its landmark's value.
  void calibrate(const Waypoint& waypoint, const std::string& dim) {
    const std::int64_t value = waypoint.shape.at(dim);
    if (std::ranges::binary_search(values_, value)) return;
    for (auto& contender : contenders_) {
      const Record& own = *landmarks_[contender.landmark].winner;
      const auto time = waypoint.times_us.find(Waypoint::key(own.template_hash, own.genes));
      const double estimate = contender.estimate.at(value);
      if (time != waypoint.times_us.end() && estimate > 0)
        contender.scales.emplace(value, time->second / estimate);
    }
  }

  // At a value between landmark `below` and the next. Only their own winners may lack a time at one of them.
  [[nodiscard]] double expected_us(std::size_t number, std::size_t below, std::int64_t value) const {
    const auto& [landmark, estimate, scales] = contenders_[number];
    const bool both = scales.contains(values_[below]) && scales.contains(values_[below + 1]);
    if (!both && number != winners_[below] && number != winners_[below + 1]) return never;
    const auto first = scales.lower_bound(values_[below]);
    const auto end = scales.upper_bound(values_[below + 1]);
    const double own = estimate.at(value);
    if (first == end || own == 0) return never;
    const auto high = scales.lower_bound(value);
    if (high == first) return own * high->second;
    const auto low = std::prev(high);
    if (high == end) return own * low->second;
    // A value on the same step of the staircase as one that was timed is most like that one.
    const double rise = estimate.at(high->first) - estimate.at(low->first);
    const double way =
        rise > 0 ? std::clamp((own - estimate.at(low->first)) / rise, 0.0, 1.0)
                 : static_cast<double>(value - low->first) / static_cast<double>(high->first - low->first);
    return own * std::lerp(low->second, high->second, way);
  }

  // The variant of the value before stays for as long as it is about the fastest.
  [[nodiscard]] std::optional<std::size_t> choose(std::size_t below, std::int64_t value) const {
    std::vector<double> times;
    times.reserve(contenders_.size());
    for (std::size_t i = 0; i < contenders_.size(); ++i) times.push_back(expected_us(i, below, value));
    const auto least = std::ranges::min_element(times);
    if (*least == never) return std::nullopt;
    const std::size_t last = winners_[stretches_.back().landmark];
    return times[last] <= about_as_fast * *least ? last : static_cast<std::size_t>(least - times.begin());
  }

  void assign(std::int64_t value, std::size_t number) {
    const std::size_t landmark = contenders_[number].landmark;
    if (stretches_.empty()) stretches_.push_back({value, value, landmark});
    if (stretches_.back().landmark != landmark)
      stretches_.push_back({stretches_.back().to + 1, value, landmark});
    stretches_.back().to = value;
  }

  std::span<const Landmark> landmarks_;
  std::vector<std::int64_t> values_;
  std::vector<Contender> contenders_;
  /// For each landmark, the position of its contender.
  std::vector<std::size_t> winners_;
  std::vector<Stretch> stretches_;
};

}  // namespace

std::vector<Stretch> divide_range(const Corpus& corpus, const Operator& op, const std::string& dim,
                                  std::span<const Landmark> landmarks) {
  return Division(corpus, op, dim, landmarks).stretches();
}

}  // namespace warpsmith
