#include "dsl/scope.hpp"

#include <fmt/format.h>

namespace warpsmith {

Scope::Scope() {
  for (const char* name :
       {"ARCH",    "SMS", "SMEM",  "cdiv",   "min",    "max",  "ws",   "threadIdx", "blockIdx", "blockDim",
        "gridDim", "int", "float", "double", "char",   "bool", "void", "const",     "auto",     "if",
        "else",    "for", "do",    "while",  "return", "new",  "this", "default",   "true",     "false"}) {
    declared_[name] = {};
  }
  for (const auto& type : type_table()) declared_[type.name] = {};
}

void Scope::declare(const std::string& name, const Location& where) {
  const auto [earlier, added] = declared_.emplace(name, where);
  if (added && !name.starts_with("ws_")) return;
  const Location& first = earlier->second;
  if (added || !first.file) fail(where, fmt::format("the name '{}' is reserved", name));
  fail(where, fmt::format("'{}' is already declared, at {}:{}", name, first.file->path, first.line()));
}

}  // namespace warpsmith
