#include "app/publish/export/package.hpp"

#include <fmt/format.h>

#include "dsl/json.hpp"
#include "engine/support.hpp"

namespace warpsmith {
namespace {

Json tree_of(const Expr& expr) {
  if (expr.op() == Op::number) return expr.value();
  if (expr.op() == Op::name) return expr.name();
  const auto spelling = std::ranges::find(spellings(), expr.op(), &Spelling::op);
  Json tree = Json::array({spelling != spellings().end() ? spelling->text : "?"});
  for (const auto& operand : expr.operands()) tree.push_back(tree_of(operand));
  return tree;
}

Json manifest_of(const ExportedOperator& exported) {
  Json json{{"name", exported.op.name}, {"dims", names_of(exported.op.dims)}};
  for (const auto& tensor : exported.op.tensors) {
    if (tensor.role == Role::temp) continue;
    Json extents = Json::array();
    for (const auto& extent : tensor.extents) extents.push_back(tree_of(extent));
    json["tensors"].push_back({{"name", tensor.name},
                               {"dtype", info(tensor.type).torch},
                               {"extents", extents},
                               {"role", tensor.role}});
  }
  for (const auto& variant : exported.variants) {
    const Setting& setting = variant.setting;
    Json serves = Json::array();
    for (const auto& [dim, from, to] : variant.serves)
      serves.push_back({{"dim", dim}, {"from", from}, {"to", to}});
    json["variants"].push_back({{"id", variant.record.id},
                                {"device", setting.device},
                                {"source", setting.source},
                                {"shape", setting.shape},
                                {"serves", serves},
                                {"limits", variant.record.outcome.checks.limits},
                                {"template", variant.record.template_name},
                                {"genes", genes_json(variant.record.genes)},
                                {"time_us", variant.record.outcome.time_us},
                                {"error", variant.record.outcome.error}});
  }
  return json;
}

}  // namespace

std::vector<const ExportedVariant*> Package::variants() const {
  std::vector<const ExportedVariant*> all;
  for (const auto& each : operators) {
    for (const auto& variant : each.variants) all.push_back(&variant);
  }
  return all;
}

std::string Package::launch_table() const {
  launcher::Table table;
  std::size_t image = 0;
  for (const auto& [op, tuned] : operators) {
    const Signature signature = op.signature();
    auto& function = table.emplace_back(launcher::Function{op.name, signature.dims});
    for (const auto& requirement : op.requirements)
      function.requirements.push_back(lowered(requirement, signature));
    for (const auto& variant : tuned) {
      const Setting& setting = variant.setting;
      Plan plan = variant.code.plan;
      for (const auto& dim : op.dims) {
        if (!dim.varies)
          plan.requirements.push_back(
              Expr::apply(Op::equal, {Expr::named({dim.name, {}}), setting.shape.at(dim.name)}));
      }
      for (const auto& [dim, most] : variant.record.outcome.checks.limits)
        plan.requirements.push_back(Expr::apply(Op::less_equal, {Expr::named({dim, {}}), most}));
      function.variants.push_back(
          {setting.device, setting.target.arch, variant.depends_on_sms ? setting.target.sms : 0,
           signature.values_at(setting.shape), image++, lowered(plan, signature, setting.target)});
      for (const auto& [dim, from, to] : variant.serves) {
        const auto position = std::ranges::find(signature.dims, dim) - signature.dims.begin();
        function.variants.back().spans.push_back({static_cast<std::size_t>(position), from, to});
      }
    }
  }
  return launcher::table_text(std::move(table));
}

std::string Package::driver() const {
  std::vector<std::string_view> cubins;
  for (const auto* variant : variants()) cubins.emplace_back(variant->code.image);
  return least_driver_for(cubins);
}

std::string Package::manifest() const {
  Json json{
      {"format", 1},
      {"name", name},
      {"driver", driver()},
      {"build",
       fmt::format("c++ -std=c++17 -O2 -shared -fPIC -I. runtime/c_interface.cpp -ldl -o {}/libkernels.so",
                   name)},
      {"table", launch_table()}};
  for (const auto& each : operators) json["operators"].push_back(manifest_of(each));
  for (const auto* variant : variants()) json["cubins"].push_back(variant->stem() + ".cubin");
  return dumped(json, 1) + "\n";
}

}  // namespace warpsmith
