// The launcher for callers in C and Python. libwarpsmith_runtime.so holds it, and needs only the NVIDIA
// driver. Each function returns null, or an error that stays valid until the same thread's next one.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct WarpsmithKernels;

/// From the `table` of an export's manifest and the contents of its `cubins`, in order. Those are not copied.
/// The kernels last as long as the process.
const char* warpsmith_open(const char* table, const void* const* cubins, size_t count,
                           struct WarpsmithKernels** kernels);

/// Queues a call of the manifest's `function`-th operator. Given `scratch_bytes`, it only says how much
/// scratch the call takes. Without `scratch`, it keeps that much for the stream.
const char* warpsmith_run(struct WarpsmithKernels* kernels, int function, void* const* tensors,
                          const int64_t* dims, void* stream, void* scratch, size_t* scratch_bytes);

#ifdef __cplusplus
}
#endif
