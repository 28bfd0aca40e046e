"""Operators that have no template."""

from support import OPERATOR, ROOT, Case


class Derived(Case):
    def test_variants_from_the_reference_pass_the_judge(self):
        widths = {}
        for file in (ROOT / "tests/kernels/bare").iterdir():
            variants = self.call("check", file, "--device", "cpu", "--variants", 3, "--json")["variants"]
            self.assertEqual([(each["template"], each["status"]) for each in variants], [("derived", "ok")] * 3)
            widths[file.stem] = {each["genes"]["BITS"] for each in variants}
        self.assertEqual((widths["count"], widths["stencil"]), ({64}, {32, 64}))

    def test_an_extent_may_be_the_least_of_a_dim_and_a_quotient(self):
        self.write("triple.op", OPERATOR.replace("y[M, N]", "y[min(M, max(2, cdiv(M, 2))), N]"))
        self.call("check", "triple.op", "--device", "cpu", "--variants", 1)

    def test_an_error_in_the_reference_is_shown_in_the_operators_file(self):
        self.write("triple.op", OPERATOR.replace("3 * x", "three * x"))
        self.assertRegex(self.call("check", "triple.op", "--compile-only", code=2), r"triple\.op:\d+: .*three")
