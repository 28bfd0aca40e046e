#include "engine/toolkit.hpp"

#include <fmt/format.h>

namespace warpsmith {

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  for (const std::string& root :
       {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""),
        std::string(WARPSMITH_CUDA_FOLDER), std::string("/usr/local/cuda")}) {
    if (root.empty()) continue;
    folders.push_back(fs::path(root) / "lib64");
    folders.push_back(fs::path(root) / "lib");
    folders.push_back(fs::path(root) / "extras" / "CUPTI" / "lib64");
  }
  return folders;
}

std::vector<std::string> toolkit_names(const std::string& library) {
  const std::string stem = "lib" + library + ".so";
  return {fmt::format("{}.{}", stem, WARPSMITH_CUDA_MAJOR), stem, stem + ".13", stem + ".12"};
}

}  // namespace warpsmith
