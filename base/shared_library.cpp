#include "base/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "base/errors.hpp"

namespace warpsmith {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::vector<fs::path>& folders) {
  std::vector<fs::path> places = folders;
  places.emplace_back();
  std::string cause;
  for (const auto& place : places) {
    for (const auto& name : names) {
      handle_ = dlopen((place / name).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (name == names.front()) cause = dlerror();
    }
  }
  throw MachineError(cause);
}

SharedLibrary::~SharedLibrary() { dlclose(handle_); }

void* SharedLibrary::address(const std::string& name) const {
  void* found = dlsym(handle_, name.c_str());
  if (found == nullptr) throw MachineError(fmt::format("{}; the library may be too old", dlerror()));
  return found;
}

fs::path SharedLibrary::folder() const {
  link_map* map = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return fs::path(map->l_name).parent_path();
}

}  // namespace warpsmith
