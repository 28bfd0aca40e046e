"""A kernel in plain CUDA is rewritten from its device code, and comes back as a .cu file."""

from support import Case

SOURCE = """#include <cstdio>
__global__ void scale(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 3 * x[i];
}
int main() { std::puts("only for the host"); }
"""
KERNEL = {
    "file": "scale.cu",
    "name": "scale",
    "dims": {"N": 1000},
    "arguments": [
        {"name": "y", "type": "f32", "shape": ["N"], "role": "out"},
        {"name": "x", "type": "f32", "shape": ["N"]},
        {"name": "n", "type": "i32", "value": "N"},
    ],
    "grid": "cdiv(N, 64)",
    "block": 64,
}


def edits(*pairs):
    return "".join(f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n" for old, new in pairs)


class PlainRewrites(Case):
    def mutate(self, reply, code, output="new.cu"):
        self.write("scale.cu", SOURCE)
        self.write("job.yaml", {"kernel": KERNEL})
        self.write("reply", reply)
        model = self.write("model.sh", "#!/bin/sh\ncat > prompt\ncat reply\n")
        model.chmod(0o755)
        return self.call("mutate", "job.yaml", "-o", output, "--llm-command", model, "--repairs", 0, code=code)

    def test_the_new_file_passes_the_old_jobs_check(self):
        reply = edits(
            ("grid cdiv(N, 64);", "unroll EACH in {4, 2};\ngrid cdiv(N, 64 * EACH);"),
            ("#include <cstdio>", "#include <cuda_fp16.h>"),
            ("if (i < n) y[i] = 3 * x[i];", "for (int j = i * EACH; j < min(n, (i + 1) * EACH); ++j) y[j] = 3 * x[j];"),
        )
        self.mutate(reply, 0)
        prompt = (self.folder / "prompt").read_text()
        self.assertEqual(prompt.count("y[i] = 3 * x[i];"), 1)
        self.assertNotIn("only for the host", prompt)
        written = (self.folder / "new.cu").read_text()
        self.assertRegex(written, r"^// A language model wrote.*\n// Launch scale with the grid \(cdiv\(N, 256\)\)")

        rewritten = {"file": "new.cu", "grid": "cdiv(N, 256)", "reference": {"name": "scale", "file": "scale.cu"}}
        rewritten["reference"]["grid"] = KERNEL["grid"]
        self.call("check", self.write("new.yaml", {"kernel": KERNEL | rewritten}), "--device", "cpu")

    def test_a_reply_cannot_read_files_or_change_the_call(self):
        for line in ('#include "scale.cu"', "#include <../scale.cu>", f"#include <{self.folder}/scale.cu>"):
            self.assertIn("only the toolkit's headers", self.mutate(edits(("#include <cstdio>", line)), 1))
        for change in (("argument i32 N;", "argument i32 1;"), ("dynamic 0;", 'option "--pre-include=scale.cu";')):
            self.assertIn("lines as they are", self.mutate(edits(change), 1))
        self.assertFalse((self.folder / "new.cu").exists())

    def test_the_users_source_is_not_replaced(self):
        self.assertIn("the kernel's own source", self.mutate(edits(("3 *", "3.f *")), 2, "scale.cu"))
        self.assertEqual((self.folder / "scale.cu").read_text(), SOURCE)
