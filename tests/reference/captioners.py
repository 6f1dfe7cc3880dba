"""Miniatures of Qwen3-VL and SmolVLM2, with what transformers' processors and models make of pictures.

It needs transformers 5, torchvision 0.25, Pillow 13 and num2words. transformers 4.57 gives SmolVLM2's patches the
positions of their neighbours.
"""

import json
from pathlib import Path

import torch
import transformers as hf
from common import GOLDEN, randomise, save_json, save_tensors
from tokenizers import Tokenizer
from torch import Tensor
from transformers.video_utils import VideoMetadata

FOLDER = GOLDEN / "captioners"
INSTRUCTION, TOKENS, FPS, STRIDE = "Which circle?", 8, 2, 97
# Frames, height and width. They are enlarged, shrunk, and left with an odd frame over.
CASES = {"small": (1, 21, 50), "large": (1, 420, 200), "clip": (5, 30, 44), "long": (16, 150, 130)}
DECODER = {"hidden_size": 24, "intermediate_size": 32, "num_attention_heads": 4, "num_key_value_heads": 2}
DECODER |= {"num_hidden_layers": 3, "head_dim": 16}
QWEN_TOKENS = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
SMOL_TOKENS = ["<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>"]
# What each model's chat template writes around a still and around a clip.
PROMPTS = {
    "qwen3_vl": "<|im_start|>user\n<|vision_start|><|{kind}_pad|><|vision_end|>{text}<|im_end|>\n"
    "<|im_start|>assistant\n",
    "smolvlm": "<|im_start|>User:{space}<{kind}>{text}<end_of_utterance>\nAssistant:",
}
HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def pattern(frames: int, height: int, width: int) -> Tensor:
    """Draw pictures that the tests can draw too."""
    t, y, x, c = torch.meshgrid(*map(torch.arange, (frames, height, width, 3)), indexing="ij")
    return ((29 * t + 5 * y + 3 * x + 83 * c + x * y % 31) % 256).to(torch.uint8)


def tokenizer_with(folder: Path, special: list[str], words: tuple[str, ...] = ()) -> hf.PreTrainedTokenizerFast:
    """Write the miniature chat model's tokenizer with more tokens."""
    tokenizer = Tokenizer.from_file(str(GOLDEN / "text_model" / "tokenizer.json"))
    tokenizer.add_special_tokens(special)
    tokenizer.add_tokens(list(words))
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return hf.PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def qwen_model(tokenizer: hf.PreTrainedTokenizerFast, text: dict, vision: dict, tied: bool) -> hf.PreTrainedModel:
    """Build a random Qwen3-VL."""
    rope = {"rope_type": "default", "rope_theta": 50.0, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    text = text | {"vocab_size": len(tokenizer), "rope_parameters": rope}
    vision = vision | {"hidden_size": 16, "intermediate_size": 24, "num_heads": 2, "num_position_embeddings": 25}
    keys = ("vision_start_token_id", "vision_end_token_id", "image_token_id", "video_token_id")
    config = hf.Qwen3VLConfig(
        text_config=text,
        vision_config=vision | {"out_hidden_size": text["hidden_size"]},
        tie_word_embeddings=tied,
        **dict(zip(keys, tokenizer.convert_tokens_to_ids(QWEN_TOKENS), strict=True)),
    )
    model = hf.Qwen3VLForConditionalGeneration(config)
    randomise(model)
    return model.eval()


def qwen() -> tuple[hf.PreTrainedModel, hf.ProcessorMixin]:
    """Build the model, and a processor with Danlu's budgets of features."""
    tokenizer = tokenizer_with(FOLDER / "qwen3_vl", QWEN_TOKENS)
    model = qwen_model(tokenizer, DECODER, {"depth": 3, "patch_size": 4, "deepstack_visual_indexes": [0, 1]}, True)
    sizes = {"patch_size": 4, "merge_size": 2, "temporal_patch_size": 2} | HALVES
    stills = hf.Qwen2VLImageProcessor(size={"shortest_edge": 64 * 64, "longest_edge": 1024 * 64}, **sizes)
    clips = hf.Qwen3VLVideoProcessor(size={"shortest_edge": 2 * 128, "longest_edge": 2048 * 128}, **sizes)
    return model, hf.Qwen3VLProcessor(image_processor=stills, tokenizer=tokenizer, video_processor=clips)


def smol() -> tuple[hf.PreTrainedModel, hf.ProcessorMixin]:
    """Build the model, whose square is no multiple of its patches, as in the 2.2B release."""
    tokenizer = tokenizer_with(FOLDER / "smolvlm", SMOL_TOKENS)
    vision = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = hf.SmolVLMConfig(
        text_config=DECODER | {"model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config=vision | {"image_size": 34, "patch_size": 4},
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=0,
        tie_word_embeddings=False,
    )
    model = hf.SmolVLMForConditionalGeneration(config)
    randomise(model)
    square = {"max_image_size": {"longest_edge": 34}} | HALVES
    stills = hf.SmolVLMImageProcessorPil(size={"longest_edge": 4 * 34}, do_image_splitting=False, **square)
    clips = hf.SmolVLMVideoProcessor(size={"longest_edge": 4 * 34}, **square)
    return model.eval(), hf.SmolVLMProcessor(stills, tokenizer, clips, image_seq_len=16)


def processed(processor: hf.ProcessorMixin, prompt: str, frames: Tensor, fps: float, text: str) -> hf.BatchFeature:
    """Give a processor one picture or all frames of a clip, [T, H, W, 3]."""
    pictures, count = frames.permute(0, 3, 1, 2), len(frames)
    if count == 1:
        return processor(text=prompt.format(kind="image", space="", text=text), images=pictures[0], return_tensors="pt")
    about = VideoMetadata(total_num_frames=count, fps=fps, duration=count / fps, frames_indices=list(range(count)))
    return processor(
        text=prompt.format(kind="video", space=" ", text=text),
        videos=[[pictures]] if isinstance(processor, hf.SmolVLMProcessor) else [pictures],
        video_metadata=[about],
        do_sample_frames=False,
        return_tensors="pt",
    )


def write_results(name: str, model: hf.PreTrainedModel, processor: hf.ProcessorMixin) -> None:
    """Write each case's prompt, a sample of its pixels, and its first tokens with a sample of their logits."""
    model.save_pretrained(FOLDER / name)
    (FOLDER / name / "generation_config.json").unlink()
    results = {}
    for case, sizes in CASES.items():
        inputs = processed(processor, PROMPTS[name], pattern(*sizes), FPS, INSTRUCTION)
        options = {"do_sample": False, "eos_token_id": None, "output_logits": True, "return_dict_in_generate": True}
        output = model.generate(**inputs, max_new_tokens=TOKENS, **options)
        pixels = inputs.get("pixel_values", inputs.get("pixel_values_videos")).flatten()
        results[f"{case}.prompt"] = inputs.input_ids[0].short()
        results[f"{case}.pixels"] = ((pixels[::STRIDE] + 1) * 127.5).round().byte()
        results[f"{case}.written"] = output.sequences[0, -TOKENS:]
        results[f"{case}.logits"] = torch.cat(output.logits)[:, ::4]
    save_tensors(FOLDER / f"{name}.safetensors", results)


@torch.no_grad()
def write_fixed_captioner() -> None:
    """Write a Qwen3-VL in which each token all but decides the next, so that it writes one sentence for any picture."""
    words = ("The image shows a", " red circle that", " moves to the left.")
    tokenizer = tokenizer_with(FOLDER / "fixed", QWEN_TOKENS, words)
    text = DECODER | {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = qwen_model(tokenizer, text, {"depth": 1, "patch_size": 16, "deepstack_visual_indexes": [0]}, False)
    decoder = model.model.language_model
    decoder.embed_tokens.weight.mul_(100)
    model.lm_head.weight.zero_()
    chain = tokenizer.encode("".join(("\n", *words, "<|im_end|>")))
    model.lm_head.weight[chain[1:]] = torch.nn.functional.normalize(decoder.embed_tokens.weight[chain[:-1]])
    model.bfloat16().save_pretrained(FOLDER / "fixed")
    (FOLDER / "fixed" / "generation_config.json").unlink()


def write_released_shapes() -> None:
    """Write Qwen3-VL-4B's config and count of parameters, and the shapes of all but its later blocks."""
    rope = {"rope_type": "default", "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    text = {"vocab_size": 151936, "hidden_size": 2560, "intermediate_size": 9728, "num_hidden_layers": 36}
    text |= {"num_attention_heads": 32, "num_key_value_heads": 8, "rope_theta": 5000000, "rope_scaling": rope}
    vision = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "out_hidden_size": 2560}
    vision |= {"deepstack_visual_indexes": [5, 11, 17]}
    config = {"text_config": text, "vision_config": vision, "tie_word_embeddings": True}
    with torch.device("meta"):
        model = hf.Qwen3VLForConditionalGeneration(hf.Qwen3VLConfig(**json.loads(json.dumps(config))))
    repeated = (".layers.", ".blocks.")
    shapes = {
        key: list(weight.shape)
        for key, weight in model.named_parameters()
        if ".0." in key or not any(part in key for part in repeated)
    }
    save_json(FOLDER / "released.json", {"config": config, "parameters": model.num_parameters(), "shapes": shapes})


if __name__ == "__main__":
    write_results("qwen3_vl", *qwen())
    write_results("smolvlm", *smol())
    write_fixed_captioner()
    write_released_shapes()
