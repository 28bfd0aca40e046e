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

// What few plans have is left out of the others, because this text goes into the hash of a variant's code.
inline void to_json(Json& json, const TmaPlan& map) {
  json = {{"tensor", map.tensor}, {"box", map.box}, {"swizzle", map.swizzle}, {"promotion", map.promotion}};
  if (!map.window.extents.empty()) json["window"] = map.window;
}

inline void from_json(const Json& json, TmaPlan& map) {
  map = {json.at("tensor"), json.at("box"), json.at("swizzle"), json.value("promotion", usual_promotion),
         json.value("window", Window{})};
}

inline void to_json(Json& json, const Launch& launch) {
  json = {{"entry", launch.entry},
          {"grid", launch.grid},
          {"block", launch.block},
          {"cluster", launch.cluster},
          {"shared_bytes", launch.shared_bytes},
          {"when", launch.when}};
  if (launch.cooperative) json["cooperative"] = true;
  if (launch.overlaps) json["overlaps"] = true;
}

inline void from_json(const Json& json, Launch& launch) {
  launch = {json.at("entry"),
            json.at("grid").get<std::array<Expr, 3>>(),
            json.at("block").get<std::array<Expr, 3>>(),
            json.at("cluster").get<std::array<std::int64_t, 3>>(),
            json.at("shared_bytes"),
            json.at("when").get<Expr>(),
            json.value("cooperative", false),
            json.value("overlaps", false)};
}

inline void to_json(Json& json, const Argument& argument) {
  json = {{"tensor", argument.tensor},
          {"type", argument.type},
          {"integer", argument.integer},
          {"real", argument.real}};
  if (argument.offset != launcher::whole_parameter) json["offset"] = argument.offset;
}

inline void from_json(const Json& json, Argument& argument) {
  argument = {json.at("tensor"), json.at("type").get<Type>(), json.at("integer").get<Expr>(), json.at("real"),
              json.value("offset", launcher::whole_parameter)};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConstantArray, tensor, symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, requirements, scratch, maps, scalars, launches, arguments, constants)

}  // namespace warpsmith
