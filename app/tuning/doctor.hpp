// What this machine can do, found by trying each part.
#pragma once

#include "app/tuning/session.hpp"
#include "engine/device.hpp"
#include "engine/floor.hpp"

namespace warpsmith {

struct Probe {
  std::string part;
  bool ok = false;
  std::string detail;
};

struct Checkup {
  std::vector<Probe> findings;
  std::optional<DeviceInfo> gpu;
  Ceilings ceilings;
  /// Whether kernels can at least be compiled and checked.
  bool usable = false;
};
Checkup doctor(const Session& session, int device);

}  // namespace warpsmith
