"""Train the miniature MiniMax-H3 with danlu-cli, and check that diffusers takes the exports."""

import argparse
import json
import math
import re
import shutil
import tempfile
from pathlib import Path

import torch
from check_export import SMALLEST_CHANGE, TOLERANCE, Danlu, expect, largest_difference
from common import ROOT, save_tensors
from minimax_model import CAPTIONS, FOLDER, MODEL, STEPS, generate, load_pipeline, sampling_noise
from peft import get_peft_model_state_dict
from safetensors.torch import load_file
from transformers import AutoTokenizer

INDEXES = {
    "makers": "FL2VA/transformer/model.safetensors.index.json",
    "diffusers": "transformer/diffusion_pytorch_model.safetensors.index.json",
    "encoder": "text_encoder/model.safetensors.index.json",
}
# The releases keep these in fp32, and all else in bf16.
FULL_PRECISION = r"rope|time_embedder|.*_patch_proj|final_layer\.(video|audio)_out|(audio_)?proj_(in|out)"


def finetune(danlu, name, *settings):
    """Return the export folder."""
    small = ["data.width=32", "data.height=32", "train.steps=3", "train.learning_rate=0.01", "parallel.sequence=2"]
    words = [f"output={danlu.folder / name}", f"model.path={MODEL}", *small, *settings]
    danlu.run("train", "job.toml", *(word for setting in words for word in ("--set", setting)))
    return danlu.folder / name / "export"


def compare(danlu, pipeline, untrained, *arguments):
    """Draw the same in both."""
    request = ["--prompt", CAPTIONS[1], "--steps", str(STEPS), "--noise", "noise.safetensors"]
    danlu.run("sample", *map(str, arguments), *request, "--output", "v.safetensors")
    ours = load_file(danlu.folder / "v.safetensors")
    for name, theirs, before in zip(("video", "sound"), generate(pipeline, CAPTIONS[1]), untrained, strict=False):
        # The miniature's sound is faint, so each is measured against its own peak.
        peak = float(before.abs().max())
        difference, change = largest_difference(ours[name], theirs) / peak, largest_difference(theirs, before) / peak
        expect(difference < TOLERANCE, f"the {name} differs from diffusers' by {difference:.1e}")
        expect(change > SMALLEST_CHANGE, f"training changed it by {change:.1e}")


def check_exports(danlu):
    """A LoRA, and a full finetune."""
    pipeline = load_pipeline()
    untrained = generate(pipeline, CAPTIONS[1])
    file = finetune(danlu, "lora") / "adapter.safetensors"
    pipeline.load_lora_weights(file, adapter_name="ours")
    # diffusers has three layers for the one of queries, keys and values.
    wanted = sum(3 if "qkv_proj" in name else 1 for name in load_file(file))
    loaded = get_peft_model_state_dict(pipeline.transformer, adapter_name="ours")
    expect(len(loaded) == wanted, f"diffusers loads all of the LoRA, as {wanted} tensors")
    compare(danlu, pipeline, untrained, MODEL, "--lora", file)
    folder = finetune(danlu, "full", "train.method=full")
    compare(danlu, load_pipeline(folder), untrained, folder)


def check_lists(repository):
    """The lists that the tests use must be the makers' own."""
    for key, entries in json.loads((FOLDER / "released.json").read_text(encoding="utf-8")).items():
        index = json.loads((repository / INDEXES[key]).read_text(encoding="utf-8"))
        shapes = {
            name.replace("*", str(at)): each["shape"] for name, each in entries.items() for at in range(each["count"])
        }
        expect(shapes.keys() == index["weight_map"].keys(), f"the {len(shapes)} names of {INDEXES[key]} are ours")
        size = sum(math.prod(shape) * (4 if re.match(FULL_PRECISION, name) else 2) for name, shape in shapes.items())
        expect(size == index["metadata"]["total_size"], f"so are its {size} bytes")


def check_tokens(danlu, repository):
    """Encode with the makers' vocabulary, in the miniature with a table of as many rows."""
    folder = danlu.folder / "released-vocabulary"
    shutil.copytree(MODEL, folder, ignore=shutil.ignore_patterns("tokenizer"))
    shutil.copytree(repository / "tokenizer", folder / "tokenizer")
    config = json.loads((folder / "text_encoder/config.json").read_text(encoding="utf-8"))
    config["text_config"]["vocab_size"] = 151936
    (folder / "text_encoder/config.json").write_text(json.dumps(config), encoding="utf-8")
    weights = load_file(MODEL / "text_encoder/model.safetensors")
    tables = {name: torch.randn(151936, 8) for name in weights if "embed_tokens" in name or "lm_head" in name}
    save_tensors(folder / "text_encoder/model.safetensors", weights | tables)
    expect(AutoTokenizer.from_pretrained(folder / "tokenizer").convert_tokens_to_ids("<d>") == 151669, "<d> is 151669")
    compare(danlu, load_pipeline(folder), generate(load_pipeline(), CAPTIONS[1]), folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", type=Path, default=ROOT / "build/bin/danlu-cli")
    parser.add_argument("--makers", type=Path, help="a checkout of MiniMax-AI/MiniMax-H3, which has no weights")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
        program = Danlu(options.cli.resolve(), Path(scratch), torch.zeros(1))
        save_tensors(program.folder / "noise.safetensors", sampling_noise())
        check_exports(program)
        if options.makers:
            check_lists(options.makers)
            check_tokens(program, options.makers)
