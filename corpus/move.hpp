// The ways in which a language model is asked to make a new template from an old one.
#pragma once

#include "base/names.hpp"

namespace warpsmith {

enum class Move : std::uint8_t {
  /// One improvement that leaves the rest as it is.
  edit,
  /// Another structure altogether.
  rewrite,
  /// The best of the parent and of a second template.
  cross,
  /// Fixed decisions become genes.
  genes,
  /// Removes the costliest finding.
  cure,
  /// Brings over the winner of another generation of GPUs.
  port,
};
constexpr auto enum_names(Move /*tag*/) {
  return std::array{"edit", "rewrite", "cross", "genes", "cure", "port"};
}

inline constexpr std::array all_moves{Move::edit,  Move::rewrite, Move::cross,
                                      Move::genes, Move::cure,    Move::port};
static_assert(all_moves.size() == enum_names(Move{}).size());

}  // namespace warpsmith
