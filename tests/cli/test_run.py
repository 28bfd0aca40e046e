"""One run of a variant on tensors from files."""

import struct

from support import Case


class Run(Case):
    def test_outputs_are_written_and_bad_inputs_are_named(self):
        job = self.write("job.yaml", "operator: transpose\nshape: {M: 3, N: 4}")
        command = ("run", job, "--device", "cpu", "--tensors", self.folder)
        self.assertIn("x.bin must hold x[3, 4] in f32, which is 48 bytes; it cannot", self.call(*command, code=2))
        self.write("x.bin", bytes(47))
        self.assertIn("it has 47", self.call(*command, code=2))
        self.assertFalse((self.folder / "y.bin").exists())

        self.write("x.bin", struct.pack("12f", *range(12)))
        self.assertEqual(self.call(*command, "--json")["template"], "staged")
        y = struct.unpack("12f", (self.folder / "y.bin").read_bytes())
        self.assertEqual(y, (0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11))
