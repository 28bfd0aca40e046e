// Stands in for libcuda.so.1: it runs nothing, and prints the launches of an operator with one scratch array
// and one dim that varies.
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Config {
  unsigned grid[3], block[3], shared_bytes;
  long stream;
};

template <class T>
static int give(T* target, T value) {
  *target = value;
  return 0;
}

extern "C" {
int cuPointerGetAttribute(int* device, int, void*) { return give(device, 0); }
int cuCtxGetCurrent(long* context) { return give(context, 1L); }
int cuCtxGetId(long, long* id) { return give(id, 1L); }
int cuCtxGetDevice(int* device) { return give(device, 0); }
int cuDeviceGetName(char* name, int, int) { return give(name, 'X'); }
int cuDeviceGetAttribute(int* value, int which, int) {
  return give(value, which == 75 ? std::atoi(std::getenv("ARCH_MAJOR")) : 0);
}
int cuModuleLoadData(const char** module, const char* image) {
  return std::memcmp(image, "\177ELF", 4) | give(module, image);
}
int cuModuleGetFunction(const char** function, void*, const char* name) { return give(function, name); }
int cuFuncSetAttribute() { return 0; }
int cuMemAllocAsync(long* memory) { return give(memory, 1024L); }
int cuMemFreeAsync() { return 0; }
int cuMemsetD8Async(long, char, long bytes) { return std::printf("clear %ld\n", bytes) < 0; }
int cuLaunchKernelEx(const Config* config, const char* function, int** arguments) {
  return std::printf("%s grid %u block %u shared %u stream %ld M %d\n", function, config->grid[0],
                     config->block[0], config->shared_bytes, config->stream, *arguments[3]) < 0;
}
}
