"""The manual's examples pass, its pages show them as they are, and it names every helper."""

import re

from support import ROOT, Case

EXAMPLES = ROOT / "examples/tutorial"
# A function, a type or a variable template, at the top level of a file or as a member of a class.
DECLARATION = re.compile(
    r"^(?:  )?(?:static )?WS_(?:INLINE|UNTRACED) (?:decltype\(auto\) )?[^(\n]*?(\w+)\("
    r"|^(?:struct|class) (?:alignas\(.*\) )?(\w+)"
    r"|^constexpr \w+ (\w+)",
    re.MULTILINE,
)

MEMBERS = ["layer_scale.op", "attention_prefix.op", "latent_norm.op"]
# For each family, by a word in its operators' names: a shape that is quick to emulate, and its templates.
FAMILIES = {
    "gemm": ({"M": 40, "N": 72, "K": 72}, ["hopper", "portable", "streaming"]),
    "attention": ({"H": 1, "HKV": 1, "S": 150, "D": 64}, ["hopper", "portable"]),
    "norm": ({"M": 8}, ["rows"]),
}


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def blocks(page, languages="cuda|yaml|python"):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```$", read(page), re.MULTILINE | re.DOTALL)


def public_names(header):
    private = r"^ private:$.*?^};$|^namespace ws::.*?^}  // namespace"
    public = re.sub(private, "", header, flags=re.MULTILINE | re.DOTALL)
    return {"".join(groups) for groups in DECLARATION.findall(public)} - {"operator"}


class Tutorial(Case):
    def test_the_files_pass(self):
        for name in ("naive.kern", "warp.kern", "job.yaml"):
            with self.subTest(name):
                variants = self.call("check", EXAMPLES / name, "--json")["variants"]
                self.assertEqual({variant["status"] for variant in variants}, {"ok"})

    def test_the_planted_overrun_is_caught(self):
        self.write("rowsum.op", read(EXAMPLES / "rowsum.op"))
        self.write("naive.kern", read(EXAMPLES / "naive.kern").replace("n < N", "n <= N"))
        self.assertIn("y[63] is nan", self.call("check", "naive.kern", "--variants", 1, code=1))

    def test_the_pages_show_the_files_as_they_are(self):
        for page, names in {
            "docs/tutorial.md": ["rowsum.op", "naive.kern", "job.yaml", "warp.kern", "call.py", *MEMBERS],
            "docs/dsl.md": ["rowsum.op", "layer_scale.op", "warp.kern"],
            "README.md": ["warp.kern"],
        }.items():
            with self.subTest(page):
                self.assertEqual(blocks(page), [read(EXAMPLES / name) for name in names])


class Members(Case):
    def expect_pass(self, text, *options):
        name, parent = re.findall(r"^op (\w+) : (\w+)", text, re.MULTILINE)[0]
        shape, templates = next(family for word, family in FAMILIES.items() if word in parent)
        with self.subTest(name):
            self.write(f"{name}.op", text)
            self.write("job.yaml", {"operator": f"{name}.op", "shape": shape})
            variants = self.call("check", "job.yaml", "--variants", 1, "--json", *options)["variants"]
            found = [(variant["template"], variant["status"]) for variant in variants]
            self.assertEqual(found, [(template, "ok") for template in templates])

    def test_those_of_the_tutorial_pass(self):
        for name in MEMBERS:
            self.expect_pass(read(EXAMPLES / name))

    def test_those_of_the_reference_compile(self):
        examples = blocks("docs/families.md", "cuda")
        self.assertTrue(examples)
        for example in examples:
            self.expect_pass(example, "--compile-only")


class Helpers(Case):
    def test_every_helper_is_named(self):
        prose = re.sub(r"^```.*?^```$", "", read("docs/helpers.md"), flags=re.MULTILINE | re.DOTALL)
        named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", prose))))
        headers = sorted((ROOT / "templates/include").glob("*.cuh"))
        self.assertTrue(headers)
        for header in headers:
            with self.subTest(header.name):
                self.assertIn(f"\n## {header.name}\n", prose)
                names = public_names(read(header))
                self.assertTrue(names)
                self.assertEqual(names - named, set(), "docs/helpers.md lacks these")

    def test_the_examples_pass(self):
        examples = blocks("docs/helpers.md", "cuda")
        self.assertTrue(examples)
        for example in examples:
            with self.subTest(example.partition("\n")[0]):
                self.write("example.kern", example)
                variants = self.call("check", "example.kern", "--variants", 1, "--json")["variants"]
                self.assertEqual([variant["status"] for variant in variants], ["ok"])
