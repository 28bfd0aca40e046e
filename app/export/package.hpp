// The files of an export: tuned kernels as a C++ library and a PyTorch package that need nothing of
// warpsmith.
#pragma once

#include "corpus/journal.hpp"

namespace warpsmith {

struct ExportedVariant {
  Setting setting;
  Record record;
  std::string image;
  Plan plan;
  std::string source;
  bool depends_on_sms = false;
};

struct ExportedOperator {
  Operator op;
  std::vector<ExportedVariant> variants;
};

/// The header, and the table that `dispatch.hpp` works from. `name` is the namespace.
std::string cpp_header(const std::string& name, const std::vector<ExportedOperator>& operators);
std::string cpp_table(const std::string& name, const std::vector<ExportedOperator>& operators);

}  // namespace warpsmith
