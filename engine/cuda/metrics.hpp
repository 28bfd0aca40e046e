// The counters that warpsmith reads, and CUPTI's description of how to collect them. This needs no GPU.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/shared_library.hpp"
#include "engine/device.hpp"

struct CUpti_Profiler_Host_Object;  // NOLINT(readability-identifier-naming)

namespace warpsmith {

/// Throws MachineError if CUPTI is missing.
const SharedLibrary& cupti_library();
/// Throws MachineError, with the remedy where there is one.
void check_cupti(int result, const char* call);

/// Calls a CUPTI function with a parameter block that starts with these fields, and returns the block.
#define CUPTI_CALL(function, Params, ...)                                                           \
  [&] {                                                                                             \
    Params parameters{.structSize = Params##_STRUCT_SIZE __VA_OPT__(, ) __VA_ARGS__};               \
    ::warpsmith::check_cupti(WARPSMITH_IMPORT(::warpsmith::cupti_library(), function)(&parameters), \
                             #function);                                                            \
    return parameters;                                                                              \
  }()

/// The counters of one depth that one chip has.
class MetricSet {
 public:
  /// `chip` is a name such as "GH100". Throws MachineError.
  MetricSet(const std::string& chip, Depth depth);

  [[nodiscard]] const std::vector<std::uint8_t>& configuration() const { return configuration_; }
  /// CUPTI's names.
  [[nodiscard]] std::vector<const char*> metrics() const { return metrics_; }
  /// The counters that this chip lacks.
  [[nodiscard]] const std::vector<std::string>& missing() const { return missing_; }
  [[nodiscard]] std::size_t passes() const { return passes_; }
  /// The values in the first range of collected data.
  [[nodiscard]] Counters read(const std::vector<std::uint8_t>& data) const;

 private:
  std::shared_ptr<CUpti_Profiler_Host_Object> host_;
  std::vector<std::string> names_;
  std::vector<const char*> metrics_;
  std::vector<std::string> missing_;
  std::vector<std::uint8_t> configuration_;
  std::size_t passes_ = 0;
};

}  // namespace warpsmith
