"""Describe pictures and clips with the released SmolVLM2, and compare tokens and time with transformers 5."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import av
import torch
from captioners import processed
from check_export import expect
from common import ROOT, save_tensors
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from torch import Tensor
from transformers import AutoModelForImageTextToText, AutoProcessor

RELEASED = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
INSTRUCTION = "Describe this in two sentences."


def frames_of(file: Path, count: int) -> Tensor:
    """Take frames at even intervals, as [T, H, W, 3]."""
    with av.open(str(file)) as container:
        frames = list(container.decode(video=0))
    chosen = [frames[(2 * index + 1) * len(frames) // (2 * count)] for index in range(min(count, len(frames)))]
    return torch.stack([torch.from_numpy(frame.to_ndarray(format="rgb24")) for frame in chosen])


def main() -> None:
    """Time both sides from the decoded frames to the last token, with the weights already loaded."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stills", type=Path, nargs="*", default=[], help="files of which one frame is described")
    parser.add_argument("--clips", type=Path, nargs="*", default=[])
    parser.add_argument("--frames", type=int, default=4)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "bench-captions")
    given = parser.parse_args()
    cases = {f"still {file.name}": frames_of(file, 1) for file in given.stills}
    cases |= {f"clip {file.name}": frames_of(file, given.frames) for file in given.clips}
    folder = snapshot_download(RELEASED, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    with tempfile.TemporaryDirectory() as name:
        inputs, outputs = Path(name) / "in.safetensors", Path(name) / "out.safetensors"
        save_tensors(inputs, cases)
        subprocess.run([given.program, folder, inputs, outputs, INSTRUCTION, str(given.tokens)], check=True)
        ours = load_file(outputs)

    processor = AutoProcessor.from_pretrained(folder)
    processor.image_processor.do_image_splitting = False
    model = AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)
    # Like the other side, it has read its weights once before the clock starts.
    for weight in model.parameters():
        weight.sum()
    for case, frames in cases.items():
        kind = "image" if len(frames) == 1 else "video"
        turns = [{"role": "user", "content": [{"type": kind}, {"type": "text", "text": INSTRUCTION}]}]
        prompt = processor.apply_chat_template(turns, add_generation_prompt=True)
        wall, cpu = time.perf_counter(), time.process_time()
        batch = processed(processor, prompt, frames, 1, INSTRUCTION)
        output = model.generate(**batch, max_new_tokens=given.tokens, do_sample=False, use_cache=True)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        written = output[0, batch.input_ids.shape[1] :]
        print(f"{case}: {processor.decode(written)!r}")
        pixels = ((batch.pixel_values + 1) * 127.5).round().flatten()
        expect(ours[f"{case}.prompt"].equal(batch.input_ids[0]), "the prompts are equal")
        expect(ours[f"{case}.pixels"].flatten().float().equal(pixels), "the pixels are equal")
        expect(ours[f"{case}.written"].equal(written), f"all {len(written)} tokens are equal")
        own_wall, own_cpu = ours[f"{case}.seconds"].tolist()
        print(f"Danlu took {own_wall:.1f} s: {own_wall / wall:.2f} of the time, {own_cpu / cpu:.2f} of the CPU time")


if __name__ == "__main__":
    main()
