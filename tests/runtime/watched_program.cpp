// Stands in for the driver and for CUPTI, as a program under `warpsmith capture` meets them. Device memory is
// the host's, and the test's script plays the kernels. It is compiled against the toolkit's own headers.
#include <cupti.h>

#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace {

std::map<CUdeviceptr, std::size_t> allocations;
std::map<std::string, CUdeviceptr> constants;
std::vector<std::size_t> parameter_sizes;
CUpti_CallbackFunc subscriber = nullptr;
std::set<CUpti_CallbackId> enabled;
CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
std::deque<std::string> symbols;
std::vector<CUpti_ActivityKernel9> records;

// The runtime launches a CUkernel, which most of the driver's functions refuse.
int kernel_handle = 0;
int function_handle = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-*, performance-no-int-to-ptr)
extern "C" {

/// With a name, it is a `__constant__` array.
void program_allocates(CUdeviceptr address, std::size_t bytes, const char* name) {
  allocations[address] = bytes;
  if (name != nullptr) constants[name] = address;
}

/// `geometry` has the grid's x and y, then the block's.
void program_launches(const char* symbol, const unsigned* geometry, void** parameters,
                      const std::size_t* sizes, std::size_t count, void (*kernel)(), unsigned nanoseconds) {
  parameter_sizes.assign(sizes, sizes + count);
  const cuLaunchKernel_params given{reinterpret_cast<CUfunction>(&kernel_handle),
                                    geometry[0],
                                    geometry[1],
                                    1,
                                    geometry[2],
                                    geometry[3],
                                    1,
                                    0,
                                    nullptr,
                                    parameters};
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackData data{};
  data.functionParams = &given;
  data.functionReturnValue = &result;
  data.symbolName = symbol;
  for (const auto site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    data.callbackSite = site;
    if (site == CUPTI_API_EXIT) kernel();
    if (enabled.contains(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel))
      subscriber(nullptr, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &data);
  }
  CUpti_ActivityKernel9& record = records.emplace_back();
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.name = symbols.emplace_back(symbol).c_str();
  record.gridX = static_cast<int>(geometry[0]);
  record.gridY = static_cast<int>(geometry[1]);
  record.blockX = static_cast<int>(geometry[2]);
  record.blockY = static_cast<int>(geometry[3]);
  record.gridZ = record.blockZ = 1;
  record.start = 1000;
  record.end = record.start + nanoseconds;
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel /*kernel*/) {
  *function = reinterpret_cast<CUfunction>(&function_handle);
  return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* /*offset*/, size_t* bytes) {
  if (function != reinterpret_cast<CUfunction>(&function_handle) || index >= parameter_sizes.size())
    return CUDA_ERROR_INVALID_VALUE;
  *bytes = parameter_sizes[index];
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  for (const auto& [start, size] : allocations) {
    if (address < start || address >= start + size) continue;
    *base = start;
    *bytes = size;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetModule(CUmodule* /*module*/, CUfunction /*function*/) { return CUDA_SUCCESS; }
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule /*module*/, const char* name) {
  return constants.contains(name) ? cuMemGetAddressRange(address, bytes, constants[name])
                                  : CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream /*stream*/) {
  std::memcpy(to, reinterpret_cast<void*>(from), bytes);
  return CUDA_SUCCESS;
}
CUresult cuStreamSynchronize(CUstream /*stream*/) { return CUDA_SUCCESS; }
CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback, void* /*user*/) {
  subscriber = callback;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (enable != 0 && domain == CUPTI_CB_DOMAIN_DRIVER_API) enabled.insert(id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  request_buffer = request;
  complete_buffer = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) { return CUPTI_SUCCESS; }

CUptiResult cuptiActivityFlushAll(uint32_t /*flags*/) {
  std::uint8_t* buffer = nullptr;
  std::size_t bytes = 0;
  std::size_t most = 0;
  request_buffer(&buffer, &bytes, &most);
  const std::size_t used = records.size() * sizeof records.front();
  std::memcpy(buffer, records.data(), used);
  complete_buffer(nullptr, 0, buffer, bytes, used);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + sizeof records.front();
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-*, performance-no-int-to-ptr)
