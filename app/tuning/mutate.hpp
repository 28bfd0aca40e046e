// One rewrite of a template by a language model, written out only if it is accepted.
#pragma once

#include "app/tuning/session.hpp"
#include "corpus/journal.hpp"

namespace warpsmith {

struct MutateOptions {
  fs::path file;
  fs::path output;
  fs::path corpus;
  std::optional<int> device;
  LlmSettings llm;
  /// Without one, a long template is edited and a short one rewritten.
  std::optional<Move> move;
};

struct Mutation {
  /// Empty unless a rewrite was accepted.
  std::string written;
  /// Empty if replies were only parsed and compiled.
  std::string verified_on;
  std::vector<StoredRewrite> exchanges;
  int parsed = 0;
  int compiled = 0;
  std::string outage;
};

Mutation mutate(const Session& session, const MutateOptions& options);

}  // namespace warpsmith
