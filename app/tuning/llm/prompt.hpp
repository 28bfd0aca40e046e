// What a language model is told, and asked to do.
#pragma once

#include "corpus/move.hpp"
#include "corpus/survey.hpp"
#include "dsl/library.hpp"

namespace warpsmith {

/// A template, with one of its variants and what became of that.
struct Specimen {
  Template kernel;
  Genes genes;
  Outcome outcome;
  /// Where it was timed, if that was on another card.
  std::string elsewhere;
};

struct Brief {
  std::string manual;
  Operator op;
  Setting setting;
  std::optional<double> max_error;
  Move move = Move::rewrite;
  Specimen parent;
  std::vector<GeneEffect> effects;
  /// The second template of a crossing or a port.
  std::optional<Specimen> donor;
  /// What became of earlier replies, a line for each.
  std::vector<std::string> lessons;
  /// As from `topic_of`.
  std::string topic;
  /// For the new template.
  std::string name;
};

/// Whether it is better changed by edits than written out again.
bool is_long(const Template& kernel);

/// The manual comes first, so that a server can cache it from one request to the next.
std::string prompt_for(const Library& library, const Brief& brief);
std::string repair_prompt(const std::string& opening, const std::string& reply, const std::string& rejection);

}  // namespace warpsmith
