// JSON forms of genes and launch plans. Expressions are kept as their text.
#pragma once

#include "base/json.hpp"
#include "base/text.hpp"
#include "dsl/parse.hpp"
#include "runtime/plan.hpp"

namespace warpsmith {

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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scratch, name, type, extents, zeroed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TmaPlan, tensor, box, swizzle, promotion)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, entry, grid, block, cluster, shared_bytes, when)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, tensor, type, integer, real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConstantArray, tensor, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, requirements, scratch, maps, scalars, launches, arguments, constants)

}  // namespace warpsmith
