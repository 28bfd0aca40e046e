// Where the libraries of a CUDA Toolkit, and PyTorch, are looked for.
#pragma once

#include <string>
#include <vector>

#include "base/shared_library.hpp"

namespace warpsmith {

/// The Python in which PyTorch is looked for.
inline std::string python_program() { return environment("WARPSMITH_PYTHON").value_or("python3"); }

/// Where a CUDA Toolkit may keep its libraries: under CUDA_HOME or CUDA_PATH, in NVIDIA's Python wheels, in
/// the build's toolkit, or in /usr/local/cuda.
std::vector<fs::path> toolkit_folders();

/// Where the toolkit's headers may be, given the folder of one of its libraries.
std::vector<fs::path> toolkit_headers(const fs::path& libraries);

/// The file names of a toolkit library such as "nvrtc", the build's major version first.
std::vector<std::string> toolkit_names(const std::string& library);

}  // namespace warpsmith
