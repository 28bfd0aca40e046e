// Starts the processes in which candidates are compiled and run.
#pragma once

#include <memory>

#include "base/installation.hpp"
#include "base/names.hpp"
#include "base/process.hpp"

namespace warpsmith {

enum class WorkerRole : std::uint8_t { compile, device };
constexpr auto enum_names(WorkerRole /*tag*/) { return std::array{"compile", "device"}; }

/// How often a request is made, each time of a fresh worker, while it is the machine that fails it.
inline constexpr int worker_attempts = 3;

struct Workers {
  Installation installation;
  /// Environment variables that hold keys, which no worker gets.
  std::vector<std::string> key_variables;

  [[nodiscard]] std::unique_ptr<Child> start(WorkerRole role) const {
    return std::make_unique<Child>(std::vector<std::string>{installation.worker(), name_of(role)},
                                   ChildOptions{.key_variables = key_variables});
  }
};

}  // namespace warpsmith
