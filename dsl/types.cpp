#include "dsl/types.hpp"

#include <fmt/format.h>

#include <limits>

namespace warpsmith {

const std::vector<TypeInfo>& type_table() {
  static const std::vector<TypeInfo> table{
      {"f64", 8, false, std::numeric_limits<double>::max(), 0x1p-1022},
      {"f32", 4, false, std::numeric_limits<float>::max(), 0x1p-126},
      {"f16", 2, false, 65504, 0x1p-24},
      {"bf16", 2, false, 0x1.fep127, 0x1p-126},
      {"i32", 4, true, 0x1p31 - 1, 0},
      {"u32", 4, true, 0x1p32 - 1, 0},
      {"u64", 8, true, 0x1p53, 0},
      {"i8", 1, true, 127, 0},
      {"u8", 1, true, 255, 0},
      {"i16", 2, true, 32767, 0},
      {"u16", 2, true, 65535, 0},
      {"i64", 8, true, 0x1p53, 0},
  };
  return table;
}

std::vector<std::int64_t> Array::extents_at(const Shape& shape) const {
  std::vector<std::int64_t> values;
  auto bytes = static_cast<double>(info(type).bytes);
  for (const auto& extent : extents) {
    const std::int64_t value = extent.at(shape).value_or(0);
    if (value < 1 || value > std::numeric_limits<std::int32_t>::max()) {
      fail(where, fmt::format("an extent of '{}' is not from 1 to 2^31 - 1 at {}", name, describe(shape)));
    }
    bytes *= static_cast<double>(value);
    values.push_back(value);
  }
  if (bytes >= 0x1p40) {
    fail(where, fmt::format("'{}' does not fit in memory at {}: it takes {:.0f} GiB", name, describe(shape),
                            bytes / 0x1p30));
  }
  return values;
}

std::int64_t Array::elements_at(const Shape& shape) const {
  std::int64_t count = 1;
  for (const auto extent : extents_at(shape)) count *= extent;
  return count;
}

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
