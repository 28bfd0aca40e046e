#include "tests/support.hpp"

#include <sys/wait.h>

#include "base/process.hpp"
#include "dsl/parse.hpp"

namespace warpsmith::test {

std::optional<fs::path> shared_data(const fs::path& path) {
  fs::path full = source_folder() / ".." / "shared" / path;
  if (fs::exists(full)) return full;
  WARN("SKIPPED: " << full << " is absent");
  return std::nullopt;
}

fs::path Scratch::write(const std::string& name, const std::string& bytes) const {
  write_bytes(path() / name, bytes);
  return path() / name;
}

std::string input_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

Expr expression(const std::string& text) {
  return parse_expression({make_source("rule", text), 0, text.size()});
}

Space lettered_space(int genes, int values, const std::vector<std::string>& rules,
                     const std::string& estimate) {
  std::vector<Gene> all;
  Bindings slots;
  for (int i = 0; i < genes; ++i) {
    const std::string name(1, static_cast<char>('A' + i));
    slots[name] = Expr::slot(all.size());
    Gene& gene = all.emplace_back(Gene{name, GeneKind::tile, {}, {}});
    for (int value = 1; value <= values; ++value) gene.values.push_back({value, ""});
  }
  std::vector<Constraint> constraints;
  constraints.reserve(rules.size());
  for (const auto& rule : rules) constraints.push_back({expression(rule).substitute(slots), rule, {}});
  return {std::move(all), std::move(constraints), expression(estimate).substitute(slots)};
}

Finished run_warpsmith(std::vector<std::string> arguments) {
  const Scratch scratch;
  arguments.insert(arguments.begin(), {"env", "CUDA_VISIBLE_DEVICES=", installation().program()});
  const int status = Child(arguments, {.output = scratch / "output", .errors = scratch / "output"}).wait();
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_bytes(scratch / "output").value_or("")};
}

std::string triple_operator() {
  return "op triple {\n  dims M = 8 varies, N = 32;\n  in f32 x[M, N];\n  out f32 y[M, N];\n  tolerance "
         "1e-5;\n"
         "  reference y[m, n] { return 3 * x(m, n); }\n}\n";
}

std::string triple_template(const std::string& declarations, const std::string& statements) {
  return "kernel plain : triple {\n" + declarations + "\ngrid M; block N;\ncuda { " + statements +
         " y(blockIdx.x, threadIdx.x) = 3 * x(blockIdx.x, threadIdx.x); }\n}\n";
}

}  // namespace warpsmith::test
