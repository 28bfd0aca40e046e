// The two faults that end a command: the user's input is bad, or the machine lacks something.
// A candidate that fails is neither; it is an Outcome.
#pragma once

#include <stdexcept>

namespace warpsmith {

struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace warpsmith
