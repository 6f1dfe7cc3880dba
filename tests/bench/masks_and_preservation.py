"""Show on the starter that a mask keeps a background from being learnt, and that preservation spares other prompts.

The subject is the yellow shapes of the starter's dataset, whatever colour a prompt names. They lie on white, where the
model draws dark backgrounds. It exits with 1 if either feature does not do its job. It needs NumPy and ffmpeg.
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


def shape_in(clip: np.ndarray) -> np.ndarray:
    """Return [frames, height, width], true where a pixel differs from the background."""
    return np.linalg.norm(clip - background_of(clip), axis=3) > 0.3


def is_yellow(clip: np.ndarray) -> bool:
    red, green, blue = np.median(clip[shape_in(clip)], axis=0) if shape_in(clip).any() else (0, 0, 0)
    return min(red, green) > blue + 0.3


def write_dataset(folder: Path) -> None:
    """Copy the yellow clips, each with a caption for every other colour, and with a moving mask of its shape."""
    folder.mkdir()
    for file in sorted(DATASET.glob("yellow_*.mp4")):
        shutil.copy(file, folder)
        _, shape, direction = file.stem.split("_")
        lines = [f"a {colour} {shape} moving {direction} [trigger]\n" for colour in ("red", "green", "blue")]
        (folder / f"{file.stem}.txt").write_text("".join(lines))
        mask = shape_in(read_clip(file))[..., None]
        command = ["ffmpeg", "-v", "error", *RAW, "-s", f"{SIDE}x{SIDE}", "-r", "16", "-i", "-", "-crf", "0"]
        pixels = (255 * mask.repeat(3, axis=3)).astype(np.uint8).tobytes()
        subprocess.run([*command, folder / f"{file.stem}-masklabel.mp4"], input=pixels, check=True)


def train(arguments: argparse.Namespace, folder: Path, number: int, settings: list[str]) -> tuple[list, list]:
    """Return the previews before and after training, those with the trigger first."""
    prompts = [f"{prompt} {TRIGGER}" for prompt in PLAIN_PROMPTS] + PLAIN_PROMPTS
    job = folder / "job.toml"
    job.write_text(f"""
        output = "run-{number}"
        seed = {arguments.seed}
        model.path = "starter"
        data = {{ path = "data", masks = "none", caption_lines = "alternatives" }}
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
    return clips[: len(prompts)], clips[len(prompts) :]


def report(name: str, clips: list, base: list) -> tuple[int, float, float]:
    """Print a row. Return the yellow shapes and the background with the trigger, and the distance without it."""
    count = len(PLAIN_PROMPTS)
    halves = clips[:count], clips[count:]
    yellow = [sum(map(is_yellow, half)) for half in halves]
    lightness = [np.mean([background_of(clip) for clip in half]) for half in halves]
    distance = np.abs(np.array(clips[count:]) - np.array(base[count:])).mean()
    cells = [f"{yellow[half]} of {count} | {lightness[half]:.2f}" for half in (0, 1)]
    print(f"| {name} | {' | '.join(cells)} | {distance:.3f} |", flush=True)
    return yellow[0], lightness[0], distance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/danlu-cli")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--seed", type=int, default=42)
    arguments = parser.parse_args()
    print("| LoRA | With the trigger: yellow | Background | Without it: yellow | Background | Distance from the base |")
    print("|---|---|---|---|---|---|")
    yellow, lightness, distance = {}, {}, {}
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder, "data"))
        for number, (name, settings) in enumerate(RUNS.items()):
            base, trained = train(arguments, Path(folder), number, settings)
            for row, clips in [("None", base), (name, trained)] if number == 0 else [(name, trained)]:
                yellow[row], lightness[row], distance[row] = report(row, clips, base)
    both_learn = min(yellow["Masks"], yellow["Preservation"]) > yellow["None"]
    masks_work = lightness["Masks"] < (lightness["None"] + lightness["Plain"]) / 2
    return int(not (both_learn and masks_work and distance["Preservation"] < distance["Plain"] / 2))


if __name__ == "__main__":
    sys.exit(main())
