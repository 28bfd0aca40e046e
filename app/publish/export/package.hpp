// What an export holds: operators, and the verified variants of each.
#pragma once

#include "corpus/results.hpp"
#include "runtime/launcher/table.hpp"

namespace warpsmith {

struct ExportedVariant {
  struct Values {
    std::string dim;
    std::int64_t from = 0;
    std::int64_t to = 0;
  };

  Setting setting;
  Record record;
  StoredCode code;
  std::string source;
  bool depends_on_sms = false;
  /// Its parts of a range.
  std::vector<Values> serves;

  /// Of its files.
  [[nodiscard]] std::string stem() const { return setting.operator_name + "-" + record.id; }
};

struct ExportedOperator {
  Operator op;
  std::vector<ExportedVariant> variants;
};

struct Package {
  /// Of the namespace, the CMake target and the Python package.
  std::string name;
  std::vector<ExportedOperator> operators;

  /// In the order in which the launch table numbers their cubins.
  [[nodiscard]] std::vector<const ExportedVariant*> variants() const;
  [[nodiscard]] std::string launch_table() const;
  /// The oldest that loads every cubin, as in "R580 or later".
  [[nodiscard]] std::string driver() const;
  /// For the Python package.
  [[nodiscard]] std::string manifest() const;
};

}  // namespace warpsmith
