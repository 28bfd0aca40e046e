// A run's language models: one arm for each job that names one, shared by that job's campaigns.
#pragma once

#include "app/tuning/campaign/schedule.hpp"
#include "app/tuning/session.hpp"

namespace warpsmith {

class RewritingArm;

class Rewriters {
 public:
  /// Without `timed`, no model is asked: a recording has no time for a rewrite.
  Rewriters(const Session& session, Corpus& corpus, bool timed);
  ~Rewriters();
  Rewriters(const Rewriters&) = delete;
  Rewriters& operator=(const Rewriters&) = delete;

  /// Fails if the job's model cannot be asked as it says.
  void engage(const Job& job);
  /// Call for each campaign of a job that was engaged. It gets the rewrites that earlier runs accepted.
  void enlist(const Job& job, Campaign& campaign);
  /// Call after each outcome is learnt: takes in the replies that have come, and asks again if that is due.
  void consider(Schedule& schedule, std::size_t campaign);
  /// Once the spaces are spent, what is left of the budget can only go to rewrites. Returns whether one has
  /// joined.
  bool await(const Schedule& schedule);
  void stop();

  [[nodiscard]] std::vector<std::string> notes(const Campaign& campaign);

 private:
  [[nodiscard]] RewritingArm* arm_of(const Campaign& campaign);

  const Session& session_;
  Corpus& corpus_;
  bool timed_;
  /// Of the campaigns whose job names a model.
  std::map<const Campaign*, const Job*> jobs_;
  std::map<const Job*, std::unique_ptr<RewritingArm>> arms_;
  /// The campaign that gets the next free request while the search is idle.
  std::size_t turn_ = 0;
};

}  // namespace warpsmith
