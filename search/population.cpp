#include "search/population.hpp"

#include <algorithm>

namespace warpsmith {

void Population::rank(const Frontier& frontier, Rng& rng) {
  // Variants that are too inaccurate to be the answer are still bred from, after their equals that are not.
  constexpr double handicap = 1.03;
  for (auto& member : members_) {
    member.regret = frontier.regret(member.performance) *
                    (member.performance.error > frontier.max_error() ? handicap : 1);
  }
  std::ranges::stable_sort(members_, {}, &Member::regret);
  if (members_.size() <= capacity) return;
  constexpr std::size_t always_kept = capacity / 2;
  for (std::size_t i = always_kept; i < capacity; ++i)
    std::swap(members_[i], members_[i + rng.below(members_.size() - i)]);
  members_.resize(capacity);
  std::ranges::stable_sort(members_, {}, &Member::regret);
}

std::optional<Point> Population::untried(Rng& rng) {
  constexpr int draws = 64;
  for (int i = 0; i < draws && !spent_; ++i) {
    auto point = space_.sample(rng);
    if (!point) break;
    if (!tried(*point)) return point;
  }
  return next_untried();
}

std::vector<Point> Population::strangers(std::size_t count, Rng& rng) const {
  constexpr std::size_t draws_each = 50;
  std::vector<Point> points;
  for (std::size_t i = 0; i < count * draws_each && points.size() < count; ++i) {
    if (auto point = space_.draw(rng); point && !tried(*point)) points.push_back(std::move(*point));
  }
  return points;
}

std::optional<Point> Population::next_untried() {
  while (!spent_ && (!cursor_ || tried(*cursor_))) {
    cursor_ = space_.next(cursor_);
    spent_ = !cursor_;
  }
  return cursor_;
}

}  // namespace warpsmith
