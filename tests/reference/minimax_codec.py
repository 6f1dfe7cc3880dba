"""Miniatures of MiniMax-H3's two VAEs with diffusers' results for them, and the released shapes."""

import json

import torch
from common import GOLDEN, normal, save_tensors
from diffusers import AutoencoderKLMiniMaxH3, AutoencoderKLMiniMaxH3Audio
from diffusers.modular_pipelines.minimax_h3.encoders import encode_vae_condition

FOLDER = GOLDEN / "minimax_codec"
PIXEL_MEAN, PIXEL_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Frames, height and width. The last has three by four tiles of 32 pixels, whose overlaps differ.
CLIPS = {"still": (1, 32, 48), "short": (5, 16, 32), "tiled": (39, 64, 96)}
EVERY = 211


def statistics(name, channels):
    """Draw a mean and a deviation for each channel of the latents."""
    return {
        "latent_channels": channels,
        "latents_mean": [round(value, 2) for value in (0.3 * normal(name + ".mean", channels)).tolist()],
        "latents_std": [round(value, 2) for value in (0.3 * normal(name + ".std", channels)).exp().tolist()],
    }


def randomised(module):
    """Replace every tensor, the filters and the keys' bias too, with values that fp16 holds."""
    for name, tensor in module.state_dict().items():
        values = normal(name, *tensor.shape)
        if name.endswith("bias"):
            values = 0.1 * values
        elif name.endswith("filter"):
            values = tensor + 0.02 * values
        elif name.endswith(("act.alpha", "act.beta")):
            values = 0.3 * values
        elif name.endswith(("weight_g", "scale1", "scale2")):
            values = (0.1 if "conv_post" in name else 0.6) * (1 + 0.2 * values)
        elif "norm" in name or name.endswith("alpha"):
            values = 1 + 0.2 * values
        else:
            values = values / tensor[0].numel() ** 0.5
        tensor.copy_(values.half())
    return module.eval()


def write_part(name, module):
    """Save one of the VAEs as a diffusers folder has it."""
    module.save_config(FOLDER / name)
    tensors = {key: tensor.half() for key, tensor in module.state_dict().items()}
    save_tensors(FOLDER / name / "diffusion_pytorch_model.safetensors", tensors)


def along_channels(values, like):
    """Shape one value for each channel so that it broadcasts."""
    return torch.tensor(values).view(-1, *[1] * (like.dim() - 2))


def video_results():
    """Encode and decode as the pipeline does. The test makes the same pixels and latents."""
    vae = randomised(
        AutoencoderKLMiniMaxH3(
            block_out_channels=(4, 8, 8, 8),
            layers_per_block=1,
            spatial_downsample_factors=(2, 2, 2, 1),
            temporal_downsample_factors=(1, 2, 2, 1),
            norm_num_groups=2,
            decoder_num_layers=2,
            decoder_num_attention_heads=2,
            decoder_attention_head_dim=16,
            decoder_ffn_mult=1,
            **statistics("video", 6),
        )
    )
    write_part("vae", vae)
    vae.enable_tiling(32, 32, 8, 8)
    results = {}
    for name, size in CLIPS.items():
        pixels = (torch.arange(3 * size[0] * size[1] * size[2]).square() % 251).to(torch.uint8).view(1, 3, *size)
        mean, deviation = along_channels(PIXEL_MEAN, pixels), along_channels(PIXEL_STD, pixels)
        posterior = vae.encode((pixels / 255 - mean) / deviation).latent_dist
        results[name + ".moments"] = posterior.parameters.flatten()[:: 1 if size[0] < 17 else 7]
        results[name + ".keyframe"] = encode_vae_condition(vae, pixels[:, :, :1], PIXEL_MEAN, PIXEL_STD)[0]
        if size[0] < 22:
            continue  # diffusers decodes nothing so short.
        latents = (
            torch.arange(posterior.mean.numel()).square().remainder(251).div(100).sub(1.25).view_as(posterior.mean)
        )
        own = latents * along_channels(vae.config.latents_std, latents) + along_channels(
            vae.config.latents_mean, latents
        )
        video = (vae.decode(own).sample * deviation + mean).clamp(0, 1) * 2 - 1
        results[name + ".video"] = video.flatten()[::EVERY]
    return results


def audio_results():
    """Encode and decode the stereo sound of five frames."""
    vae = randomised(
        AutoencoderKLMiniMaxH3Audio(
            encoder_dim=1,
            encoder_rates=(4, 8, 5, 5),
            latent_dim=32,
            num_attention_heads=2,
            decoder_dim=16,
            decoder_rates=(5, 20, 8),
            decoder_kernel_sizes=(9, 40, 16),
            resblock_kernel_sizes=(3, 7),
            resblock_dilation_sizes=((1, 3), (5,)),
            **statistics("audio", 8),
        )
    )
    write_part("audio_vae", vae)
    sound = torch.arange(2 * 6400).square().remainder(251).div(250).sub(0.5).view(2, 1, -1)
    own = vae.encode(sound).latent_dist.mode()
    mean, deviation = along_channels(vae.config.latents_mean, own), along_channels(vae.config.latents_std, own)
    noise = normal("sound_noise", *own.shape)
    decoded = vae.decode(noise * deviation + mean).sample
    return {"sound.latents": (own - mean) / deviation, "sound.noise": noise, "sound.decoded": decoded.flatten()[::7]}


def write_shapes():
    """diffusers' defaults are the released configs."""
    for name, kind in (("vae", AutoencoderKLMiniMaxH3), ("audio-vae", AutoencoderKLMiniMaxH3Audio)):
        with torch.device("meta"):
            shapes = {key: list(tensor.shape) for key, tensor in kind().state_dict().items()}
        text = json.dumps(shapes, sort_keys=True, separators=(",", ":"))
        (GOLDEN / "shapes" / f"minimax-h3-{name}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    torch.set_num_threads(1)
    with torch.no_grad():
        save_tensors(FOLDER / "results.safetensors", video_results() | audio_results())
    write_shapes()
