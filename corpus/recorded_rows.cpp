#include "corpus/recorded_rows.hpp"

#include <cmath>

#include "base/text.hpp"

namespace warpsmith {

std::string plain_value(std::string written) {
  if (written.find('.') == std::string::npos) return written;
  const auto number = parse_real(written);
  const bool whole = number && *number == std::trunc(*number) && std::abs(*number) < 0x1p53;
  return whole ? std::to_string(static_cast<std::int64_t>(*number)) : written;
}

void PackedRows::add(const RecordedRow& row) {
  std::string key;
  for (const auto& [name, value] : row.genes) {
    key.assign(name).append(1, '\0').append(value);
    const auto [found, added] = positions_.try_emplace(key, static_cast<std::uint32_t>(pairs_.size()));
    if (added) pairs_.emplace_back(name, value);
    cells_.push_back(found->second);
  }
  rows_.push_back({cells_.size(), row.status, row.time_us, row.error});
}

RecordedRow PackedRows::at(std::size_t index) const {
  const Packed& packed = rows_.at(index);
  RecordedRow row{{}, packed.status, packed.time_us, packed.error};
  for (std::size_t i = index == 0 ? 0 : rows_[index - 1].end; i < packed.end; ++i)
    row.genes.insert(row.genes.end(), pairs_[cells_[i]]);
  return row;
}

}  // namespace warpsmith
