// JSON forms of the plain data that is stored or sent to a worker. A heavy header, for the files that need
// it.
#pragma once

#include <nlohmann/json.hpp>

#include "base/outcome.hpp"
#include "base/setting.hpp"

namespace warpsmith {

using Json = nlohmann::json;

template <Named Enum>
void to_json(Json& json, const Enum& value) {
  json = name_of(value);
}

/// A name that this release does not know reads as the first.
template <Named Enum>
void from_json(const Json& json, Enum& value) {
  value = enum_named<Enum>(json.get<std::string>()).value_or(Enum{});
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Value>
std::optional<Value> unless_null(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<Value>());
}

/// Bytes that are not UTF-8 are replaced. Without an indent, it is one line.
inline std::string dumped(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, path, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, arch, sms, shared_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, spill_bytes, shared_bytes, blocks, threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Roofline, bytes, flops, bandwidth, peak_flops, most_passes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Checks, full, runs, shapes, distributions, stretched, largest,
                                                limits, sampled)

}  // namespace warpsmith
