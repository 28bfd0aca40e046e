"""The back end takes `torch._grouped_mm` over sorted rows, and says why it leaves the other forms."""

from compiling import Compiling, random, torch
from warpsmith import capture

OFFSETS = torch.tensor([3, 3, 37, 40], dtype=torch.int32)


def two_layers(x, up, down, offsets):
    """The first has its weights as `nn.Linear` stores them, and the second transposed."""
    return torch._grouped_mm(torch._grouped_mm(x, up.transpose(1, 2), offsets).relu(), down, offs=offsets)


class Experts(Compiling):
    def test_weights_in_either_order(self):
        self.check(two_layers, random(40, 32), random(4, 48, 32), random(4, 48, 24), OFFSETS, experts=2)
        self.assertEqual(len(self.members), 2)

    def test_other_forms_are_left(self):
        for why, arguments in {
            "its groups are not rows": (random(4, 8, 16), random(4, 16, 8)),
            "copied into another layout": (random(40, 16), random(4, 16, 32)[..., :16], OFFSETS),
        }.items():
            with self.subTest(why):
                workload = capture(lambda *given: torch._grouped_mm(*given), *arguments)
                (refusal,) = workload.refused
                self.assertIn(why, refusal.why)
