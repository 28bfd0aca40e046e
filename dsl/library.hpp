// Finds operators, templates and includes: beside the file that names them, else in the installed library.
#pragma once

#include "dsl/template.hpp"

namespace warpsmith {

class Library {
 public:
  explicit Library(fs::path root) : root_(std::move(root)) {}

  [[nodiscard]] std::vector<std::string> operator_names() const;

  /// `name` is a path from `folder`, or the name of an operator in `folder` or the library.
  [[nodiscard]] Operator find_operator(const Word& name, const fs::path& folder,
                                       const Choices& choices = {}) const;
  /// `name` is a path from `folder`, or the name of one of the operator's templates.
  [[nodiscard]] Template find_template(const Word& name, const fs::path& folder, const Operator& op) const;
  /// Those that serve it, from beside its file and then from beside its families', in order of file name.
  /// If there are none, the one that is derived from its reference.
  [[nodiscard]] std::vector<Template> templates_of(const Operator& op) const;
  /// A template, and the operator that it names.
  [[nodiscard]] std::pair<Operator, Template> open_template(const fs::path& path) const;

  /// The files in the library's `include` folder. `helper` fails for any other name, and looks nowhere else.
  [[nodiscard]] std::vector<std::string> helper_names() const;
  [[nodiscard]] Source helper(const Word& name) const;

 private:
  /// Beside a file, or else in the library. `other_than` is passed over.
  [[nodiscard]] Source operator_file(const Word& name, const fs::path& folder,
                                     const fs::path& other_than = {}) const;
  [[nodiscard]] Template complete(Template kernel, const Operator& op) const;

  fs::path root_;
};

}  // namespace warpsmith
