"""The cases in diffusers and transformers, each with a function that gives the loss of one sample."""

from collections.abc import Callable
from typing import Any

import torch
from cases import Case
from torch import Tensor

Loss = Callable[[Any], Tensor]

# The layers that Danlu adapts by default: every linear one in the blocks.
LORA_TARGETS = {
    "wan": r"blocks\.\d+\.(attn[12]\.(to_[qkv]|to_out\.0)|ffn\.net\.(0\.proj|2))",
    "hunyuan": r"(single_)?transformer_blocks\.\d+\..*(linear|to_[qkv]|proj|out\.0|(add|proj)_out|net\.2|j_mlp)",
    "text": r".*layers\.\d+\..*_proj",
}


def build_model(case: Case) -> Any:
    """Make the network, with random weights. Only its own library is imported, since the start is timed."""
    if case.family == "text":
        from transformers import Qwen2Config, Qwen2ForCausalLM

        return Qwen2ForCausalLM(Qwen2Config(**case.config, use_cache=False))
    if case.family == "wan":
        from diffusers import WanTransformer3DModel

        return WanTransformer3DModel(**case.config)
    from diffusers import HunyuanVideoTransformer3DModel

    return HunyuanVideoTransformer3DModel(**case.config)


def blocks_of(case: Case, model: Any) -> list[torch.nn.Module]:
    """List what is sharded, checkpointed and compiled one by one."""
    if case.family == "text":
        return list(model.model.layers)
    if case.family == "wan":
        return list(model.blocks)
    return [*model.transformer_blocks, *model.single_transformer_blocks]


def build_loss(case: Case, device: torch.device, dtype: torch.dtype) -> Loss:
    """Draw one sample, and return the function from a model to its loss."""
    if case.family == "text":
        ids = torch.randint(case.config["vocab_size"], (1, case.text_rows), device=device)
        return lambda model: model(input_ids=ids, labels=ids).loss

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, device=device, dtype=dtype)

    clean = normal(*case.latents)
    if case.family == "wan":
        conditions = {"encoder_hidden_states": normal(1, case.text_rows, case.config["text_dim"])}
    else:
        conditions = {
            "encoder_hidden_states": normal(1, case.text_rows, case.config["text_embed_dim"]),
            "encoder_attention_mask": torch.ones(1, case.text_rows, device=device, dtype=torch.long),
            "pooled_projections": normal(1, 768),
            "guidance": torch.full((1,), 1000.0, device=device, dtype=dtype),
        }

    def loss(model: Any) -> Tensor:
        noise, sigma = torch.randn_like(clean), torch.rand(1, device=device, dtype=dtype)
        velocity = model(torch.lerp(clean, noise, sigma), 1000 * sigma, **conditions, return_dict=False)[0]
        return torch.nn.functional.mse_loss(velocity.float(), (noise - clean).float())

    return loss
