import torch
import tuned

x = torch.randn(1000, 4096, dtype=torch.bfloat16, device="cuda")
y = tuned.rowsum(x)
torch.testing.assert_close(y, x.sum(dim=1), rtol=1e-2, atol=1e-2)
print(y.shape, y.dtype)
