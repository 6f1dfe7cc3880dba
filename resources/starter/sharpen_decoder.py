"""Sharpen the starter's decoder.

The transformer and the VAE's encoder stay as they are, so that jobs and LoRAs which were made on them still fit.
"""

import argparse
import random
from pathlib import Path

import torch
import train_starter as starter
from diffusers import WanPipeline
from torch import Tensor, nn


def sharpen_decoder(pipe: WanPipeline, minutes: float) -> None:
    """Train the decoder alone, on edges above all, and from latents that are as imperfect as generated ones."""
    vae = pipe.vae
    scenes = starter.SCENES * 12
    backgrounds = [random.choice([starter.DARK, starter.BRIGHT, starter.random_background(s)]) for s in scenes]
    clips = torch.stack([starter.draw(scene, back) for scene, back in zip(scenes, backgrounds, strict=True)])
    latents = starter.encode(vae, clips)
    spread = torch.tensor(vae.config.latents_std).view(-1, 1, 1, 1)
    convolutions = nn.ModuleList(module for module in vae.decoder.modules() if isinstance(module, nn.Conv3d))
    convolutions.to(memory_format=torch.channels_last_3d)

    def loss_at(progress: float) -> Tensor:
        batch = random.sample(range(len(clips)), 2)
        # Short clips are cheap, and the last stretch has whole ones.
        length = 2 if progress < 0.7 else 3
        clean = latents[batch, :, :length]
        blurred = torch.lerp(clean, clean.mean((3, 4), keepdim=True), random.uniform(-0.1, 0.2))
        noisy = blurred + random.uniform(0, 0.4) * spread * torch.randn_like(clean)
        error = vae.decode(noisy).sample - clips[batch, :, : 4 * length - 3]
        return error.abs().mean() + error.diff(dim=3).abs().mean() + error.diff(dim=4).abs().mean()

    vae.requires_grad_(False).decoder.requires_grad_(True)
    starter.fit("decoder", vae.decoder, loss_at, minutes, 3e-3)
    convolutions.to(memory_format=torch.contiguous_format)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="it is changed in place")
    parser.add_argument("--minutes", type=float, default=14)
    args = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    random.seed(0)
    pipe = WanPipeline.from_pretrained(args.model)
    sharpen_decoder(pipe, args.minutes)
    pipe.vae.save_pretrained(args.model / "vae")


if __name__ == "__main__":
    main()
