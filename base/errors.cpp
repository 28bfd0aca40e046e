#include "base/errors.hpp"

#include <filesystem>
#include <new>
#include <system_error>

namespace warpsmith {
namespace {

template <class Kind>
bool is_a(const std::exception& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

}  // namespace

Blame blame_for(const std::exception& error) {
  if (is_a<InputError>(error) || is_a<std::filesystem::filesystem_error>(error)) return Blame::input;
  if (is_a<MachineError>(error) || is_a<std::bad_alloc>(error) || is_a<std::system_error>(error))
    return Blame::machine;
  return Blame::warpsmith;
}

void throw_as(Blame blame, const std::string& message) {
  if (blame == Blame::input) throw InputError(message);
  if (blame == Blame::machine) throw MachineError(message);
  throw InternalError(message);
}

}  // namespace warpsmith
