// The best verified kernels of a corpus, as a C++ library and a PyTorch package that need only the driver.
#pragma once

#include "app/publish/export/package.hpp"
#include "base/installation.hpp"

namespace warpsmith {

struct ExportOptions {
  /// Jobs and sweeps. None stands for all that the corpus has.
  std::vector<std::string> files;
  fs::path corpus;
  fs::path output;
  std::string name = "tuned";
};

Package export_kernels(const Installation& installation, const ExportOptions& options);

}  // namespace warpsmith
