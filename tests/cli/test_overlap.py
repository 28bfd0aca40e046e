"""A launch that overlaps the one before it may touch only settled inputs until it has waited."""

from support import OPERATOR, ROOT, Case

WAIT = "ws::wait_for_earlier_launches();"
READ = "const float value = x(blockIdx.x, threadIdx.x);"
WRITE = "y(blockIdx.x, threadIdx.x) = 3 * value;"


class Overlap(Case):
    def judged(self, body, declarations="overlap 1;", promise="", code=0):
        self.write("triple.op", OPERATOR.replace("tolerance", f"{promise} tolerance"))
        self.write("k.kern", f"kernel k : triple {{ {declarations} grid M; block N; cuda {{ {body} }} }}")
        (variant,) = self.call("check", "k.kern", "--variants", 1, "--json", code=code)["variants"]
        return variant["reason"] if code else variant["status"]

    def test_an_input_is_read_after_the_wait_unless_it_is_settled(self):
        self.assertEqual(self.judged(WAIT + READ + WRITE), "ok")
        self.assertIn("'x' is used before the wait", self.judged(READ + WAIT + WRITE, code=1))
        self.assertEqual(self.judged(READ + WAIT + WRITE, promise="settled x;"), "ok")
        self.assertEqual(self.judged(READ + WRITE, "overlap 0;"), "ok")

    def test_outputs_and_scratch_are_not_touched_before_the_wait(self):
        self.assertIn("'y' is used before", self.judged(READ + WRITE + WAIT, promise="settled x;", code=1))
        counting = "atomicAdd(&count(0), 1);" + WAIT + READ + WRITE
        self.assertIn("'count' is used before", self.judged(counting, "overlap 1; scratch i32 count[1];", code=1))

    def test_one_threads_wait_serves_the_others_only_through_a_barrier(self):
        lone = f"if (threadIdx.x == 0) {WAIT}"
        self.assertEqual(self.judged(lone + "__syncthreads();" + READ + WRITE), "ok")
        self.assertIn("before the wait", self.judged(lone + READ + WRITE, code=1))

    def test_bad_declarations_are_named(self):
        for declaration, cause in (
            ("settled y;", "only an 'in' tensor can be settled"),
            ("settled z;", "'z'"),
            ("writes M of x;", "'x' is not an output"),
            ("reads Q of x;", "'Q'"),
        ):
            with self.subTest(declaration):
                self.write("triple.op", OPERATOR.replace("tolerance", f"{declaration} tolerance"))
                self.assertRegex(self.call("check", "triple.op", code=2), f"triple.op:5:.*{cause}")

    def test_the_streaming_template_fetches_only_settled_weights_early(self):
        job = {"operator": "member.op", "templates": "streaming", "shape": {"M": 2, "N": 32, "K": 200}}
        job["space"] = {"BK": 128, "WARPS": 4, "STAGES": 3}
        member = "op member : gemm_norm { in T top[16, K], rest[N - 16, K]; view w = top, rest; settled %s; }"
        self.write("member.op", member % "w")
        self.call("check", self.write("job.yaml", job), "--variants", 1)

        text = (ROOT / "templates/gemm/streaming.kern").read_text(encoding="utf-8")
        self.write("hasty.kern", text.replace("OVERLAP && w_SETTLED", "OVERLAP"))
        self.write("member.op", member % "top")
        self.write("job.yaml", job | {"templates": "hasty.kern"})
        self.assertIn("'rest' is used before the wait", self.call("check", "job.yaml", "--variants", 1, code=1))
