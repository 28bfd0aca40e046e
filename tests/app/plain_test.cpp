#include "app/jobs/job.hpp"
#include "corpus/corpus.hpp"
#include "dsl/json.hpp"
#include "dsl/render.hpp"
#include "tests/support.hpp"

namespace warpsmith::test {
namespace {

TEST_CASE("a plain kernel's stored text reads back as the same operator and template") {
  for (const char* file : {"convolution/job.yaml", "convolution/t1.json", "matmul/job.yaml"}) {
    INFO(file);
    const Entry entry = read_job(source_folder() / "examples" / file, library()).entries.front();
    const Operator op = read_operator(make_source("stored.op", entry.op.source().text));
    const Template kernel = StoredTemplate::of(entry.templates.front()).parse(op);
    const Genes genes = entry.default_genes(Target{});
    const auto whole = [](const Rendered& rendered) {
      return rendered.source + Json(rendered.plan).dump() + join(rendered.options, " ");
    };
    CHECK(whole(render(op, kernel, genes, entry.shape, {})) ==
          whole(render(entry.op, entry.templates.front(), genes, entry.shape, {})));
    CHECK(whole(render_references(op, entry.shape, {})) ==
          whole(render_references(entry.op, entry.shape, {})));
    CHECK((op.tolerance == entry.op.tolerance && op.reference_name() == entry.op.reference_name()));
  }
}

TEST_CASE("a fault in a plain kernel's launch is shown in the job, not in generated text") {
  const Scratch scratch;
  scratch.write("k.cu", "__global__ void k(float* y) { y[0] = SIZE; }");
  const fs::path job =
      scratch.write("job.yaml",
                    "kernel:\n  {file: k.cu, name: k, dims: {N: 4}, varies: [N], grid: 1, block: 1,\n"
                    "   arguments: [{name: y, type: f32, shape: N, role: out}],\n   defines: {SIZE: N}}");
  CHECK_CONTAINS(input_error([&] { read_job(job, library()); }),
                 "job.yaml:4:20: error: 'N' varies at run time");
}

}  // namespace
}  // namespace warpsmith::test
