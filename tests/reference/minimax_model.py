"""A miniature of MiniMax-H3 with diffusers' results for it, and the released shapes. Run minimax_codec.py first."""

import json
import re
import shutil
from unittest import mock

import torch
from common import GOLDEN, normal, randomise, save_json, save_tensors
from diffusers import (
    AutoencoderKLMiniMaxH3,
    AutoencoderKLMiniMaxH3Audio,
    MiniMaxH3ModularPipeline,
    MiniMaxH3Scheduler,
    MiniMaxH3Transformer3DModel,
)
from diffusers.loaders.single_file_utils import convert_minimax_h3_transformer_checkpoint_to_diffusers
from diffusers.modular_pipelines.minimax_h3 import before_denoise, encoders
from PIL import Image
from transformers import (
    AutoTokenizer,
    Qwen2VLImageProcessor,
    Qwen3VLConfig,
    Qwen3VLForConditionalGeneration,
    Qwen3VLProcessor,
    Qwen3VLVideoProcessor,
)

FOLDER = GOLDEN / "minimax"
MODEL = FOLDER / "model"
CAPTIONS = ["A red circle.", "A fox says <d>[Chinese] 你好</d> a <b <|cutoff|>, " + "and a kite " * 3, " "]
# Two by three tokens in each of seven latent frames.
FRAMES, HEIGHT, WIDTH, STEPS = 22, 32, 48, 3
SIGMAS, GUIDANCE, SOUND_WEIGHT = (0.9, 0.55, 0.2), 3.0, 0.7
# Qwen's added tokens from the first that matters, and MiniMax's. As in the release, only the config names the latter.
QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|vision_pad|>", "<|image_pad|>", "<|video_pad|>"]
QWEN_TOKENS += [f"<|unused_{index}|>" for index in range(12)]
OWN_TOKENS = ["<d>", "</d>", "<|cutoff|>", "<|lyrics_start|>", "<|lyrics_end|>", "<|caption_start|>", "<|caption_end|>"]
ADAPTED = {"attn.qkv_proj": (144, 16), "attn.out_proj": (16, 48), "mlp.fc1": (64, 16), "mlp.fc2": (16, 32)}
# From diffusers' names to the makers'. diffusers' own conversion checks them.
MAKERS_NAMES = (
    (r"^transformer_blocks", "blocks"),
    (r"refiner_blocks", "blocks"),
    (r"^(audio_)?proj_in", lambda found: (found[1] or "video_") + "patch_proj"),
    (r"^(audio_)?proj_out", lambda found: f"final_layer.{found[1] or 'video_'}out"),
    (r"^context_embedder", "condition_proj"),
    (r"linear_1", "proj_in"),
    (r"linear_2", "proj_out"),
    (r"^norm_out\.norm", "final_layer.norm"),
    (r"^norm_out\.linear", "final_layer.adaln_proj.linear"),
    (r"norm_([qk])\.", r"\1_norm."),
    (r"to_out\.0", "out_proj"),
    (r"to_[qkv]", "qkv_proj"),
    (r"ff\.net\.0\.proj", "mlp.fc1"),
    (r"ff\.net\.2", "mlp.fc2"),
)


def makers_weights(weights, config, layout="stacked"):
    """Join and rename diffusers' tensors, and see that its conversion gives them back."""
    joined = {}
    for name, tensor in weights.items():
        if re.search(r"to_[kv]\.", name):
            continue
        value = tensor
        if "to_q" in name:
            parts = [weights[name.replace("to_q", part)] for part in ("to_q", "to_k", "to_v")]
            heads = [part.unflatten(0, (config["num_attention_heads"], -1)) for part in parts]
            value = torch.stack(heads, 0 if layout == "stacked" else 1).flatten(0, 2)
        elif "net.0.proj" in name:
            value = torch.cat(tensor.chunk(2)[::-1])
        key = name
        for pattern, replacement in MAKERS_NAMES:
            key = re.sub(pattern, replacement, key)
        joined[key] = value
    back = convert_minimax_h3_transformer_checkpoint_to_diffusers(dict(joined), config, layout)
    assert back.keys() == weights.keys()
    assert all(
        back[name].shape == each.shape and (each.is_meta or back[name].equal(each)) for name, each in weights.items()
    )
    return joined


def write_tokenizer():
    """Take the miniature Qwen3's pieces, with the added tokens in the released order."""
    description = json.loads((GOLDEN / "qwen3" / "model" / "tokenizer.json").read_text(encoding="utf-8"))
    first = len(description["model"]["vocab"])
    pattern = description["added_tokens"][0]
    tokens = ["<|endoftext|>", *QWEN_TOKENS]
    description["added_tokens"] = [pattern | {"id": first + at, "content": each} for at, each in enumerate(tokens)]
    (MODEL / "tokenizer").mkdir(parents=True)
    text = json.dumps(description, ensure_ascii=False, separators=(",", ":"))
    (MODEL / "tokenizer" / "tokenizer.json").write_text(text + "\n", encoding="utf-8")
    config = {"tokenizer_class": "Qwen2Tokenizer", "additional_special_tokens": OWN_TOKENS}
    save_json(MODEL / "tokenizer" / "tokenizer_config.json", config)
    return AutoTokenizer.from_pretrained(MODEL / "tokenizer")


def write_model():
    """Write diffusers' folder, with links to the two VAEs."""
    shutil.rmtree(MODEL, ignore_errors=True)
    words = write_tokenizer()
    start = words.convert_tokens_to_ids(QWEN_TOKENS[0])
    text = {"vocab_size": len(words), "hidden_size": 8, "intermediate_size": 16, "num_hidden_layers": 3}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [4, 2, 2]}
    vision = {"depth": 2, "hidden_size": 8, "intermediate_size": 8, "num_heads": 1, "patch_size": 4}
    vision |= {"out_hidden_size": 8, "num_position_embeddings": 16, "deepstack_visual_indexes": [0]}
    ids = {"vision_start_token_id": start, "vision_end_token_id": start + 1}
    ids |= {"image_token_id": start + 3, "video_token_id": start + 4}
    encoder = Qwen3VLForConditionalGeneration(Qwen3VLConfig(text_config=text, vision_config=vision, **ids))
    transformer = MiniMaxH3Transformer3DModel(
        num_attention_heads=3,
        attention_head_dim=16,
        hidden_size=16,
        num_layers=2,
        num_refiner_layers=1,
        ffn_dim=32,
        in_channels=6,
        audio_in_channels=8,
        text_dim=8,
        freq_dim=8,
        time_embed_hidden_dim=12,
        time_embed_dim=4,
        rope_freq_dim=2,
    )
    for name, module in (("text_encoder", encoder), ("transformer", transformer)):
        randomise(module)
        torch.nn.Module.to(module, torch.bfloat16).save_pretrained(MODEL / name)
    (MODEL / "text_encoder" / "generation_config.json").unlink(missing_ok=True)
    for name in ("vae", "audio_vae"):
        (MODEL / name).symlink_to(f"../../minimax_codec/{name}")
    save_json(MODEL / "model_index.json", {"_class_name": "MiniMaxH3ModularPipeline"})


class MiniaturePipeline(MiniMaxH3ModularPipeline):
    """The pipeline without its limits for the released model."""

    min_duration = 0.0
    text_encoder_layer = 2


def load_pipeline(folder=MODEL):
    """Load in fp32. A picture has at least 64 features, as for the release."""
    words = AutoTokenizer.from_pretrained(folder / "tokenizer")
    sizes = {"shortest_edge": 64 * 8 * 8, "longest_edge": 16384 * 8 * 8}
    pictures = Qwen2VLImageProcessor(patch_size=4, size=sizes, image_mean=[0.5] * 3, image_std=[0.5] * 3)
    pipeline = MiniaturePipeline()
    pipeline.update_components(
        transformer=MiniMaxH3Transformer3DModel.from_pretrained(folder / "transformer", dtype=torch.float32),
        text_encoder=Qwen3VLForConditionalGeneration.from_pretrained(folder / "text_encoder", dtype=torch.float32),
        tokenizer=words,
        processor=Qwen3VLProcessor(pictures, words, Qwen3VLVideoProcessor()),
        vae=AutoencoderKLMiniMaxH3.from_pretrained(folder / "vae", dtype=torch.float32),
        audio_vae=AutoencoderKLMiniMaxH3Audio.from_pretrained(folder / "audio_vae", dtype=torch.float32),
        scheduler=MiniMaxH3Scheduler(shift=12.0),
        audio_scheduler=MiniMaxH3Scheduler(shift=3.0),
    )
    pipeline.set_progress_bar_config(disable=True)
    return pipeline


def start_pixels():
    """Return [H, W, 3] bytes."""
    return (normal("start", HEIGHT, WIDTH, 3) * 60 + 128).clamp(0, 255).to(torch.uint8)


def sampling_noise():
    """Return the tensors of a file for `danlu-cli sample --noise`."""
    return {"noise": normal("noise", 6, 7, HEIGHT // 8, WIDTH // 8), "sound_noise": normal("sound_noise", 2, 8, 37)}


def generate(pipeline, caption, *, with_start=False):
    """Return the video [3, T, H, W], the sound [2, samples], the text's states and their tags."""
    noise = sampling_noise()
    request = {"image": Image.fromarray(start_pixels().numpy())} if with_start else {}
    request |= {"prompt": caption, "height": HEIGHT, "width": WIDTH, "num_frames": FRAMES, "output_type": "pt"}
    # Only a keyframe's noise is still drawn, and Danlu takes the last frame's for it. diffusers counts one more step.
    with mock.patch.object(before_denoise, "randn_tensor", lambda *_, **__: noise["noise"][None, :, -1:]):
        state = pipeline(
            **request, latents=noise["noise"][None], audio_latents=noise["sound_noise"], num_inference_steps=STEPS + 1
        )
    video = state.get("videos")[0].transpose(0, 1) * 2 - 1
    return video, state.get("audio")[0], state.get("prompt_embeds")[0], state.get("text_token_tags")


def predict(transformer, noisy, sigma, text, tags, keyframe):
    """Lay out one sample as the pipeline does, and return the picture's and the sound's tokens."""
    picture, sound = noisy
    anchors = () if keyframe is None else ("first",)
    pack = before_denoise.MiniMaxH3PrepareLayoutStep.build_packed_sequence
    *layout, held, _ = pack(tags, *picture.shape[1:], sound.shape[2], (1, 2, 2), 2, 2, 0, anchors)
    level = sigma / (12 - 11 * sigma)
    times = (1 - sigma, 1 - 3 * level / (1 + 2 * level), max(1 - sigma, 0.999), 1.0)
    timing = before_denoise.MiniMaxH3SetTimestepsStep.build_row_timesteps(*layout[2:4], held, 0, len(text), *times)
    rows = picture_tokens(picture if keyframe is None else torch.cat([keyframe, picture], 1))
    names = ("position_ids", "token_tags", "video_indices", "audio_indices", "text_indices")
    given = dict(zip(names, layout, strict=True))
    video, audio = transformer(rows[None], sound_tokens(sound)[None], text[None], *timing, **given, return_dict=False)
    return video[0, held:], audio[0]


def picture_tokens(latents):
    return before_denoise.patchify_video_latents(latents[None], (1, 2, 2))


def sound_tokens(latents):
    return latents.mT.flatten(0, 1)


def training_results(transformer, encoded):
    """Score three samples: one plain, one with a keyframe and a mask, and one silent."""
    results = {"train.mask": normal("mask", 7, 2, 6).sigmoid(), "train.sigma": torch.tensor(SIGMAS)}
    for name, shape in (("picture", (6, 7, 2, 6)), ("sound", (2, 8, 5))):
        results |= {f"train.{name}{kind}": normal(name + kind, 3, *shape) for kind in ("", "_noise")}
    results["train.keyframe"] = normal("keyframe", 6, 1, 2, 6)
    for scale in (1.0, GUIDANCE):
        losses = []
        for slot, (sigma, text) in enumerate(zip(SIGMAS, ("0", "start", "1"), strict=True)):
            level = sigma / (12 - 11 * sigma)
            clean = [results[f"train.{name}"][slot] for name in ("picture", "sound")]
            noise = [results[f"train.{name}_noise"][slot] for name in ("picture", "sound")]
            noisy = list(map(torch.lerp, clean, noise, (sigma, 3 * level / (1 + 2 * level))))
            keyframe = results["train.keyframe"] if slot == 1 else None
            found = predict(transformer, noisy, sigma, *encoded[text], keyframe)
            with torch.no_grad():
                plain = predict(transformer, noisy, sigma, *encoded["2"], keyframe)
            velocities = (picture_tokens(clean[0] - noise[0]), sound_tokens(clean[1] - noise[1]))
            # musubi-tuner's target. Danlu's loss is that one's, over the square of the scale.
            targets = [start + scale * (end - start) for start, end in zip(plain, velocities, strict=True)]
            picture, sound = ((one - other).square() / scale**2 for one, other in zip(found, targets, strict=True))
            mask = picture_tokens(results["train.mask"].expand(6, -1, -1, -1)) if slot == 1 else 1
            losses.append((picture * mask).mean() + (SOUND_WEIGHT if slot < 2 else 0) * sound.mean())
            results[f"train.prediction.{slot}"] = torch.cat([each.flatten() for each in found])
        results["train.plain_losses" if scale == 1 else "train.losses"] = torch.stack(losses)
    results["train.losses"].mean().backward()
    gradients = {name: weight.grad for name, weight in transformer.named_parameters()}
    return results | {f"gradient.{name}": each for name, each in makers_weights(gradients, transformer.config).items()}


def random_lora():
    """Draw a LoRA under the names that Danlu exports."""
    lora = {}
    for block in range(2):
        for module, (outputs, inputs) in ADAPTED.items():
            name = f"diffusion_model.blocks.{block}.{module}"
            lora[f"{name}.lora_A.weight"] = (normal(name + "A", 2, inputs) / inputs**0.5).half().float()
            lora[f"{name}.lora_B.weight"] = (normal(name + "B", outputs, 2) / 2).half().float()
    return lora


def write_results():
    """Keep every 61st value of a video, and every 47th of its sound."""
    pipeline = load_pipeline()
    results = sampling_noise() | {"start": start_pixels()}
    encoded = {}

    def keep(name, video, sound, *text):
        results.update({f"{name}.video": video.flatten()[::61], f"{name}.sound": sound.flatten()[::47]})
        return text

    with torch.no_grad():
        for index, caption in enumerate(CAPTIONS):
            ids = pipeline.tokenizer(caption, add_special_tokens=False)["input_ids"]
            states = encoders.get_qwen3vl_prompt_embeds(pipeline.text_encoder, pipeline.processor, ids, {}, 2)[0]
            encoded[str(index)] = (states, torch.ones(len(ids), dtype=torch.long))
        keep("plain", *generate(pipeline, CAPTIONS[1]))
        encoded["start"] = keep("start", *generate(pipeline, CAPTIONS[1], with_start=True))
    results |= {f"text.{name}": states for name, (states, _) in encoded.items()}
    results["text.start_tags"] = encoded["start"][1]
    results |= training_results(pipeline.transformer, encoded)

    save_tensors(FOLDER / "adapter.safetensors", {name: each.half() for name, each in random_lora().items()})
    pipeline.load_lora_weights(random_lora())
    with torch.no_grad():
        keep("lora", *generate(pipeline, CAPTIONS[1]))
    theirs = {f"transformer.{name}": each.half() for name, each in pipeline.transformer.state_dict().items()}
    theirs = {name.replace(".default_0", ""): each for name, each in theirs.items() if "lora_" in name}
    save_tensors(FOLDER / "diffusers_adapter.safetensors", theirs)
    save_tensors(FOLDER / "results.safetensors", results)
    save_json(FOLDER / "cases.json", {"captions": CAPTIONS, "steps": STEPS})


def write_shapes():
    """List the released tensors, with the first of each stack of layers standing for all."""
    text = {"hidden_size": 5120, "intermediate_size": 25600, "num_hidden_layers": 64, "num_attention_heads": 64}
    text |= {"num_key_value_heads": 8}
    with torch.device("meta"):
        transformer = MiniMaxH3Transformer3DModel()
        encoder = Qwen3VLForConditionalGeneration(
            Qwen3VLConfig(text_config=text, vision_config={"out_hidden_size": 5120})
        )
    lists = {"diffusers": transformer.state_dict(), "encoder": encoder.state_dict()}
    lists["makers"] = makers_weights(lists["diffusers"], transformer.config) | {"rope.inv_freq": torch.empty(16)}
    brief = {}
    for key, tensors in lists.items():
        brief[key] = {}
        for name, tensor in tensors.items():
            pattern = re.sub(r"(blocks|layers|list)\.\d+\.", r"\1.*.", name)
            brief[key].setdefault(pattern, {"count": 0, "shape": list(tensor.shape)})["count"] += 1
    save_json(FOLDER / "released.json", brief)


if __name__ == "__main__":
    torch.set_num_threads(1)
    write_model()
    write_results()
    write_shapes()
