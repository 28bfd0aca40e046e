// Tells a near-copy of a template from a new one, without compiling either.
#pragma once

#include <mutex>

#include "dsl/template.hpp"

namespace warpsmith {

/// A hash that stays the same when only comments, spacing, the origin, the order of a gene's values or the
/// template's own names change. One other token makes a new template, since it can make a faster one.
std::string essence_of(const Template& kernel);

/// The templates that are known, or are being judged. For any thread.
class Originals {
 public:
  /// Returns the name of the one that it copies. If there is none, it becomes an original under `name`.
  std::optional<std::string> claim(const std::string& essence, const std::string& name);
  void release(const std::string& essence);
  /// The same as `claim`, but it replaces an earlier name.
  void add(const std::string& essence, const std::string& name);

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> names_;
};

}  // namespace warpsmith
