// Where warpsmith keeps its parts. The build tree has the layout of an installed one.
#pragma once

#include "base/files.hpp"

namespace warpsmith {

struct Installation {
  fs::path root;

  /// For a `main` alone: the installation that the running program is part of.
  static Installation of_this_program() {
    return {fs::read_symlink("/proc/self/exe").parent_path().parent_path()};
  }

  [[nodiscard]] fs::path program() const { return root / "bin" / "warpsmith"; }
  /// The program that compiles and runs candidates.
  [[nodiscard]] fs::path worker() const { return root / "libexec" / "warpsmith-worker"; }
  /// The launcher with its C interface.
  [[nodiscard]] fs::path runtime_library() const { return root / "lib" / "libwarpsmith_runtime.so"; }
  /// What the driver loads into a program that is being captured.
  [[nodiscard]] fs::path capture_library() const { return root / "lib" / "libwarpsmith_capture.so"; }
  [[nodiscard]] fs::path share() const { return root / "share" / "warpsmith"; }
  [[nodiscard]] fs::path templates() const { return share() / "templates"; }
  /// The prelude, and the judge's own kernels.
  [[nodiscard]] fs::path kernels() const { return share() / "kernels"; }
  /// The table of element types, and the launcher's source.
  [[nodiscard]] fs::path runtime() const { return share() / "runtime"; }
};

/// The text of one of an installation's files. Throws MachineError.
std::string installed_file(const fs::path& path);

}  // namespace warpsmith
