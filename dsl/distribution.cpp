// How the values of an input are drawn.
#include <fmt/format.h>

#include <algorithm>

#include "dsl/operator.hpp"
#include "dsl/reader.hpp"

namespace warpsmith {

Distribution read_distribution(Reader& in) {
  const Location where = in.here();
  Distribution law{.uniform = in.one_of({"normal", "uniform"}, "distribution") == 1};
  in.expect('(');
  law.formulas[0] = in.real_or_expression(law.first);
  in.expect(',');
  law.formulas[1] = in.real_or_expression(law.second);
  in.expect(')');
  if (!law.formulas[1] && !law.formulas[0] && law.second < (law.uniform ? law.first : 0))
    fail(where, "write normal(mean, deviation) or uniform(low, high)");
  if (in.accept_keyword("plus")) {
    law.offset = in.real();
    for (const char* keyword : {"at", "first"}) in.expect_keyword(keyword);
    law.offset_along = in.name();
  }
  law.masked = in.accept_keyword("masked");
  return law;
}

Distribution usual_distribution(Type type) {
  return info(type).integer
             ? Distribution{true, info(type).kind == NumberKind::unsigned_integer ? 0.0 : -100.0, 100}
             : Distribution{};
}

Distribution Distribution::at(const Shape& shape) const {
  Distribution law = *this;
  if (const auto& formula = formulas[0]) law.first = static_cast<double>(formula->at(shape).value_or(0));
  if (const auto& formula = formulas[1]) law.second = static_cast<double>(formula->at(shape).value_or(0));
  // A range that is empty at some tiny shape holds its low end.
  law.second = std::max(law.second, uniform ? law.first : 0);
  return law;
}

void check_distribution(const Distribution& law, const Array& tensor, const std::vector<std::string>& dims) {
  for (const auto& formula : law.formulas) check_names(formula.value_or(0), dims);
  if (const TypeInfo& type = info(tensor.type); law.masked && !has_infinity(tensor.type))
    fail(tensor.where, fmt::format("'{}' holds {}, so it cannot be masked with -infinity", tensor.name,
                                   type.integer ? "integers" : type.name + ", which has no infinity"));
  const Word& dim = law.offset_along;
  if (!dim.text.empty() && std::ranges::count(tensor.extents, dim.text, &Expr::name) == 0)
    fail(dim.where, fmt::format("'{}' is not an extent of '{}'", dim.text, tensor.name));
}

}  // namespace warpsmith
