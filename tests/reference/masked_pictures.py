"""Ten steps of a LoRA on Z-Image and Krea 2 with masks and preservation, from diffusers, PEFT and torch.optim."""

import torch
from common import GOLDEN, generator, save_tensors
from image_models import FAMILIES
from masked_training import PRESERVATION, noise_of
from safetensors.torch import load_file
from wan_training import LEARNING_RATE, STEPS

OUTSIDE = 0.4


def write_training(family):
    folder = GOLDEN / family.name
    data = load_file(folder / "results.safetensors")
    pipeline = family.load(folder / "model")
    pipeline.load_lora_weights(load_file(folder / "adapter.safetensors"), adapter_name="own")
    model = pipeline.transformer.requires_grad_(requires_grad=False)
    base = family.load(folder / "model").transformer.requires_grad_(requires_grad=False)
    weights = {}
    for block in range(2):
        for ours, theirs in (family.lora_module(block, module) for module in family.adapted):
            for half in ("lora_A", "lora_B"):
                weights[f"{ours}.{half}.weight"] = model.get_parameter(f"{theirs}.{half}.own.weight").requires_grad_()
    optimizer = torch.optim.AdamW(weights.values(), lr=LEARNING_RATE, weight_decay=0.01)

    latents, sigma = data["latents"], data["sigma"]
    slots = len(latents)
    texts = [data[f"text.{slot}"] for slot in range(slots)]
    others = texts[1:] + texts[:1]
    masks = torch.rand(slots, *latents.shape[2:], generator=generator("masks")).mul(1.5).sub(0.25).clamp(0, 1)
    inside = masks.unsqueeze(1)
    losses, norms = [], []
    for step in range(STEPS):
        noise = torch.stack([noise_of(slots * step + slot, latents.shape[1:]) for slot in range(slots)])
        noisy = torch.lerp(latents, noise, sigma.view(-1, 1, 1, 1, 1))
        own = family.velocity(model, noisy, sigma, texts)
        outside = (own - family.velocity(base, noisy, sigma, texts)) ** 2 * (1 - inside)
        drift = family.velocity(model, noisy, sigma, others) - family.velocity(base, noisy, sigma, others)
        loss = ((own - (noise - latents)) ** 2 * inside + OUTSIDE * outside + PRESERVATION * drift**2).mean()
        optimizer.zero_grad()
        loss.backward()
        losses.append(loss.detach())
        norms.append(torch.nn.utils.clip_grad_norm_(weights.values(), 1))
        optimizer.step()
    results = {"masks": masks, "loss": torch.stack(losses), "grad_norm": torch.stack(norms)}
    results |= {f"final.{name}": weight for name, weight in weights.items()}
    save_tensors(folder / "masked_training.safetensors", results)


if __name__ == "__main__":
    for each in FAMILIES:
        write_training(each)
