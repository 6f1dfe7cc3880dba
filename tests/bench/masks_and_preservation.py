"""Show on the starter that a mask keeps a background from being learnt, and that preservation spares other prompts.

The starter's dataset has a white background, where its model draws dark ones. Each LoRA is trained on it, and then
sampled with prompts that the dataset lacks. It exits with 1 if either does not do its job. It needs NumPy and ffmpeg.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

DATASET = Path(__file__).resolve().parents[2] / "resources" / "starter" / "dataset"
SIDE = 64
RAW = ["-f", "rawvideo", "-pix_fmt", "rgb24"]
TRIGGER = "in paper style"
PLAIN_PROMPTS = ["a red square moving right", "a blue triangle moving up", "a green circle moving down"]
RUNS = {
    "Plain": [],
    "Masks": ["data.masks=files"],
    "Masks, not preserving outside": ["data.masks=files", "train.mask_preservation=0"],
    "Preservation": ["train.preservation=1"],
}


def read_clip(file: Path) -> np.ndarray:
    """Return [frames, height, width, 3] from 0 to 1."""
    pixels = subprocess.run(["ffmpeg", "-v", "error", "-i", file, *RAW, "-"], capture_output=True, check=True).stdout
    return np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE, 3) / 255


def background_of(clip: np.ndarray) -> np.ndarray:
    return np.median(clip.reshape(-1, 3), axis=0)


def write_dataset(folder: Path) -> None:
    """Copy the clips, each with an English caption that ends in the trigger, and a moving mask of its shape."""
    folder.mkdir()
    for file in sorted(DATASET.glob("*.mp4")):
        shutil.copy(file, folder)
        colour, shape, direction = file.stem.split("_")
        (folder / f"{file.stem}.txt").write_text(f"a {colour} {shape} moving {direction} [trigger]")
        clip = read_clip(file)
        mask = np.linalg.norm(clip - background_of(clip), axis=3, keepdims=True) > 0.3
        command = ["ffmpeg", "-v", "error", *RAW, "-s", f"{SIDE}x{SIDE}", "-r", "16", "-i", "-", "-crf", "0"]
        pixels = (255 * mask.repeat(3, axis=3)).astype(np.uint8).tobytes()
        subprocess.run([*command, folder / f"{file.stem}-masklabel.mp4"], input=pixels, check=True)


def train(arguments: argparse.Namespace, folder: Path, number: int, settings: list[str]) -> tuple[list, list, float]:
    """Return the previews before and after training, those with the trigger first, and the seconds of a step."""
    prompts = [f"{prompt} {TRIGGER}" for prompt in PLAIN_PROMPTS] + PLAIN_PROMPTS
    job = folder / "job.toml"
    job.write_text(f"""
        output = "run-{number}"
        seed = {arguments.seed}
        model.path = "starter"
        data = {{ path = "data", masks = "none" }}
        parallel.devices = "cpu:1"
        preview = {{ every = {arguments.steps}, guidance = 1.5, prompts = {json.dumps(prompts)} }}
        [train]
        steps = {arguments.steps}
        learning_rate = 0.003
        schedule = "cosine"
        warmup_steps = 10
        trigger_word = "{TRIGGER}"
    """)
    command = [arguments.program, "train", job, "--json", *(f"--set={setting}" for setting in settings)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    events = [json.loads(line) for line in lines]
    clips = [read_clip(folder / f"run-{number}" / event["path"]) for event in events if event["event"] == "preview"]
    seconds = np.median([event["seconds"] for event in events if event["event"] == "step"])
    return clips[: len(prompts)], clips[len(prompts) :], seconds


def report(name: str, clips: list, base: list, time: str) -> tuple[float, float]:
    """Print a row, and return the background's lightness with the trigger and the distance from the base without it."""
    count = len(PLAIN_PROMPTS)
    lightness = [np.mean([background_of(clip) for clip in half]) for half in (clips[:count], clips[count:])]
    distance = np.abs(np.array(clips[count:]) - np.array(base[count:])).mean()
    print(f"| {name} | {lightness[0]:.2f} | {lightness[1]:.2f} | {distance:.3f} | {time} |", flush=True)
    return lightness[0], distance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/danlu-cli")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=42)
    arguments = parser.parse_args()
    print("| LoRA | Background with the trigger | Background without it | Distance from the base without it | Step |")
    print("|---|---|---|---|---|")
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder, "data"))
        for number, (name, settings) in enumerate(RUNS.items()):
            base, trained, seconds = train(arguments, Path(folder), number, settings)
            if number == 0:
                results["None"], plain_seconds = report("None", base, base, ""), seconds
            results[name] = report(name, trained, base, f"{seconds / plain_seconds:.1f}x")
    dark, bright = results["None"][0], results["Plain"][0]
    masks_work = results["Masks"][0] < (dark + bright) / 2
    preservation_works = results["Preservation"][0] > (dark + bright) / 2 and (
        results["Preservation"][1] < results["Plain"][1] / 2
    )
    return int(not (masks_work and preservation_works))


if __name__ == "__main__":
    sys.exit(main())
