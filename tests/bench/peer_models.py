"""The cases in diffusers and transformers, each with a function that gives the loss of one sample."""

from collections.abc import Callable
from typing import Any

import torch
from cases import Case
from torch import Tensor

Loss = Callable[[Any], Tensor]

TRANSFORMERS = {
    "wan": "WanTransformer3DModel",
    "hunyuan": "HunyuanVideoTransformer3DModel",
    "zimage": "ZImageTransformer2DModel",
    "krea2": "Krea2Transformer2DModel",
    "minimax": "MiniMaxH3Transformer3DModel",
}
# The layers that Danlu adapts by default: every linear one in the blocks.
LORA_TARGETS = {
    "wan": r"blocks\.\d+\.(attn[12]\.(to_[qkv]|to_out\.0)|ffn\.net\.(0\.proj|2))",
    "hunyuan": r"(single_)?transformer_blocks\.\d+\..*(linear|to_[qkv]|proj|out\.0|(add|proj)_out|net\.2|j_mlp)",
    "zimage": r"layers\.\d+\.(attention\.to_([qkv]|out\.0)|feed_forward\.w\d|adaLN_modulation\.0)",
    "krea2": r"transformer_blocks\.\d+\.(attn\.to_([qkv]|gate|out\.0)|ff\.(gate|up|down))",
    "minimax": r"transformer_blocks\.\d+\.(attn\.to_([qkv]|out\.0)|ff\.net\.(0\.proj|2))",
    "text": r".*layers\.\d+\..*_proj",
}


def build_model(case: Case) -> Any:
    """Make the network, with random weights. Only its own library is imported, since the start is timed."""
    if case.family == "text":
        from transformers import Qwen2Config, Qwen2ForCausalLM

        return Qwen2ForCausalLM(Qwen2Config(**case.config, use_cache=False))
    import diffusers

    config = {key: value for key, value in case.config.items() if key not in ("guidance_loss", "sound_latents")}
    model = getattr(diffusers, TRANSFORMERS[case.family])(**config)
    if case.family == "zimage":
        # These two are left as they were allocated.
        torch.nn.init.normal_(model.x_pad_token)
        torch.nn.init.normal_(model.cap_pad_token)
    return model


def blocks_of(case: Case, model: Any) -> list[torch.nn.Module]:
    """List what is sharded, checkpointed and compiled one by one."""
    if case.family == "text":
        return list(model.model.layers)
    if case.family == "wan":
        return list(model.blocks)
    if case.family == "zimage":
        return [*model.noise_refiner, *model.context_refiner, *model.layers]
    return [*model.transformer_blocks, *getattr(model, "single_transformer_blocks", ())]


def picture_loss(case: Case, clean: Tensor) -> Loss:
    """Return the loss of an image model, on a caption without padding."""
    if case.family == "zimage":
        text = torch.randn(case.text_rows, case.config["cap_feat_dim"]).to(clean)

        def predict(model: Any, noisy: Tensor, sigma: Tensor) -> Tensor:
            return -torch.stack(model(list(noisy), 1 - sigma, [text], return_dict=False)[0])
    else:
        from diffusers import Krea2Pipeline

        text = torch.randn(1, case.text_rows, 12, case.config["text_hidden_dim"]).to(clean)
        rows, columns = (side // 2 for side in clean.shape[3:])
        positions = Krea2Pipeline.prepare_position_ids(case.text_rows, rows, columns, clean.device)
        clean = torch.nn.functional.pixel_unshuffle(clean[:, :, 0], 2).flatten(2).mT.contiguous()

        def predict(model: Any, noisy: Tensor, sigma: Tensor) -> Tensor:
            velocity: Tensor = model(noisy, text, sigma, positions, return_dict=False)[0]
            return velocity

    def loss(model: Any) -> Tensor:
        noise, sigma = torch.randn_like(clean), torch.rand(1).to(clean)
        velocity = predict(model, torch.lerp(clean, noise, sigma), sigma)
        return torch.nn.functional.mse_loss(velocity.float(), (noise - clean).float())

    return loss


def picture_and_sound_loss(case: Case, clean: Tensor) -> Loss:
    """Return MiniMax-H3's loss. Under the guidance loss, a pass without gradients reads a caption of one token."""
    from diffusers.modular_pipelines.minimax_h3 import before_denoise

    scale, length = case.config["guidance_loss"], case.config["sound_latents"]
    data = [before_denoise.patchify_video_latents(clean, (1, 2, 2))[None], torch.randn(1, 2 * length, 32).to(clean)]

    def conditions(rows: int) -> dict[str, Tensor]:
        pack = before_denoise.MiniMaxH3PrepareLayoutStep.build_packed_sequence
        layout = pack(torch.ones(rows, dtype=torch.long), *clean.shape[2:], length, (1, 2, 2), 2, 2, 0)
        names = ("position_ids", "token_tags", "video_indices", "audio_indices", "text_indices")
        given = {name: tensor.to(clean.device) for name, tensor in zip(names, layout, strict=False)}
        text = torch.randn(1, rows, case.config["text_dim"]).to(clean)
        return given | {"timestep_indices": (given["token_tags"] == 2).long(), "encoder_hidden_states": text}

    captioned, uncaptioned = conditions(case.text_rows), conditions(1)

    def loss(model: Any) -> Tensor:
        sigmas = torch.tensor([0.5, 0.2], device=clean.device)
        targets = [each - torch.randn_like(each) for each in data]
        noisy = [each - sigma * target for each, sigma, target in zip(data, sigmas, targets, strict=True)]
        found = [each.float() for each in model(*noisy, timestep=1 - sigmas, **captioned, return_dict=False)]
        if scale > 1:
            with torch.no_grad():
                plain = model(*noisy, timestep=1 - sigmas, **uncaptioned, return_dict=False)
            found = [torch.lerp(start.float(), end, 1 / scale) for start, end in zip(plain, found, strict=True)]
        picture, sound = map(torch.nn.functional.mse_loss, found, [target.float() for target in targets])
        return picture + sound

    return loss


def build_loss(case: Case, device: torch.device, dtype: torch.dtype) -> Loss:
    """Draw one sample, and return the function from a model to its loss."""
    if case.family == "text":
        ids = torch.randint(case.config["vocab_size"], (1, case.text_rows), device=device)
        return lambda model: model(input_ids=ids, labels=ids).loss

    def normal(*shape: int) -> Tensor:
        return torch.randn(shape, device=device, dtype=dtype)

    clean = normal(*case.latents)
    if case.family in ("zimage", "krea2"):
        return picture_loss(case, clean)
    if case.family == "minimax":
        return picture_and_sound_loss(case, clean)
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
