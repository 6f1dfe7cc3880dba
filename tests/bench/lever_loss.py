"""Train one LoRA with each lever that changes the result, and compare the validation loss with the plain run's.

The starter learns its own dataset. SmolLM2-135M, which must have been downloaded, learns this project's Chinese manual.
The exit code is 1 if a cost passes its bound.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from sides import FOLDER, QUANTISED, ROUTED

# By how much the validation loss may be higher.
BOUNDS = {"int8": 0.02, "int8-base": 0.02, "q8_0": 0.02, "fp8-base": 0.03, "fp8": 0.05, "nf4": 0.1}
BOUNDS |= dict.fromkeys(ROUTED, 0.15)
JOBS = {
    "starter": """
        model.path = "starter"
        data.path = "starter"
        train = { batch = 4, learning_rate = 0.003, schedule = "cosine", warmup_steps = 10, timestep_shift = 3 }
        validation.samples = 4
    """,
    "smollm2": """
        model.path = "HuggingFaceTB/SmolLM2-135M-Instruct"
        data = { path = "manual.jsonl", max_tokens = 256 }
        train = { method = "lora", batch = 2, learning_rate = 0.001, schedule = "cosine", warmup_steps = 5 }
        validation.samples = 24
    """,
}


def write_manual(file: Path) -> None:
    """Make a document of each paragraph of prose."""
    pages = sorted((FOLDER.parents[1] / "docs" / "zh-CN").glob("*.md"))
    paragraphs = [each for page in pages for each in page.read_text(encoding="utf-8").split("\n\n")]
    rows = [json.dumps({"text": each[:100]}) for each in paragraphs if len(each) > 60 and each[0] not in "|`#<!["]
    file.write_text("\n".join(rows) + "\n")


def final_loss(options: argparse.Namespace, job: Path, lever: str, seed: int) -> float:
    """Train, and give the validation loss after the last step."""
    base, products = QUANTISED.get(lever, ("same", "same"))
    settings = {"output": f"{job.with_suffix('')}-{lever}-{seed}", "seed": seed, "parallel.devices": options.devices}
    settings |= {"train.base_precision": base, "train.products": products, "train.steps": options.steps}
    settings |= {"validation.every": options.steps, "train.save_every": 0, "preview.every": 0}
    if lever in ROUTED:
        settings["train.token_routing"] = ROUTED[lever]
    command = [options.program, "train", str(job), "--json"]
    for key, value in settings.items():
        command += ["--set", f"{key}={json.dumps(value)}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{job.stem} on {lever} failed:\n{(done.stdout + done.stderr)[-1500:]}")
    return [event["loss"] for event in map(json.loads, done.stdout.splitlines()) if event["event"] == "validation"][-1]


def main() -> int:
    """Print a row as soon as it has been measured."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--program", default="build/bin/danlu-cli", help="Danlu's")
    parser.add_argument("--models", nargs="+", choices=list(JOBS), default=list(JOBS), help="what is trained")
    parser.add_argument("--levers", nargs="+", choices=list(BOUNDS), default=list(BOUNDS), help="those of sides.py")
    parser.add_argument("--steps", type=int, default=100, help="of each run")
    parser.add_argument("--seeds", type=int, default=1, help="runs whose mean is taken")
    parser.add_argument("--devices", default="auto", help="as parallel.devices")
    options = parser.parse_args()
    print("| Model | Lever | Validation loss | Against the plain run | Bound |\n|---|---|---|---|---|")
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        write_manual(Path(folder, "manual.jsonl"))
        for model in options.models:
            job = Path(folder, f"{model}.toml")
            job.write_text(JOBS[model])
            losses = {}
            for lever in ("plain", *options.levers):
                if lever in ROUTED and model != "starter":
                    continue
                losses[lever] = statistics.mean(final_loss(options, job, lever, seed) for seed in range(options.seeds))
                cost = losses[lever] / losses["plain"] - 1
                passed = passed and cost <= BOUNDS.get(lever, 0)
                cells = f"{cost:+.2%} | {BOUNDS[lever]:.0%}" if lever in BOUNDS else "|"
                print(f"| {model} | {lever} | {losses[lever]:.5f} | {cells} |", flush=True)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
