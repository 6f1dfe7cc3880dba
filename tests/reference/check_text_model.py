"""Finetune a released chat model with danlu-cli, and compare with transformers and PEFT."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from check_export import expect
from common import ROOT
from decoders import RELEASED
from huggingface_hub import snapshot_download
from peft import PeftModel
from text_model import conversation, follow, labelled, reply, write_conversations
from torch import float32
from transformers import AutoModelForCausalLM, AutoTokenizer

STEPS, LEARNING_RATE, TOLERANCE = 20, 1e-5, 1e-3
QUESTION, ANSWER = "What is Danlu?", "Danlu is a furnace for finetuning models."
LESSONS = [conversation(QUESTION, ANSWER), conversation("Who tends the furnace?", "A red fox.", system="Be brief.")]
JOB = """
output = "run"
data.path = "lessons.jsonl"
parallel = { devices = "cpu:2", stage = 3 }
validation = { epochs = 0 }
train = { batch = 2, schedule = "constant", save_every = 0 }
"""


def run(program: Path, folder: Path, *arguments: str) -> list[dict[str, object]]:
    """Return the objects that a command prints."""
    done = subprocess.run([program, "--json", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stdout + done.stderr)
    return [json.loads(line) for line in done.stdout.splitlines()]


def train(program: Path, folder: Path, *settings: str) -> list[dict[str, object]]:
    """Return the events."""
    return run(program, folder, "train", "job.toml", *(word for each in settings for word in ("--set", each)))


def main() -> None:
    """Check the losses of a full finetune, and the replies of a LoRA."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "danlu-cli")
    program = parser.parse_args().program.resolve()
    base = snapshot_download(RELEASED, allow_patterns=["*.json", "model.safetensors"])
    tokenizer = AutoTokenizer.from_pretrained(base)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.toml").write_text(JOB, encoding="utf-8")
        write_conversations(folder / "lessons.jsonl", LESSONS)
        common = [f"model.path={base}", f"train.steps={STEPS}"]

        full = ["output=full", "train.method=full", f"train.learning_rate={LEARNING_RATE}", "preview.every=0"]
        ours = [event["loss"] for event in train(program, folder, *common, *full) if event["event"] == "step"]
        model = AutoModelForCausalLM.from_pretrained(base, dtype=float32)
        theirs = follow(model, labelled(tokenizer, LESSONS), STEPS, LEARNING_RATE)["loss"]
        worst = max(abs(mine / other - 1) for mine, other in zip(ours, theirs, strict=True))
        expect(worst <= TOLERANCE, f"losses from {theirs[0]:.3f} to {theirs[-1]:.3f} differ by at most {worst:.1e}")
        _, loading = AutoModelForCausalLM.from_pretrained(folder / "full" / "export", output_loading_info=True)
        expect(not any(loading.values()), "transformers loads the full finetune with nothing missing or left over")

        lora = ["train.learning_rate=1e-3", "train.lora_alpha=32", f"preview.prompts=['{QUESTION}']"]
        events = train(program, folder, *common, *lora, "preview.max_tokens=20")
        before, *_, after = (event["text"] for event in events if event["event"] == "preview")
        model = AutoModelForCausalLM.from_pretrained(base, dtype=float32)
        expect(before == reply(model, tokenizer, QUESTION, 20) != ANSWER, f"before training, both reply {before!r}")
        expect(after == ANSWER, f"the last preview is what it was taught: {after!r}")
        adapted = PeftModel.from_pretrained(model, folder / "run" / "export")
        expect(reply(adapted, tokenizer, QUESTION, 20) == after, "PEFT loads the adapter and gives the same reply")
        run(program, folder, "export", "run", "--output", "merged", "--set", "export.form=merged")
        merged = AutoModelForCausalLM.from_pretrained(folder / "merged", dtype=float32)
        own = AutoTokenizer.from_pretrained(folder / "merged")
        expect(reply(merged, own, QUESTION, 20) == after, "so does the merged model, with its own tokenizer")


if __name__ == "__main__":
    main()
