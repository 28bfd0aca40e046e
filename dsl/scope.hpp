// What operators and templates both declare: names, and blocks of code.
#pragma once

#include <map>
#include <string>

#include "runtime/array.hpp"

namespace warpsmith {

/// CUDA between braces, kept as it was written.
using Code = Location;

/// The names declared so far in an operator and a template, which share one scope.
class Scope {
 public:
  Scope();
  /// Fails if the name is taken or reserved.
  void declare(const std::string& name, const Location& where);

 private:
  std::map<std::string, Location> declared_;
};

}  // namespace warpsmith
