#pragma GCC visibility push(default)
#include "runtime/c_interface.h"
#pragma GCC visibility pop

#include "runtime/launcher/dispatcher.hpp"

struct WarpsmithKernels : warpsmith::launcher::Dispatcher {
  using Dispatcher::Dispatcher;
};

const char* warpsmith_open(const char* table, const void* const* cubins, size_t count,
                           WarpsmithKernels** kernels) {
  thread_local std::string message;
  try {
    *kernels = new WarpsmithKernels(table, std::vector<const void*>(cubins, cubins + count));
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

const char* warpsmith_run(WarpsmithKernels* kernels, int function, void* const* tensors, const int64_t* dims,
                          void* stream, void* scratch, size_t* scratch_bytes) {
  return kernels->run(function, {tensors, dims, stream, scratch, scratch_bytes});
}
