"""Unmodified models from transformers, with padded batches, on the emulator."""

import copy

import warpsmith
from compiling import Compiling, torch
from support import need

transformers = need("transformers")
transformers.logging.set_verbosity_error()

SIZES = {"hidden_size": 128, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 128}
DECODER = SIZES | {"intermediate_size": 128, "num_key_value_heads": 1}


def build(kind, family=transformers.AutoModel, **settings):
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = family.from_config(config, dtype=torch.bfloat16).eval()
    # A new model's biases are 0 and its norms' weights 1, and its attention is nearly uniform, which would hide faults.
    for parameter in model.parameters():
        parameter += torch.randn_like(parameter) * (0.3 if parameter.dim() == 1 else 0.08)
    return model


class Models(Compiling):
    def check_model(self, model, **ran):
        # With 64 rows or fewer, the kernels for decoding would run.
        ids, mask = torch.randint(128, (3, 23)), torch.ones(3, 23, dtype=torch.long)
        mask[0, 7:] = mask[2, :4] = 0

        def hidden(module):
            return module(ids, attention_mask=mask, use_cache=False).last_hidden_state[mask.bool()].float()

        exact, eager, ours = map(hidden, (copy.deepcopy(model).float(), model, self.compiled(model)))
        self.assert_close(ours, eager)
        self.assertLess((ours - exact).norm(), 1.1 * (eager - exact).norm())
        self.assertEqual(dict(self.ran), ran)

        # No product, attention or norm is left, and a model without weights gives the same kernels.
        workload = warpsmith.capture(model.to("meta"), ids.to("meta"), attention_mask=mask.to("meta"), use_cache=False)
        self.assertFalse(workload.refused)
        self.assertEqual({entry.member for entry in workload.entries}, self.members)

    def test_llama(self):
        kernels = {"rmsnorm": 3, "projections_rope": 1, "attention_masked_causal": 1, "gated_silu": 1}
        self.check_model(build("llama", **DECODER), **kernels, linear_residual=2)

    def test_qwen(self):
        kernels = {"rmsnorm": 3, "projections_bias_rope": 1, "attention_masked_causal": 1, "gated_silu": 1}
        self.check_model(build("qwen2", **DECODER), **kernels, linear_residual=2)

    def test_bert(self):
        kernels = {"layernorm": 3, "projections_bias": 1, "attention_masked": 1, "linear_bias_residual": 2}
        model = build("bert", **SIZES, intermediate_size=128)
        self.check_model(model, **kernels, linear_bias_gelu=1, linear_bias_tanh=1)

    def test_gpt2(self):
        kernels = {"layernorm": 3, "linear_bias": 1, "attention_masked_causal": 1, "linear_bias_residual": 2}
        self.check_model(build("gpt2", **SIZES, n_inner=128), **kernels, linear_bias_gelu_tanh=1)
