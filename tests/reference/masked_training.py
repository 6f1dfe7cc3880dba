"""Ten steps of Wan's LoRA under a masked loss and under preservation, from diffusers, PEFT and torch.optim."""

import torch
from common import GOLDEN, TEXT_LENGTH, generator, save_tensors
from diffusers import WanTransformer3DModel
from safetensors.torch import load_file
from torch import Tensor
from wan_training import LEARNING_RATE, STEPS, add_random_lora, load_transformer, trained_weights

SLOTS = 5
PRESERVATION = 0.7
SOURCE_WEIGHTS = torch.tensor([1, 0.5, 1, 2, 1]).view(-1, 1, 1, 1, 1)


def mix(x: int) -> int:
    """Return SplitMix64's output for this state."""
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def noise_of(seed: int, shape: torch.Size) -> Tensor:
    """Draw the noise that Danlu gives an example with this seed."""
    for letter in b"noise":
        seed = mix(mix(seed) ^ letter)
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def velocity(model: WanTransformer3DModel, noisy: Tensor, sigma: Tensor, texts: list[Tensor]) -> Tensor:
    padded = torch.stack([torch.nn.functional.pad(text, (0, 0, 0, TEXT_LENGTH - len(text))) for text in texts])
    return model(noisy, 1000 * sigma, padded).sample


def train(data: dict[str, Tensor], masks: Tensor | None, outside: float = 0) -> dict[str, Tensor]:
    """Train with the masks, and `outside` of them towards the base.

    Without masks it trains under preservation, for which each slot takes the next one's caption.
    """
    model = load_transformer()
    add_random_lora(model)
    base = load_transformer().requires_grad_(requires_grad=False)
    weights = trained_weights(model)
    optimizer = torch.optim.AdamW(weights.values(), lr=LEARNING_RATE, weight_decay=0.01)
    texts = [data[f"text.{slot}"] for slot in range(SLOTS)]
    losses, norms = [], []
    for step in range(STEPS):
        latents, sigma = data["latents"][step], data["sigma"][step]
        noise = torch.stack([noise_of(SLOTS * step + slot, latents.shape[1:]) for slot in range(SLOTS)])
        noisy = torch.lerp(latents, noise, sigma.view(-1, 1, 1, 1, 1))
        errors = (velocity(model, noisy, sigma, texts) - (noise - latents)) ** 2
        if masks is not None:
            loss = (errors * masks.unsqueeze(1) * SOURCE_WEIGHTS).mean()
            drift = velocity(model, noisy, sigma, texts) - velocity(base, noisy, sigma, texts)
            loss = loss + outside * (drift**2 * (1 - masks.unsqueeze(1)) * SOURCE_WEIGHTS).mean()
        else:
            others = texts[1:] + texts[:1]
            drift = velocity(model, noisy, sigma, others) - velocity(base, noisy, sigma, others)
            loss = errors.mean() + PRESERVATION * (drift**2).mean()
        optimizer.zero_grad()
        loss.backward()
        losses.append(loss.detach())
        norms.append(torch.nn.utils.clip_grad_norm_(weights.values(), 1))
        optimizer.step()
    final = {f"final.{name}": weight for name, weight in weights.items()}
    return final | {"loss": torch.stack(losses), "grad_norm": torch.stack(norms)}


def main() -> None:
    data = load_file(GOLDEN / "wan" / "train.safetensors")
    masks = torch.rand(SLOTS, *data["latents"].shape[3:], generator=generator("masks")).mul(1.5).sub(0.25).clamp(0, 1)
    # The first slot has no mask, and the second has one that stands still.
    masks[0] = 1
    masks[1] = masks[1, 0].clone()
    tensors = {"masks": masks, "source_weights": SOURCE_WEIGHTS.flatten()}
    results = {"masked": train(data, masks), "held": train(data, masks, PRESERVATION), "preserved": train(data, None)}
    for name, result in results.items():
        tensors |= {f"{name}.{key}": tensor for key, tensor in result.items()}
    save_tensors(GOLDEN / "wan" / "masked_training.safetensors", tensors)


if __name__ == "__main__":
    main()
