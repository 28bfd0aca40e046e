// The three faults that end a command: the user's, the machine's and our own. A candidate that fails is none
// of them; it is an Outcome.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace warpsmith {

/// The user's input is bad.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The machine lacks something, or has failed us.
struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// warpsmith has broken one of its own rules.
struct InternalError : std::logic_error {
  using std::logic_error::logic_error;
};

enum class Blame : std::uint8_t { input, machine, warpsmith };

/// Whose fault any exception is. One that nobody planned for is ours.
Blame blame_for(const std::exception& error);

/// Throws the kind of error that `blame_for` gives this blame.
[[noreturn]] void throw_as(Blame blame, const std::string& message);

}  // namespace warpsmith
