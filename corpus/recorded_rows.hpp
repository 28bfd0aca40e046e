// The rows of a recording or of another tuner's results, packed so that a million take little memory.
#pragma once

#include <unordered_map>

#include "base/outcome.hpp"
#include "dsl/gene.hpp"

namespace warpsmith {

struct RecordedRow {
  /// Without the columns that are empty in this row.
  Genes genes;
  Status status = Status::ok;
  double time_us = 0;
  double error = 0;
  Counters counters;
};

/// What a job wants of a recording. Other columns are remarks, and other templates' rows are left out.
struct WantedRows {
  std::vector<std::string> genes;
  std::vector<std::string> templates;
};

inline constexpr const char* template_column = "template";

/// A parameter's value as a gene has it: 32.0, as pandas and Python write a whole number, is 32.
std::string plain_value(std::string written);

/// It keeps no counters.
class PackedRows {
 public:
  void add(const RecordedRow& row);
  [[nodiscard]] RecordedRow at(std::size_t index) const;
  [[nodiscard]] std::size_t size() const { return rows_.size(); }

 private:
  struct Packed {
    /// In `cells_`.
    std::size_t end;
    Status status;
    double time_us;
    double error;
  };

  std::vector<Packed> rows_;
  /// Positions in `pairs_`, which has each name and value once.
  std::vector<std::uint32_t> cells_;
  std::vector<std::pair<std::string, std::string>> pairs_;
  std::unordered_map<std::string, std::uint32_t> positions_;
};

}  // namespace warpsmith
