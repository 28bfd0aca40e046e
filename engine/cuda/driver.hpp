// The CUDA driver API, loaded at run time, with failures as exceptions.
#pragma once

#include <cuda.h>

#include "base/shared_library.hpp"

namespace warpsmith::cuda {

/// Throws MachineError if no driver is installed.
const SharedLibrary& driver();

/// Throws OutOfMemory or DeviceFault.
void check(CUresult result);

}  // namespace warpsmith::cuda

#define CUDA_UNCHECKED(name) WARPSMITH_IMPORT(::warpsmith::cuda::driver(), name)
#define CUDA_CALL(name, ...) ::warpsmith::cuda::check(CUDA_UNCHECKED(name)(__VA_ARGS__))
