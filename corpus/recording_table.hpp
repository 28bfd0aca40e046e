// The columns and rows of a recording's table.
#pragma once

#include <functional>
#include <optional>

#include "base/source.hpp"
#include "corpus/recorded_rows.hpp"

namespace warpsmith {

inline constexpr std::string_view counter_prefix = "counter:";
inline constexpr const char* error_column = "counter:relative_l2_error";

/// Returns the parameters' columns. They are the wanted genes, if those are given. Otherwise they are those
/// before the results, and those after them too if the rows cannot be told apart without.
std::vector<std::string> read_recorded_rows(const Source& source, const std::optional<WantedRows>& wanted,
                                            const std::function<void(RecordedRow)>& visit);

}  // namespace warpsmith
