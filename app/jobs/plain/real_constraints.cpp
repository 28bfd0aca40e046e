#include "app/jobs/plain/real_constraints.hpp"

#include <algorithm>

#include "app/jobs/plain/python.hpp"
#include "base/text.hpp"

namespace warpsmith {
namespace {

// C writes a float as 0.5f.
std::optional<double> real_value(const GeneValue& value) {
  std::string_view text = value.symbol;
  if (text.ends_with('f') || text.ends_with('F')) text.remove_suffix(1);
  return parse_real(text);
}

bool is_real(const Gene& gene) {
  return std::ranges::all_of(gene.values,
                             [](const GeneValue& value) { return real_value(value).has_value(); });
}

// T1's conditions already take real numbers, and differ only in these three words.
Location as_python(const Location& written) {
  const std::string text = written.text();
  const auto line = static_cast<std::size_t>(written.line());
  std::string made(line - 1, '\n');
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::string pair = text.substr(i, 2);
    if (pair == "&&" || pair == "||") {
      made += text[i++] == '&' ? " and " : " or ";
    } else {
      made += text[i] == '!' && pair != "!=" ? " not " : text.substr(i, 1);
    }
  }
  return {make_source(written.file->path, made), line - 1, made.size() - line + 1};
}

}  // namespace

Expr read_constraint(const Yaml& written, const std::vector<Gene>& genes, const std::vector<Dim>& dims) {
  if (std::ranges::none_of(
          genes, [&](const Gene& gene) { return is_real(gene) && mentions(written.scalar, gene.name); }))
    return written.expression();
  python::Names names;
  Bindings as_typed;
  std::vector<std::string> unknowns = names_of(genes);
  for (const auto& gene : genes) {
    std::vector<python::Value> values;
    for (const auto& value : gene.values) {
      if (!gene.symbolic()) {
        values.emplace_back(value.number);
      } else if (is_real(gene)) {
        as_typed[values.emplace_back(real_value(value).value_or(0)).text()] =
            Expr::named({value.symbol, gene.where});
      } else {
        names.emplace(value.symbol, values.emplace_back(value.symbol));
      }
    }
    names[gene.name] = std::move(values);
  }
  for (const auto& dim : dims) {
    names[dim.name] = std::vector<python::Value>{dim.value};
    unknowns.push_back(dim.name);
  }
  const Expr rule = python::translate(python::parse(as_python(written.inner())), names, unknowns);
  return Expr::apply(Op::not_equal, {rule.substitute(as_typed), 0}, written.inner());
}

}  // namespace warpsmith
