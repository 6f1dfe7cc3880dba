"""The models and shapes of the benchmark, and the arithmetic that a step on each cannot do without."""

import math
from dataclasses import dataclass, replace
from typing import Any

LORA_RANK = 32


@dataclass(frozen=True)
class Case:
    """A model, by the keys of its config.json, and the size of each rank's one sample."""

    family: str
    config: dict[str, Any]
    latents: tuple[int, ...]
    text_rows: int

    @property
    def tokens(self) -> int:
        """Count the patches of the video."""
        return math.prod(self.latents[2:]) // 4


def wan(heads: int, hidden: int, blocks: int, text_width: int, latents: tuple[int, int, int]) -> Case:
    """Describe a Wan with the released size of head."""
    config = {"num_attention_heads": heads, "ffn_dim": hidden, "num_layers": blocks, "text_dim": text_width}
    return Case("wan", config | {"attention_head_dim": 128, "freq_dim": 256}, (1, 16, *latents), 64)


def minimax(fraction: int, size: tuple[int, int], guidance: float = 4) -> Case:
    """Describe two blocks of MiniMax-H3 at a fraction of its widths, on 124 frames with latents of this size."""
    widths = {"hidden_size": 5376, "num_attention_heads": 56, "ffn_dim": 14336, "text_dim": 5120}
    widths |= {"time_embed_hidden_dim": 5376, "time_embed_dim": 2688}
    config = {key: width // fraction for key, width in widths.items()} | {"num_layers": 2, "num_refiner_layers": 1}
    # These two are no keys of the network.
    return Case("minimax", config | {"guidance_loss": guidance, "sound_latents": 207}, (1, 24, 37, *size), 64)


# A quarter of Wan 1.3B's width, in its proportions.
WAN = wan(3, 2240, 6, 512, (5, 32, 48))
HUNYUAN = {
    "num_attention_heads": 3,
    "attention_head_dim": 128,
    "num_layers": 2,
    "num_single_layers": 4,
    "text_embed_dim": 512,
}
# Four layers of Qwen2.5 0.5B, with as large a share of the work in the output layer as that has.
TEXT = {
    "model_type": "qwen2",
    "vocab_size": 25344,
    "hidden_size": 896,
    "intermediate_size": 4864,
    "num_hidden_layers": 4,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "tie_word_embeddings": True,
}
# About a fifth of the released widths, in their proportions, on a picture of 512 by 512.
ZIMAGE = {"dim": 768, "n_heads": 6, "n_kv_heads": 6, "n_layers": 8, "n_refiner_layers": 1, "cap_feat_dim": 512}
KREA2 = {
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "intermediate_size": 2752,
    "num_layers": 6,
    "text_hidden_dim": 384,
    "text_num_attention_heads": 3,
    "text_num_key_value_heads": 3,
    "text_intermediate_size": 1024,
    "num_layerwise_text_blocks": 1,
    "num_refiner_text_blocks": 1,
}
PICTURE = (1, 16, 1, 64, 64)
CASES = {
    "wan": WAN,
    "wan-long": replace(WAN, latents=(1, 16, 20, 32, 48)),
    "wan-wide": wan(12, 8960, 2, 512, (5, 32, 48)),
    # Half of Wan 1.3B's blocks, so that recomputation and a route's margin have their real shares.
    "wan-deep": wan(12, 8960, 15, 512, (5, 32, 48)),
    "hunyuan": replace(WAN, family="hunyuan", config=HUNYUAN),
    "zimage": Case("zimage", ZIMAGE, PICTURE, 64),
    "krea2": Case("krea2", KREA2, PICTURE, 64),
    # An eighth of the width and of the tokens of 1344x768, so attention has the share of the work that it has there.
    "minimax": minimax(8, (16, 28)),
    "minimax-plain": minimax(8, (16, 28), guidance=1),
    "text": Case("text", TEXT, (), 512),
}
# 81 frames of 832x480, which only a GPU gets through.
FULL_CLIP = (21, 60, 104)
FULL_PICTURE = (1, 16, 1, 128, 128)
# The released sizes. What is not named is the default on both sides.
ZIMAGE_6B = {"dim": 3840, "n_layers": 30, "n_refiner_layers": 2, "cap_feat_dim": 2560}
KREA2_13B = {
    "num_attention_heads": 48,
    "num_key_value_heads": 12,
    "intermediate_size": 16384,
    "num_layers": 28,
    "text_hidden_dim": 2560,
}
GPU_CASES = {
    "wan-1.3b": wan(12, 8960, 30, 4096, FULL_CLIP),
    "wan-14b-wide": wan(40, 13824, 4, 4096, FULL_CLIP),
    "zimage-6b": Case("zimage", ZIMAGE_6B, FULL_PICTURE, 64),
    "krea2-13b": Case("krea2", KREA2_13B, FULL_PICTURE, 64),
    "minimax-wide": minimax(1, (48, 84)),
    # Small samples, on which launching the kernels takes longer than running them.
    "wan-still": wan(12, 8960, 30, 4096, (1, 64, 64)),
    "qwen-0.5b": Case("text", TEXT | {"num_hidden_layers": 24, "vocab_size": 151936}, (), 128),
}
CASES |= GPU_CASES
# It is only counted, never run.
WAN_14B = wan(40, 13824, 40, 4096, FULL_CLIP)


def layers_and_pairs_of_picture(case: Case) -> tuple[list[tuple[int, int, int]], float]:
    """Count as layers_and_pairs does. Krea 2's blocks for the caption alone, under 2% of its work, are left out."""
    config, both = case.config, case.tokens + case.text_rows
    if case.family == "zimage":
        width = config["dim"]
        sides = [width] * 4 + [width * 8 // 3] * 3
        runs = [both] * config["n_layers"] + [case.tokens, case.text_rows] * config["n_refiner_layers"]
    else:
        width = 128 * config["num_attention_heads"]
        sides = [width] * 3 + [128 * config["num_key_value_heads"]] * 2 + [config["intermediate_size"]] * 3
        runs = [both] * config["num_layers"]
    return [(rows, width, side) for rows in runs for side in sides], sum(rows * rows * width for rows in runs)


def layers_and_pairs(case: Case) -> tuple[list[tuple[int, int, int]], float]:
    """List the blocks' linear layers as rows, inputs and outputs; and sum attention's queries x keys x width."""
    config, text = case.config, case.text_rows
    if case.family == "text":
        width, hidden, blocks = config["hidden_size"], config["intermediate_size"], config["num_hidden_layers"]
        keys = width * config["num_key_value_heads"] // config["num_attention_heads"]
        layer = [(text, width, width), (text, width, keys)] * 2 + [(text, width, hidden)] * 3
        return layer * blocks, blocks * text * text / 2 * width
    if case.family in ("zimage", "krea2"):
        return layers_and_pairs_of_picture(case)
    if case.family == "minimax":
        rows, inner = case.tokens + 2 * config["sound_latents"] + text, 128 * config["num_attention_heads"]
        block = [(rows, config["hidden_size"], side) for side in (3 * inner, inner, 3 * config["ffn_dim"])]
        return block * config["num_layers"], config["num_layers"] * rows * rows * inner
    width, video = config["num_attention_heads"] * config["attention_head_dim"], case.tokens
    if case.family == "wan":
        block = [(video, width, width)] * 6 + [(text, width, width), (video, width, config["ffn_dim"])] * 2
        return block * config["num_layers"], config["num_layers"] * video * (video + text) * width
    both, doubles, singles = video + text, config["num_layers"], config["num_single_layers"]
    double = [(both, width, 3 * width), (both, width, width), (both, width, 4 * width), (both, 4 * width, width)]
    single = [(both, width, 7 * width), (both, 5 * width, width)]
    return double * doubles + single * singles, (doubles + singles) * both * both * width


def useful_flops(case: Case, method: str) -> float:
    """Count the blocks' products, and a text model's output layer, with nothing computed twice."""
    layers, pairs = layers_and_pairs(case)
    base = sum(2 * rows * inputs * outputs for rows, inputs, outputs in layers)
    if case.family == "text":
        base += 2 * case.text_rows * case.config["hidden_size"] * case.config["vocab_size"]
    adapters = sum(2 * rows * LORA_RANK * (inputs + outputs) for rows, inputs, outputs in layers)
    uncaptioned = base + 4 * pairs if case.config.get("guidance_loss", 1) > 1 else 0
    return (2 * base + 3 * adapters if method != "full" else 3 * base) + 3 * 4 * pairs + uncaptioned
