// Any text, as an operator and as a template: it is read and rendered, or refused with an InputError.
#include "dsl/parse.hpp"
#include "dsl/render.hpp"
#include "dsl/template_space.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t count) {
  using namespace warpsmith;
  // A form feed parts the operator from its template.
  const std::string text(bytes, count);
  const auto split = text.find('\f');
  try {
    const Operator op = read_operator(make_source("fuzz.op", text.substr(0, split)));
    render_references(op, op.default_shape(), {});
    Template kernel = parse_template(make_source("fuzz.kern", text.substr(split + 1)));
    for (auto& include : kernel.includes) include.source = make_source("fuzz.cuh", "");
    bind_template(kernel, op);
    const Space space = space_of(kernel, op.default_shape(), Target{});
    if (const auto& origin = space.origin())
      render(op, kernel, space.genes_at(*origin), op.default_shape(), {});
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
