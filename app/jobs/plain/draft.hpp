// A job for a plain kernel, as `init` and `capture` write it: YAML with comments, for a person to read and
// edit.
#pragma once

#include "app/jobs/plain/guessed_launch.hpp"
#include "app/jobs/plain/kernel.hpp"
#include "app/jobs/plain/signature.hpp"

namespace warpsmith {

/// How the user's own build compiles a file.
struct BuildFlags {
  std::vector<std::string> include_folders;
  /// NAME or NAME=VALUE.
  std::vector<std::string> macros;
};

/// A user's file, read and outlined.
class SourceView {
 public:
  SourceView(fs::path file, const BuildFlags& flags);
  SourceView(const SourceView&) = delete;
  SourceView& operator=(const SourceView&) = delete;

  [[nodiscard]] const fs::path& file() const { return file_; }
  [[nodiscard]] const cuda_text::Outline& outline() const { return outline_; }
  /// With their namespaces.
  [[nodiscard]] std::vector<std::string> kernels() const;
  /// As the compiler sees them; `kernel` has its template arguments.
  [[nodiscard]] std::vector<KernelParameter> parameters(CompilerPool& compilers,
                                                        const std::string& kernel) const;
  /// One for each of `count` parameters, made up where the source has none that a job can use.
  [[nodiscard]] std::vector<std::string> parameter_names(const std::string& kernel, std::size_t count) const;
  /// The `__constant__` arrays that a kernel reads, or all. Each has its name, its type and its extents.
  struct ConstantDeclaration {
    std::string name;
    Elements elements;
    std::vector<Expr> extents;
  };
  [[nodiscard]] std::vector<ConstantDeclaration> constants(const std::string& kernel = "") const;

 private:
  fs::path file_;
  Source source_;
  cuda_text::Outline outline_;
};

struct DraftArgument {
  /// A YAML map on one line.
  std::string keys;
  std::string comment;
};

struct Draft {
  fs::path file;
  BuildFlags flags;
  std::vector<std::pair<std::string, std::int64_t>> dims;
  std::vector<DraftArgument> arguments;
  DraftLaunch launch;
  bool cooperative = false;
  bool guessed_template_arguments = false;

  /// The keys `kernel` and `space`, for a file in this folder.
  [[nodiscard]] std::vector<std::string> lines(const fs::path& folder) const;
};

/// In quotes if YAML needs them.
std::string yaml_text(const std::string& text);
/// "[A, B]"
std::string yaml_list(const std::vector<Expr>& exprs);

}  // namespace warpsmith
