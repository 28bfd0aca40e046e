#include "engine/capture/recorder.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <fstream>

namespace warpsmith::capturing {
namespace {

constexpr std::size_t most_launches = 1024;

// The program has loaded the driver already. A function that it lacks fails like any other call.
template <class Function, class... Value>
bool succeeds(const char* name, Value... values) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto function = reinterpret_cast<Function>(dlsym(driver, name));
  return function != nullptr && function(values...) == CUDA_SUCCESS;
}
#define QUOTED(name) #name
// The header's macros give a name its version suffix.
#define DRIVER(name, ...) succeeds<decltype(&(name))>(QUOTED(name), __VA_ARGS__)

CUdeviceptr word_at(const void* bytes, std::size_t offset) {
  CUdeviceptr word = 0;
  std::memcpy(&word, static_cast<const char*>(bytes) + offset, sizeof word);
  return word;
}

/// 0 unless it points into device memory.
std::size_t bytes_from(CUdeviceptr address) {
  CUdeviceptr base = 0;
  std::size_t bytes = 0;
  return address != 0 && DRIVER(cuMemGetAddressRange, &base, &bytes, address) ? base + bytes - address : 0;
}

bool holds_pointers(const std::string& bytes) {
  constexpr std::size_t sample = 512;
  for (std::size_t offset = 0; offset + sizeof(CUdeviceptr) <= std::min(bytes.size(), sample);
       offset += sizeof(CUdeviceptr)) {
    if (bytes_from(word_at(bytes.data(), offset)) > 0) return true;
  }
  return false;
}

}  // namespace

void save(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes).flush()) throw std::runtime_error("cannot write " + path.string());
}

void Recorder::refuse(const std::string& obstacle, std::int64_t parameter) {
  snapshot_.blamed = parameter;
  throw std::runtime_error(obstacle);
}

void Recorder::read_parameters(const LaunchCall& call, CUfunction function) {
  if (call.parameters == nullptr) refuse("it has no parameters, or gets them in one buffer");
  std::size_t offset = 0;
  std::size_t bytes = 0;
  for (std::size_t i = 0; DRIVER(cuFuncGetParamInfo, function, i, &offset, &bytes); ++i) {
    const auto* first = static_cast<const std::uint8_t*>(call.parameters[i]);
    snapshot_.parameters.emplace_back(first, first + bytes);
  }
  if (snapshot_.parameters.empty()) refuse("it has no parameters, or the driver is older than CUDA 12.4");
}

void Recorder::find_arrays() {
  for (std::size_t i = 0; i < snapshot_.parameters.size(); ++i) {
    const auto& parameter = snapshot_.parameters[i];
    for (std::size_t offset = 0; offset + sizeof(CUdeviceptr) <= parameter.size();
         offset += sizeof(CUdeviceptr)) {
      const CUdeviceptr address = word_at(parameter.data(), offset);
      const std::size_t bytes = bytes_from(address);
      if (bytes == 0) continue;
      if (const auto earlier = std::ranges::find(addresses_, address); earlier != addresses_.end()) {
        snapshot_.second_pointers.push_back(
            {i, offset, static_cast<std::size_t>(earlier - addresses_.begin())});
        continue;
      }
      snapshot_.arrays.push_back({i, offset, "", bytes});
      addresses_.push_back(address);
    }
  }
  // Programs carve several arrays from one allocation.
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    for (const CUdeviceptr other : addresses_) {
      if (other > addresses_[i])
        snapshot_.arrays[i].bytes = std::min<std::uint64_t>(snapshot_.arrays[i].bytes, other - addresses_[i]);
    }
  }
}

void Recorder::find_constants(CUfunction function) {
  CUmodule module = nullptr;
  if (settings_.constants.empty() || !DRIVER(cuFuncGetModule, &module, function)) return;
  for (const auto& name : settings_.constants) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (!DRIVER(cuModuleGetGlobal, &address, &bytes, module, name.c_str())) continue;
    snapshot_.arrays.push_back({.constant = name, .bytes = bytes});
    addresses_.push_back(address);
  }
}

// In the launch's own stream, so that it waits for just what the launch would.
std::string Recorder::download(std::size_t array) const {
  std::string bytes(snapshot_.arrays[array].bytes, '\0');
  if (!DRIVER(cuMemcpyDtoHAsync, static_cast<void*>(bytes.data()), addresses_[array], bytes.size(),
              stream_) ||
      !DRIVER(cuStreamSynchronize, stream_))
    throw std::runtime_error("its memory could not be read");
  return bytes;
}

void Recorder::save_inputs() {
  std::uint64_t bytes = 0;
  for (const auto& array : snapshot_.arrays) bytes += array.bytes;
  // Any of them may turn out to be an output, and be saved twice.
  if (saved_bytes_ + 2 * bytes > settings_.most_bytes)
    refuse("its arrays have " + std::to_string((bytes >> 20U) + 1) +
           " MiB, and twice that is more than --max-mib leaves");
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    const SavedArray& array = snapshot_.arrays[i];
    if (holds_pointers(inputs_.emplace_back(download(i))) && array.constant.empty())
      refuse("holds pointers to other arrays", static_cast<std::int64_t>(array.parameter));
  }
}

void Recorder::finish() const {
  save(folder_ / (std::to_string(seen_.size()) + snapshot_ending),
       nlohmann::json(snapshot_).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

bool Recorder::before(const LaunchCall& call) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (seen_.size() == most_launches || seen_.contains(call.kind) ||
      !DRIVER(cuStreamIsCapturing, call.stream, &status) || status != CU_STREAM_CAPTURE_STATUS_NONE)
    return false;
  seen_.insert(call.kind);
  snapshot_ = {call.kind, call.shared_bytes, call.cooperative};
  stream_ = call.stream;
  addresses_.clear();
  inputs_.clear();
  try {
    // The runtime may hand the driver a CUkernel in place of a CUfunction.
    CUfunction function = nullptr;
    std::size_t offset = 0;
    if (DRIVER(cuFuncGetParamInfo, call.function, std::size_t{0}, &offset, &offset) ||
        !DRIVER(cuKernelGetFunction, &function, reinterpret_cast<CUkernel>(call.function)))
      function = call.function;
    read_parameters(call, function);
    find_arrays();
    find_constants(function);
    save_inputs();
    return true;
  } catch (const std::runtime_error& error) {
    snapshot_.obstacle = error.what();
    finish();
    return false;
  }
}

void Recorder::after(bool launched) {
  try {
    if (!launched) refuse("its first launch failed");
    for (std::size_t i = 0; i < addresses_.size(); ++i) {
      SavedArray& array = snapshot_.arrays[i];
      const std::string stem = std::to_string(seen_.size()) + "_" + std::to_string(i);
      save(folder_ / (array.before = stem + "_before.bin"), inputs_[i]);
      const std::string output = download(i);
      if (output != inputs_[i]) save(folder_ / (array.after = stem + "_after.bin"), output);
      saved_bytes_ += (array.after.empty() ? 1 : 2) * array.bytes;
    }
  } catch (const std::runtime_error& error) {
    snapshot_.obstacle = error.what();
  }
  inputs_.clear();
  finish();
}

}  // namespace warpsmith::capturing
