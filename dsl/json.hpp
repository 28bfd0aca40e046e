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
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, extents, strides, offset)

// An empty window is left out, because this text goes into the hash of a variant's code.
inline void to_json(Json& json, const TmaPlan& map) {
  json = {{"tensor", map.tensor}, {"box", map.box}, {"swizzle", map.swizzle}, {"promotion", map.promotion}};
  if (!map.window.extents.empty()) json["window"] = map.window;
}

inline void from_json(const Json& json, TmaPlan& map) {
  map = {json.at("tensor"), json.at("box"), json.at("swizzle"), json.value("promotion", usual_promotion),
         json.value("window", Window{})};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, entry, grid, block, cluster, shared_bytes, when)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Argument, tensor, type, integer, real)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConstantArray, tensor, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, requirements, scratch, maps, scalars, launches, arguments, constants)

}  // namespace warpsmith
