#include "engine/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "dsl/errors.hpp"

namespace warpsmith {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names, const std::vector<fs::path>& folders) {
  std::vector<fs::path> places = folders;
  places.emplace_back();
  std::string cause;
  for (const auto& name : names) {
    for (const auto& place : places) {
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

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  for (const std::string& root :
       {environment("CUDA_HOME").value_or(""), environment("CUDA_PATH").value_or(""),
        std::string(WARPSMITH_CUDA_FOLDER), std::string("/usr/local/cuda")}) {
    if (root.empty()) continue;
    folders.push_back(fs::path(root) / "lib64");
    folders.push_back(fs::path(root) / "lib");
    folders.push_back(fs::path(root) / "extras" / "CUPTI" / "lib64");
  }
  return folders;
}

std::vector<std::string> toolkit_names(const std::string& library) {
  const std::string stem = "lib" + library + ".so";
  return {fmt::format("{}.{}", stem, WARPSMITH_CUDA_MAJOR), stem, stem + ".13", stem + ".12"};
}

}  // namespace warpsmith
