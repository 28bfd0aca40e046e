"""CUDA as people write it: host code, clashing names, unusual arguments, and outputs in no fixed order."""

import json
import os
import re
import shutil

from support import ROOT, Case

CASES = ROOT.parent / "shared/cases/plain"
Y = {"name": "y", "type": "f32", "shape": 256, "role": "out"}
X = {"name": "x", "type": "f32", "shape": 256}
INDEX = "const int i = blockIdx.x * blockDim.x + threadIdx.x;"


def kernel(parameters, statements, before=""):
    return f"{before}\n__global__ void k(float* y, {parameters}) {{\n{INDEX}\n{statements}\n}}\n"


class OwnCases(Case):
    def check(self, source, arguments, space=None, code=0, flags=(), constraints=(), env=None, **keys):
        self.write("k.cu", source)
        section = {"file": "k.cu", "name": "k", "arguments": arguments, "grid": "256 / BS", "block": "BS"} | keys
        job = {"kernel": section, "space": {"BS": [64]} | (space or {}), "constraints": list(constraints)}
        json_flag = ["--json"] if code < 2 else []
        return self.call("check", self.write("job.yaml", job), *json_flag, *flags, code=code, env=env)

    def verdicts(self, gene, *arguments, **options):
        return {each["genes"][gene]: each["status"] for each in self.check(*arguments, **options)["variants"]}

    def test_nvcc_compiles_what_nvrtc_cannot_or_is_said_to_be_missing(self):
        before = "#include <map>\nstd::map<int, int> sizes;\n__global__ void other(int* y) { __shared__ int s[999]; }"
        source = kernel("const float* x", "y[i] = 2 * x[i];", before) + "void k(int BS) { sizes[BS] = 1; }"
        without = os.environ | {"WARPSMITH_NVCC": "absent"}
        reason = self.check(source, [Y, X], code=1, flags=["--compile-only"], env=without)["variants"][0]["reason"]
        self.assertRegex(reason, "k.cu:1: .*map.*nvcc.* was not found")
        if not shutil.which("nvcc"):
            self.skipTest("nvcc is absent")
        self.check(source, [Y, X], flags=["--compile-only"])
        for option in ("-ccbin=sh", "-Xptxas=$(touch pwned)"):
            refused = self.check(source, [Y, X], code=1, flags=["--compile-only"], options=[option])
            self.assertIn("is not passed to nvcc", refused["variants"][0]["reason"])

    def test_a_gene_takes_the_place_of_the_sources_own_value(self):
        for declared in (
            "#define G (1 + \\\n 1)",
            "const int A = 0, G = 2;",
            "enum { G = 2 };",
            "constexpr int G = 2;",
        ):
            helper = declared + "\ntemplate <int BS> __device__ int same() { return BS; }"
            source = kernel("const float* x", "y[i] = G * x[i] + same<3>() + (BS != blockDim.x);", helper)
            found = self.verdicts("G", source, [Y, X], {"G": [2, 3]}, code=1)
            self.assertEqual(found, {2: "ok", 3: "wrong"}, declared)

    def test_a_fallback_and_a_pasted_name_still_see_the_gene(self):
        before = "#ifndef G\nconst int G = 2;\n#endif\n#define SIZE(axis) size_##axis"
        source = kernel("const float* x", "y[i] = G * x[i] * SIZE(x);", before)
        self.assertEqual(self.verdicts("G", source, [Y, X], {"G": [2, 3], "size_x": 1}, code=1), {2: "ok", 3: "wrong"})

    def test_real_values_compare_as_numbers(self):
        source = kernel("const float* x", "y[i] = HALF * (REAL)x[i];")
        options = {"flags": ["--compile-only"], "defines": {"HALF": 0.5, "REAL": "double"}}
        for rule, kept in [("G > 1", {"2.5f"}), ("G >= 0.5 && !(G == 1) && BS > 1", {"2.5f", "0.50"})]:
            found = self.verdicts(
                "G", source, [Y, X], {"G": ["0.25", 1, "2.5f", "0.50"]}, constraints=[rule], **options
            )
            self.assertEqual(set(found), kept)

    def test_structures_vectors_truths_and_null_arrive_as_they_were_given(self):
        before = "struct Setup { char flag; const float* x; float2 pair; double gain; int n; };"
        holds = "s.flag == 7 && s.pair.y == 2 && s.gain == 0.25 && s.n == BS && v.z == -3 && flip && !none"
        source = kernel("Setup s, int3 v, bool flip, float* none", f"if ({holds}) y[i] = 2 * s.x[i];", before)
        fields = [{"name": "flag", "type": "char", "value": 7}, X, {"name": "pair", "type": "float2", "value": [1, 2]}]
        fields += [{"name": "gain", "type": "f64", "value": 0.25}, {"name": "n", "type": "i32", "value": "BS"}]
        rest = [{"name": "v", "type": "int3", "value": [1, 2, -3]}, {"name": "flip", "type": "bool", "value": True}]
        rest.append({"name": "none", "type": "pointer", "value": 0})
        self.check(source, [Y, {"name": "s", "fields": fields}, *rest], {"BS": [64, 128]})
        short = self.check(source, [Y, {"name": "s", "fields": fields[:2]}, *rest], code=2)
        self.assertRegex(short, "job.yaml:.*'s' is {i8, a pointer}, of 16 bytes, but .* Setup, of 40 bytes")
        self.assertIn("has 5 parameters", self.check(source, [Y, {"name": "s", "fields": fields}], code=2))

    def test_a_cooperative_launch_needs_a_gpu(self):
        source = kernel("const float* x", "y[i] = 2 * x[i];")
        self.assertIn("its launch is cooperative", self.check(source, [Y, X], code=3, cooperative=True))

    def test_an_output_is_compared_as_the_job_says(self):
        sums = kernel("const float* x", "atomicAdd(&y[blockIdx.x], x[i] + (BS == 32));")
        space = {"BS": [64, 128, 32]}
        sized = Y | {"shape": "256 / BS"}
        self.assertIn("compare: sum", self.check(sums, [sized, X], space, code=2))
        found = self.verdicts("BS", sums, [sized | {"compare": "sum"}, X], space, code=1)
        self.assertEqual(found, {64: "ok", 128: "ok", 32: "wrong"})

        statements = "if (x[i] > 0) y[atomicAdd(count, 1)] = x[i] + (BS == 32 && i > 200); work[i] = BS;"
        picks = kernel("const float* x, int* count, float* work", statements)
        count = {"name": "count", "type": "i32", "shape": 1, "role": "inout", "fill": 0}
        arguments = [Y | {"compare": "sorted"}, X, count, Y | {"name": "work", "compare": "none"}]
        self.assertEqual(self.verdicts("BS", picks, arguments, space, code=1), {64: "ok", 128: "ok", 32: "wrong"})

    def test_an_infinity_must_be_where_the_reference_has_it(self):
        source = kernel("const float* x", "y[i] = i % 4 == 0 && BS != 32 ? -INFINITY : 2 * x[i];", "#include <math.h>")
        found = self.verdicts("BS", source, [Y, X], {"BS": [64, 128, 32]}, code=1)
        self.assertEqual(found, {64: "ok", 128: "ok", 32: "wrong"})


class SharedCases(Case):
    def setUp(self):
        super().setUp()
        if not CASES.exists():
            self.skipTest(f"{CASES} is absent")

    def check(self, case, *flags, **options):
        return self.call("check", CASES / case, *flags, **options)

    def genes(self, case, gene):
        return {each["genes"][gene] for each in self.check(case, "--json", "--compile-only")["variants"]}

    def edited(self, case, old, new):
        folder = shutil.copytree((CASES / case).parent, self.folder / case.replace("/", "-"))
        path = folder / os.path.basename(case)
        text, count = re.subn(old, new, path.read_text())
        self.assertEqual(count, 1)
        path.chmod(0o644)
        path.write_text(text)
        return path

    def test_host_code_compiles(self):
        if not shutil.which("nvcc"):
            self.skipTest("nvcc is absent")
        for case in ("cub-umbrella", "thrust-complex", "std-limits", "strings-include", "host-function-with-macro"):
            self.check(f"{case}/job.yaml", "--compile-only", "--variants", 1)
        for case in ("cublas-include", "infinity"):
            self.check(f"{case}/job.yaml", "--variants", 1)

    def test_these_pass_as_they_stand(self):
        jobs = [
            "bool-type",
            "complex-npy",
            "gene-is-template-parameter",
            "minus-infinity",
            "null-pointer",
            "real-define",
        ]
        files = [f"{case}/job.yaml" for case in jobs] + ["t1-grid/nodiv.json", "t1-grid/emptydiv.json"]
        for file in files + [f"t1-{case}/t1.json" for case in ("benchmark-config", "empty-option", "grid-size-macro")]:
            with self.subTest(file):
                self.assertEqual(self.check(file, "--variants", 2, "--json")["notes"], [])

    def test_spaces(self):
        self.assertEqual(self.genes("block-over-limit/job.yaml", "BS"), {64})
        for file, kept in [("job", {"0.25", "0.5"}), ("gt", {"2.5"}), ("real", {"2.5", "0.5"})]:
            self.assertEqual(self.genes(f"real-gene-constraint/{file}.yaml", "GAIN"), kept)
        self.assertEqual(self.genes("type-is-a-gene/job.yaml", "REAL"), {"float", "double"})
        variants = self.check("source-redefines-gene/job.yaml", "--json", "--compile-only")["variants"]
        self.assertEqual(len({each["code_hash"] for each in variants}), 4)

    def test_these_are_refused_by_name(self):
        for case, cause in [
            ("pointer-element-type", r"'x' is an array of f32, but .* int const\*"),
            ("struct-by-value", "'n' is a scalar i32, but .* Setup.*'fields'"),
            ("texture", "cudaTextureObject_t"),
        ]:
            self.assertRegex(self.check(f"{case}/job.yaml", code=2), rf"job.yaml:\d+:\d+: error: .*{cause}")

    def test_these_pass_once_the_job_says_how(self):
        for case, old, new in [
            ("partial-sums/job.yaml", "fill: 0", "fill: 0, compare: sum"),
            ("partial-sums/sized.yaml", "role: out", "role: out, compare: sum"),
            ("unordered-output/job.yaml", r"(\[N\], role: inout)", r"\1, compare: sorted"),
            ("struct-by-value/job.yaml", r"(\{name: n,.*)\n +- (.*)", r"{name: p, fields: [\1, \2]}"),
        ]:
            self.call("check", self.edited(case, old, new))

    def test_zeros_that_pass_a_threshold_are_noted(self):
        self.assertIn("only writes zeros to y", json.dumps(self.check("t1-zeros-pass/t1.json", "--json")["notes"]))
