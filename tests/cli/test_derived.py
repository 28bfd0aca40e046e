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

    def test_an_error_in_the_reference_is_shown_in_the_operators_file(self):
        self.write("triple.op", OPERATOR.replace("3 * x", "three * x"))
        self.assertRegex(self.call("check", "triple.op", "--compile-only", code=2), r"triple\.op:\d+: .*three")
