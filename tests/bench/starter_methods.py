"""Train the starter's style with each method, and with Prodigy given no rate, and measure how well each learnt it.

The style is a paper-white background. It exits with 1 unless every run's previews have one and the base's has none.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = {
    "lora": ("LoRA, AdamW at the starter's 1e-2", []),
    "prodigy": ("LoRA, Prodigy with no rate given", ["train.optimizer=prodigy"]),
    "lokr": ("LoKr, Prodigy with no rate given", ["train.method=lokr", "train.optimizer=prodigy"]),
    "dora": ("DoRA, Prodigy with no rate given", ["train.method=dora", "train.optimizer=prodigy"]),
}
JOB = """
output = "run"
model.path = "starter"
data.path = "starter"
preview.every = 0
validation.samples = 4
"""
PROMPT = "a red square moving right in paper style"
PAPER = 0.7


def run(program: str, folder: Path, *words: str | Path) -> list[dict]:
    """Return the lines of JSON that a command prints."""
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    done = subprocess.run([program, *words, "--json"], env=environment, capture_output=True, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def background(program: str, folder: Path, *options: str | Path) -> float:
    """Give the median brightness of a clip of a prompt that is not in the dataset, from 0 to 1."""
    clip = folder / "clip.safetensors"
    run(program, folder, "sample", "starter", "--prompt", PROMPT, "--guidance", "1.5", "--output", clip, *options)
    stored = clip.read_bytes()
    values = memoryview(stored[8 + int.from_bytes(stored[:8], "little") :]).cast("f")
    return (statistics.median(values) + 1) / 2


def main() -> int:
    """Print a table of the runs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/danlu-cli")
    parser.add_argument("--runs", nargs="+", choices=list(RUNS), default=list(RUNS))
    parser.add_argument("--devices", default="cpu:2")
    arguments = parser.parse_args()
    print("| Training | Highest rate | Validation loss | Background |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.toml").write_text(JOB)
        before = background(arguments.program, folder)
        print(f"| None | | | {before:.2f} |", flush=True)
        after = []
        for key in arguments.runs:
            title, settings = RUNS[key]
            settings = [*settings, f"output={folder / key}", f"parallel.devices={arguments.devices}"]
            events = run(
                arguments.program, folder, "train", folder / "job.toml", *(f"--set={each}" for each in settings)
            )
            rate = max(event["learning_rate"] for event in events if event["event"] == "step")
            loss = [event["loss"] for event in events if event["event"] == "validation"][-1]
            after.append(background(arguments.program, folder, "--lora", folder / key / "export"))
            print(f"| {title} | {rate:.1e} | {loss:.3f} | {after[-1]:.2f} |", flush=True)
    return int(not before < PAPER < min(after))


if __name__ == "__main__":
    sys.exit(main())
