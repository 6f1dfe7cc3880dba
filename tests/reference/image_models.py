"""Miniatures of Z-Image and Krea 2 with diffusers' results for them, two blocks at full width, and released shapes."""

import itertools
import math
import re
import shutil
from types import MappingProxyType

import torch
from common import GOLDEN, normal, randomise, save_json, save_tensors
from diffusers import (
    AutoencoderKL,
    AutoencoderKLQwenImage,
    FlowMatchEulerDiscreteScheduler,
    Krea2Pipeline,
    Krea2Transformer2DModel,
    ZImagePipeline,
    ZImageTransformer2DModel,
)
from diffusers.loaders import single_file_utils
from transformers import AutoTokenizer, Qwen3Config, Qwen3Model, Qwen3VLConfig, Qwen3VLModel

CAPTIONS = ["A red circle.", "雪地里的狐狸, " + "and a kite " * 9, ""]
SIGMAS = torch.tensor([0.2, 0.55, 0.9])
# Three by five tokens, so that Z-Image fills them and no split divides them.
HEIGHT, WIDTH, STEPS, GUIDANCE = 48, 80, 4, 3.0
QWEN = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 12}


def rounded(module):
    """Randomise, to values that bf16 holds, which halves the files."""
    randomise(module)
    return module.to(torch.bfloat16).float().eval()


def tokenizer():
    return AutoTokenizer.from_pretrained(GOLDEN / "qwen3" / "model")


class ZImage:
    name = "zimage"
    transformer_class = ZImageTransformer2DModel
    wide = MappingProxyType({"n_layers": 2, "n_refiner_layers": 1})
    wide_text = (7, 1, 2560)
    adapted = ("attention.to_q", "attention.to_out.0", "feed_forward.w2", "adaLN_modulation.0")
    convert = single_file_utils.convert_z_image_transformer_checkpoint_to_diffusers
    single_file_names = (
        (r"all_(\w+)\.2-1", r"\1"),
        (r"to_[qkv]", "qkv"),
        (r"to_out\.0", "out"),
        (r"norm_([qk])", r"\1_norm"),
    )

    @staticmethod
    def build():
        words = tokenizer()
        vae = AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 4,
            up_block_types=["UpDecoderBlock2D"] * 4,
            block_out_channels=[4, 4, 8, 8],
            latent_channels=4,
            norm_num_groups=2,
            scaling_factor=0.3611,
            shift_factor=0.1159,
            use_quant_conv=False,
            use_post_quant_conv=False,
        )
        transformer = ZImageTransformer2DModel(
            in_channels=4, dim=48, n_layers=2, n_refiner_layers=1, n_heads=3, cap_feat_dim=16, axes_dims=[4, 6, 6]
        )
        encoder = Qwen3Model(Qwen3Config(vocab_size=len(words), num_hidden_layers=3, rope_theta=1e6, **QWEN))
        scheduler = FlowMatchEulerDiscreteScheduler(shift=6.0)
        return ZImagePipeline(scheduler, rounded(vae), rounded(encoder), words, rounded(transformer))

    @staticmethod
    def load(folder):
        return ZImagePipeline.from_pretrained(folder, dtype=torch.float32)

    @staticmethod
    def encode_text(pipeline, caption):
        return pipeline.encode_prompt([caption], do_classifier_free_guidance=False)[0][0][:, None]

    @staticmethod
    def encode_picture(pipeline, pixels):
        posterior, config = pipeline.vae.encode(pixels).latent_dist, pipeline.vae.config
        mean = (posterior.mean - config.shift_factor) * config.scaling_factor
        return {"mean": mean[:, :, None], "deviation": posterior.std[:, :, None] * config.scaling_factor}

    @staticmethod
    def velocity(transformer, noisy, sigmas, texts):
        """The model answers with the way to the picture, at a time that runs from noise."""
        return -torch.stack(transformer(list(noisy), 1 - sigmas, [text[:, 0] for text in texts], return_dict=False)[0])

    @staticmethod
    def start(_pipeline, noise):
        return noise[None, :, 0]

    @staticmethod
    def lora_module(block, module):
        return f"layers.{block}.{module}", f"layers.{block}.{module}"


class Krea2:
    name = "krea2"
    transformer_class = Krea2Transformer2DModel
    wide = MappingProxyType({"num_layers": 2, "num_layerwise_text_blocks": 1, "num_refiner_text_blocks": 1})
    wide_text = (7, 12, 2560)
    adapted = ("attn.wk", "attn.gate", "attn.wo", "mlp.down")
    convert = single_file_utils.convert_krea2_transformer_checkpoint_to_diffusers
    single_file_names = (
        ("^img_in", "first"),
        ("^time_embed.linear_1", "tmlp.0"),
        ("^time_embed.linear_2", "tmlp.2"),
        ("^time_mod_proj", "tproj.1"),
        ("^txt_in.norm.weight", "txtmlp.0.scale"),
        ("^txt_in.linear_1", "txtmlp.1"),
        ("^txt_in.linear_2", "txtmlp.3"),
        ("^text_fusion", "txtfusion"),
        ("^transformer_blocks", "blocks"),
        ("^final_layer.scale_shift_table", "last.modulation.lin"),
        ("^final_layer.norm.weight", "last.norm.scale"),
        ("^final_layer", "last"),
        ("scale_shift_table", "mod.lin"),
        (r"to_out\.0", "wo"),
        ("to_gate", "gate"),
        ("to_([qkv])", r"w\1"),
        ("norm_([qk]).weight", r"qknorm.\1norm.scale"),
        ("norm1.weight", "prenorm.scale"),
        ("norm2.weight", "postnorm.scale"),
        (r"\.ff\.", ".mlp."),
    )

    @classmethod
    def build(cls):
        words = tokenizer()
        vae = AutoencoderKLQwenImage(
            base_dim=2, z_dim=4, num_res_blocks=1, latents_mean=[0.1, -0.4, 0.7, 0], latents_std=[1.5, 0.7, 2, 1.1]
        )
        transformer = Krea2Transformer2DModel(
            in_channels=16,
            num_layers=2,
            attention_head_dim=12,
            num_attention_heads=4,
            num_key_value_heads=2,
            intermediate_size=40,
            timestep_embed_dim=16,
            text_hidden_dim=16,
            num_text_layers=2,
            text_num_attention_heads=2,
            text_num_key_value_heads=2,
            text_intermediate_size=24,
            num_layerwise_text_blocks=1,
            num_refiner_text_blocks=1,
            axes_dims_rope=(4, 4, 4),
        )
        rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [2, 2, 2], "mrope_interleaved": True}
        tower = {"depth": 1, "hidden_size": 4, "intermediate_size": 4, "num_heads": 1, "out_hidden_size": 16}
        config = Qwen3VLConfig(
            text_config={"vocab_size": len(words), "num_hidden_layers": 4, "rope_parameters": rope, **QWEN},
            vision_config={"patch_size": 2, "num_position_embeddings": 4, "deepstack_visual_indexes": [], **tower},
        )
        scheduler = FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True, max_image_seq_len=6400)
        parts = scheduler, rounded(vae), rounded(Qwen3VLModel(config)), words, rounded(transformer)
        return cls.counted(Krea2Pipeline(*parts, text_encoder_select_layers=(1, 3)))

    @staticmethod
    def counted(pipeline):
        """Its counts of the template's tokens are those of the released tokenizer."""
        pipeline.prompt_template_encode_start_idx = len(
            pipeline.tokenizer.encode(pipeline.prompt_template_encode_prefix)
        )
        suffix = pipeline.tokenizer.encode(pipeline.prompt_template_encode_suffix)
        pipeline.prompt_template_encode_num_suffix_tokens = len(suffix)
        return pipeline

    @classmethod
    def load(cls, folder):
        return cls.counted(Krea2Pipeline.from_pretrained(folder, dtype=torch.float32))

    @staticmethod
    def encode_text(pipeline, caption):
        states, mask = pipeline.get_text_hidden_states(caption)
        return states[mask]

    @staticmethod
    def encode_picture(pipeline, pixels):
        config = pipeline.vae.config
        mean, deviation = (torch.tensor(each).view(-1, 1, 1, 1) for each in (config.latents_mean, config.latents_std))
        return {"latents": (pipeline.vae.encode(pixels[:, :, None]).latent_dist.mean - mean) / deviation}

    @staticmethod
    def velocity(transformer, noisy, sigmas, texts):
        rows, columns = noisy.shape[3] // 2, noisy.shape[4] // 2
        pad = torch.nn.utils.rnn.pad_sequence
        mask = pad([torch.ones(len(text), dtype=torch.bool) for text in texts], batch_first=True)
        positions = Krea2Pipeline.prepare_position_ids(mask.shape[1], rows, columns, noisy.device)
        patches = torch.nn.functional.pixel_unshuffle(noisy[:, :, 0], 2).flatten(2).mT
        output = transformer(patches, pad(texts, batch_first=True), sigmas, positions, mask).sample
        return torch.nn.functional.pixel_shuffle(output.mT.unflatten(2, (rows, columns)), 2)[:, :, None]

    @staticmethod
    def start(pipeline, noise):
        return pipeline._pack_latents(noise[None, :, 0], 1, noise.shape[0], *noise.shape[2:])

    @staticmethod
    def lora_module(block, module):
        theirs = {
            "attn.wk": "attn.to_k",
            "attn.gate": "attn.to_gate",
            "attn.wo": "attn.to_out.0",
            "mlp.down": "ff.down",
        }
        return f"blocks.{block}.{module}", f"transformer_blocks.{block}.{theirs[module]}"


FAMILIES = (ZImage, Krea2)


def draw(family, pipeline, noise, prompt=CAPTIONS[0]):
    """Draw a picture as Danlu stores one. diffusers counts guidance from 0."""
    pipeline.set_progress_bar_config(disable=True)
    settings = {"height": 8 * noise.shape[2], "width": 8 * noise.shape[3], "guidance_scale": GUIDANCE - 1}
    start = family.start(pipeline, noise)
    picture = pipeline(prompt, latents=start, num_inference_steps=STEPS, output_type="pt", **settings).images[0]
    return (2 * picture - 1)[:, None]


def write_miniature(family):
    folder = GOLDEN / family.name
    shutil.rmtree(folder / "model", ignore_errors=True)
    family.build().to(torch.bfloat16).save_pretrained(folder / "model")
    pipeline = family.load(folder / "model")
    with torch.no_grad():
        texts = [family.encode_text(pipeline, caption) for caption in CAPTIONS]
        pixels = (normal("pixels", 1, 3, HEIGHT, WIDTH) * 60 + 128).clamp(0, 255).byte()
        results = {"pixels": pixels[0].permute(1, 2, 0)} | {f"text.{index}": text for index, text in enumerate(texts)}
        encoded = family.encode_picture(pipeline, pixels / 127.5 - 1)
        results |= {f"encoded.{name}": values for name, values in encoded.items()}

    latents, noise = (normal(name, 3, 4, 1, HEIGHT // 8, WIDTH // 8) for name in ("latents", "noise"))
    velocity = family.velocity(pipeline.transformer, latents.lerp(noise, SIGMAS.view(3, 1, 1, 1, 1)), SIGMAS, texts)
    losses = (velocity - (noise - latents)).square().flatten(1).mean(1)
    losses.sum().backward()
    results |= {"latents": latents, "noise": noise, "sigma": SIGMAS, "velocity": velocity, "loss": losses}
    for name, weight in pipeline.transformer.named_parameters():
        some = weight.grad.flatten()[:: max(1, weight.numel() // 48) | 1]
        results[f"grad.{name}"] = torch.cat([weight.grad.norm()[None], some])

    lora = {}
    for block in range(2):
        for module in family.adapted:
            ours, theirs = family.lora_module(block, module)
            outputs, inputs = pipeline.transformer.get_submodule(theirs).weight.shape
            lora[f"diffusion_model.{ours}.lora_A.weight"] = 0.2 * normal(ours + "A", 2, inputs)
            lora[f"diffusion_model.{ours}.lora_B.weight"] = 0.2 * normal(ours + "B", outputs, 2)
    save_tensors(folder / "adapter.safetensors", lora)
    results["picture"] = draw(family, pipeline, noise[0])[:, :, ::2, ::2]
    pipeline.load_lora_weights(lora)
    results["adapted_picture"] = draw(family, pipeline, noise[0])[:, :, ::2, ::2]
    with torch.no_grad():
        noisy = latents.lerp(noise, SIGMAS.view(3, 1, 1, 1, 1))
        results["adapted_velocity"] = family.velocity(pipeline.transformer, noisy, SIGMAS, texts)
    save_tensors(folder / "results.safetensors", results)


def seeded(name, shape):
    """Draw a tensor that the tests can draw too: its seed is a checksum of its name."""
    seed = sum(place * byte for place, byte in enumerate(name.encode(), 1))
    values = torch.randn(tuple(shape), generator=torch.Generator().manual_seed(seed))
    return values.div_(math.sqrt(shape[-1])) if len(shape) == 2 else values.mul_(0.5)


@torch.no_grad()
def write_wide_blocks(family):
    with torch.device("meta"):
        transformer = family.transformer_class(**family.wide)
    weights = {name: seeded(name, weight.shape) for name, weight in transformer.state_dict().items()}
    transformer.load_state_dict(weights, assign=True)
    noisy, text = seeded("noisy", (1, 16, 1, 4, 6)), seeded("text", family.wide_text)
    velocity = family.velocity(transformer, noisy, torch.tensor([0.6]), [text])
    save_tensors(GOLDEN / family.name / "wide.safetensors", {"velocity": velocity})


def write_shapes(family):
    """List the first of each run of blocks, under diffusers' names."""
    with torch.device("meta"):
        weights = family.transformer_class().state_dict()
    first = {name: list(weight.shape) for name, weight in weights.items() if not _is_repeat(name)}
    counts = {"tensors": len(weights), "parameters": sum(weight.numel() for weight in weights.values())}
    save_json(GOLDEN / family.name / "released.json", counts | {"shapes": first})


def _is_repeat(name):
    parts = name.split(".")
    return any(
        before.endswith(("layers", "blocks", "refiner")) and index != "0" for before, index in itertools.pairwise(parts)
    )


def write_single_file_names(family):
    """Store the names of the makers' or ComfyUI's single file, having checked them with diffusers' converter."""
    weights = family.load(GOLDEN / family.name / "model").transformer.state_dict()
    single, sources = {}, {}
    for name, weight in weights.items():
        stored = name
        for pattern, replacement in family.single_file_names:
            stored = re.sub(pattern, replacement, stored)
        flat = weight.flatten() if stored.endswith(".mod.lin") else weight
        single[stored] = torch.cat([single[stored], flat]) if stored in single else flat
        sources.setdefault(stored, []).append(name)
    converted = family.convert(single)
    assert converted.keys() == weights.keys()
    assert all(converted[name].equal(weight) for name, weight in weights.items())
    save_json(GOLDEN / family.name / "single_file.json", sources)


if __name__ == "__main__":
    for each in FAMILIES:
        write_miniature(each)
        write_wide_blocks(each)
        write_shapes(each)
        write_single_file_names(each)
