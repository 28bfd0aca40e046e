// JSON forms of the plain data that is stored or sent to a worker. A heavy header, for the few files that
// need it.
#pragma once

#include <nlohmann/json.hpp>

#include "dsl/outcome.hpp"
#include "dsl/parse.hpp"
#include "dsl/plan.hpp"
#include "dsl/text.hpp"

namespace warpsmith {

using Json = nlohmann::json;

inline void to_json(Json& json, const Expr& expr) { json = expr.text(); }
inline void from_json(const Json& json, Expr& expr) {
  const Source source = make_source("plan", json.get<std::string>());
  expr = parse_expression({source, 0, source->text.size()});
}

/// With numbers as numbers.
inline Json genes_json(const Genes& genes) {
  Json json = Json::object();
  for (const auto& [name, value] : genes) {
    const auto number = parse_integer(value);
    json[name] = number ? Json(*number) : Json(value);
  }
  return json;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, path, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, arch, sms, shared_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scratch, name, type, extents, zeroed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TmaPlan, tensor, box, swizzle, promotion)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, entry, grid, block, cluster, shared_bytes, when)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, tensor, type, integer, real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConstantArray, tensor, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, requirements, scratch, maps, scalars, launches, arguments, constants)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, registers, spill_bytes, shared_bytes, blocks, threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Roofline, bytes, flops, bandwidth, peak_flops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Checks, full, runs, shapes, distributions)

}  // namespace warpsmith
