"""Three steps of each family's miniature under token routing, from diffusers' blocks and torch.optim.

Danlu gathers the tokens once, and cuts the target down to them. Here each block of the route gathers them and puts them
back, and the loss leaves the others out, which comes to the same.
"""

import torch
from common import GOLDEN, TEXT_LENGTH, normal, save_tensors
from diffusers import HunyuanVideoTransformer3DModel, WanTransformer3DModel
from image_models import Krea2, ZImage
from masked_training import mix

SKIPPING, STEPS, LEARNING_RATE = 0.4, 3, 1e-3
SIGMAS = torch.tensor([0.3, 0.8, 0.55])
TEXT_LENGTHS = [7, 2, 7]
HELD = [True, False, True]


def derived(seed, *keys):
    """Follow Danlu's Random::at through these numbers."""
    for key in keys:
        seed = mix(mix(seed) ^ key)
    return seed


def staying(seed, tokens, leading):
    """List the tokens that Danlu keeps of an example with this seed: one of each run."""
    seed = derived(seed, *b"routing")
    kept = []
    for part in filter(None, (range(leading), range(leading, tokens))):
        offset = derived(seed, *b"offset", part.start) % len(part)
        turned = [*part[offset:], *part[:offset]]
        count = len(part) - int(len(part) * SKIPPING)
        runs = [turned[i * len(part) // count : (i + 1) * len(part) // count] for i in range(count)]
        kept += [run[derived(seed, part.start + i) % len(run)] for i, run in enumerate(runs)]
    return torch.tensor(sorted(kept))


class Wan:
    folder, transformer_class, grid = "wan/model", WanTransformer3DModel, (3, 3, 3)
    holds = False

    @staticmethod
    def route(model):
        return model.blocks

    @staticmethod
    def text_shape(config):
        return (config.text_dim,)

    @staticmethod
    def block(forward, kept, _tokens, x, text, time, rotary):
        time = time[:, kept] if time.dim() == 4 else time
        return x.index_copy(1, kept, forward(x[:, kept], text, time, [half[:, kept] for half in rotary]))

    @classmethod
    def velocity(cls, model, noisy, sigma, text, slot):
        timestep = 1000 * sigma
        if cls.holds and HELD[slot]:
            timestep = timestep * torch.ones(1, *cls.grid)
            timestep[:, 0] = 0
            timestep = timestep.flatten(1)
        return model(noisy, timestep, torch.nn.functional.pad(text, (0, 0, 0, TEXT_LENGTH - len(text)))[None]).sample


class WanTi2v(Wan):
    folder, holds = "wan/variants/ti2v", True

    @staticmethod
    def route(model):
        return model.blocks[1:]


class Hunyuan:
    folder, transformer_class, grid = "hunyuan/model", HunyuanVideoTransformer3DModel, (3, 1, 5)
    holds = False

    @staticmethod
    def route(model):
        """It passes from the blocks with two streams to those with one."""
        return [*model.transformer_blocks[1:], *model.single_transformer_blocks]

    @staticmethod
    def text_shape(config):
        return (config.text_embed_dim,)

    @staticmethod
    def block(forward, kept, _tokens, x, text, time, _mask, rotary, *rest):
        worked, text = forward(x[:, kept], text, time, None, [half[kept] for half in rotary], *rest)
        return x.index_copy(1, kept, worked), text

    @staticmethod
    def velocity(model, noisy, sigma, text, _slot):
        mask, pooled = torch.ones(1, len(text), dtype=torch.bool), torch.ones(1, model.config.pooled_projection_dim)
        return model(noisy, 1000 * sigma, text[None], mask, pooled, torch.full_like(sigma, 1000)).sample


class RoutedZImage:
    folder, transformer_class, grid = "zimage/model", ZImage.transformer_class, (1, 3, 5)
    holds = False

    @staticmethod
    def route(model):
        return model.layers[1:]

    @staticmethod
    def text_shape(config):
        return (1, config.cap_feat_dim)

    @staticmethod
    def block(forward, kept, tokens, x, _mask, rotary, *rest):
        """The picture's fill and the caption come after the picture, and stay."""
        kept = torch.cat([kept, torch.arange(tokens, x.size(1))])
        return x.index_copy(1, kept, forward(x[:, kept], None, rotary[:, kept], *rest))

    @staticmethod
    def velocity(model, noisy, sigma, text, _slot):
        return ZImage.velocity(model, noisy, sigma, [text])


class RoutedKrea2:
    folder, transformer_class, grid = "krea2/model", Krea2.transformer_class, (1, 3, 5)
    holds = False

    @staticmethod
    def route(model):
        return model.transformer_blocks[1:]

    @staticmethod
    def text_shape(config):
        return (config.num_text_layers, config.text_hidden_dim)

    @staticmethod
    def block(forward, kept, tokens, x, time, rotary, _mask):
        """The caption comes first."""
        words = x.size(1) - tokens
        kept = torch.cat([torch.arange(words), kept + words])
        return x.index_copy(1, kept, forward(x[:, kept], time, tuple(half[kept] for half in rotary), None))

    @staticmethod
    def velocity(model, noisy, sigma, text, _slot):
        return Krea2.velocity(model, noisy, sigma, [text])


def train(family):
    """Return the samples, each step's losses by slot, and its gradient norm. Every step draws other tokens."""
    model = family.transformer_class.from_pretrained(GOLDEN / family.folder / "transformer", torch_dtype=torch.float32)
    frames, rows, columns = family.grid
    tokens, channels = frames * rows * columns, model.config.in_channels // (4 if family is RoutedKrea2 else 1)
    latents, noise = (normal(name, len(SIGMAS), channels, frames, 2 * rows, 2 * columns) for name in ("clean", "noise"))
    texts = [normal(f"text.{slot}", size, *family.text_shape(model.config)) for slot, size in enumerate(TEXT_LENGTHS)]
    masked = family in (Wan, WanTi2v, RoutedZImage)
    mask = normal("mask", *latents.shape).sigmoid() if masked else torch.ones_like(latents)
    draw = {}
    for block in family.route(model):
        block.forward = lambda *inputs, forward=block.forward: family.block(forward, draw["kept"], tokens, *inputs)
    optimizer = torch.optim.AdamW(model.parameters(), lr=LEARNING_RATE, weight_decay=0.01)
    losses, norms = torch.zeros(STEPS, len(SIGMAS)), torch.zeros(STEPS)
    for step in range(STEPS):
        optimizer.zero_grad()
        for slot, sigma in enumerate(SIGMAS.split(1)):
            draw["kept"] = staying(len(SIGMAS) * step + slot, tokens, rows * columns if family.holds else 0)
            given = int(family.holds and HELD[slot])
            noisy = latents[slot].lerp(noise[slot], sigma)
            noisy[:, :given] = latents[slot, :, :given]
            error = family.velocity(model, noisy[None], sigma, texts[slot], slot)[0] - (noise - latents)[slot]
            counts = torch.zeros(tokens, dtype=torch.bool).index_fill(0, draw["kept"], True).view(family.grid)
            counts[:given] = False
            loss = (error.square() * mask[slot])[:, counts.repeat_interleave(2, 1).repeat_interleave(2, 2)].mean()
            (loss / len(SIGMAS)).backward()
            losses[step, slot] = loss.detach()
        norms[step] = torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    samples = {"latents": latents, "noise": noise, "sigma": SIGMAS, "held": torch.tensor(HELD).float()}
    if masked:
        samples["mask"] = mask
    return samples | {f"text.{slot}": text for slot, text in enumerate(texts)} | {"loss": losses, "grad_norm": norms}


if __name__ == "__main__":
    families = {"wan": Wan, "ti2v": WanTi2v, "hunyuan": Hunyuan, "zimage": RoutedZImage, "krea2": RoutedKrea2}
    results = {f"{name}.{key}": value for name, each in families.items() for key, value in train(each).items()}
    save_tensors(GOLDEN / "token_routing.safetensors", results)
