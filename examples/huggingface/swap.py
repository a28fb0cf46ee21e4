"""Puts Einkorn's kernels into a GPT-2 or Llama model of Hugging Face's transformers."""

from types import MethodType

import model_ops as ops
import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.activations import NewGELUActivation
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask
from transformers.models.llama.modeling_llama import LlamaMLP, LlamaRMSNorm
from transformers.pytorch_utils import Conv1D

IGNORED = -100

FORWARDS = {
    torch.nn.Linear: lambda self, x: ops.linear(x, self.weight, self.bias),
    Conv1D: lambda self, x: ops.linear_by_columns(x, self.weight, self.bias),
    torch.nn.LayerNorm: lambda self, x: ops.layer_norm(x, self.weight, self.bias, eps=self.eps),
    LlamaRMSNorm: lambda self, x: ops.rms_norm(x, self.weight, eps=self.variance_epsilon),
    NewGELUActivation: lambda self, x: ops.gelu_tanh(x),
    LlamaMLP: lambda self, x: self.down_proj(ops.silu_gate(self.gate_proj(x), self.up_proj(x))),
}


def attend(module, query, key, value, attention_mask, dropout=0.0, scaling=None, **kwargs):
    """The operator has no mask and no dropout, so padded batches and half-filled static caches go to PyTorch."""
    if attention_mask is not None or dropout > 0 or query.shape[2] not in (1, key.shape[2]):
        return sdpa_attention_forward(module, query, key, value, attention_mask, dropout, scaling, **kwargs)
    return ops.attention(query, key, value, causal=True, scale=scaling).transpose(1, 2), None


def next_token_loss(logits, labels, num_items_in_batch=None, **_):
    following = torch.nn.functional.pad(labels[..., 1:], (0, 1), value=IGNORED)
    count = (following != IGNORED).sum() if num_items_in_batch is None else num_items_in_batch
    return ops.cross_entropy(logits, following, ignore_index=IGNORED).sum() / count


AttentionInterface.register("einkorn", attend)
AttentionMaskInterface.register("einkorn", sdpa_mask)


def align(model):
    """Weights that are mapped from a file may lie at odd addresses, as GPT-2's do. Each call would copy those."""
    for parameter in model.parameters():
        if parameter.data_ptr() % parameter.itemsize:
            parameter.data = parameter.data.clone()
    return model


def swap(model):
    align(model)
    for module in model.modules():
        if type(module) in FORWARDS:
            module.forward = MethodType(FORWARDS[type(module)], module)
    model.set_attn_implementation("einkorn")
    model.loss_function = next_token_loss
    return model
