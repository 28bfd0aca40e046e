"""The script that times an operator's PyTorch expressions for the judge."""

import runpy

from support import ROOT, Case, need

torch = need("torch")


class Baselines(Case):
    def test_a_list_of_tensors_is_checked_as_if_they_lay_side_by_side(self):
        baselines = runpy.run_path(str(ROOT / "engine/kernels/torch_baseline.py"))["Baselines"]()
        pieces = [torch.tensor([[1], [4]], dtype=torch.uint8), torch.tensor([[2, 3], [5, 6]], dtype=torch.uint8)]
        baselines.write(pieces, [{"name": "y", "dtype": "uint8", "extents": [2, 3]}], self.folder)
        self.assertEqual([path.read_bytes() for path in self.folder.glob("*-y")], [bytes([1, 2, 3, 4, 5, 6])])
