// Libraries that are loaded at run time, so that warpsmith starts at once and without a GPU.
#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace warpsmith {

class SharedLibrary {
 public:
  /// From the first of `folders` that has any of `names`, or else from the system's own. Throws MachineError.
  SharedLibrary(const std::vector<std::string>& names, const std::vector<fs::path>& folders);
  ~SharedLibrary();
  SharedLibrary(const SharedLibrary&) = delete;
  SharedLibrary& operator=(const SharedLibrary&) = delete;

  /// Throws MachineError if there is none.
  template <class Pointer>
  [[nodiscard]] Pointer symbol(const std::string& name) const {
    return reinterpret_cast<Pointer>(address(name));
  }

  [[nodiscard]] fs::path folder() const;
  [[nodiscard]] void* handle() const { return handle_; }

 private:
  [[nodiscard]] void* address(const std::string& name) const;

  void* handle_ = nullptr;
};

}  // namespace warpsmith

#define WARPSMITH_QUOTED(name) #name
/// The function `name` of a library, looked up once. The header's macros give it its version suffix.
#define WARPSMITH_IMPORT(library, name)                                                       \
  ([] {                                                                                       \
    static const auto function = (library).symbol<decltype(&(name))>(WARPSMITH_QUOTED(name)); \
    return function;                                                                          \
  }())
