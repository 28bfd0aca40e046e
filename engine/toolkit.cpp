#include "engine/toolkit.hpp"

#include <fmt/format.h>

namespace warpsmith {

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  const auto add = [&](const std::optional<std::string>& root, std::initializer_list<const char*> parts) {
    if (!root || root->empty()) return;
    for (const char* part : parts) folders.push_back(fs::path(*root) / part);
  };
  const auto toolkit = {"lib64", "lib", "extras/CUPTI/lib64"};
  add(environment("CUDA_HOME"), toolkit);
  add(environment("CUDA_PATH"), toolkit);
  // The wheels of CUDA 13 share a folder, and those of CUDA 12 have one each.
  add(environment("WARPSMITH_NVIDIA_WHEELS"), {"cu13/lib", "cuda_nvrtc/lib", "cuda_cupti/lib", "cublas/lib"});
  add(WARPSMITH_CUDA_FOLDER, toolkit);
  add("/usr/local/cuda", toolkit);
  return folders;
}

std::vector<fs::path> toolkit_headers(const fs::path& libraries) {
  const fs::path root = libraries / "..";
  if (libraries.parent_path().filename() != "cuda_nvrtc") return {root / "include", root / "include/cccl"};
  return {root / "../cuda_runtime/include", root / "../cuda_cccl/include", root / "../cuda_nvcc/include"};
}

std::vector<std::string> toolkit_names(const std::string& library) {
  const std::string stem = "lib" + library + ".so";
  return {fmt::format("{}.{}", stem, WARPSMITH_CUDA_MAJOR), stem, stem + ".13", stem + ".12"};
}

}  // namespace warpsmith
