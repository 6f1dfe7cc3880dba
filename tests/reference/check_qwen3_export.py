"""Finetune the miniature Qwen3 with danlu-cli, and load the exports in PEFT and transformers."""

import argparse
import tempfile
from pathlib import Path

from check_export import expect
from check_text_model import JOB, train
from common import ROOT
from peft import PeftModel, get_peft_model_state_dict
from qwen3 import FOLDER, MODEL, PROMPT, reply
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    """Compare the last preview of each method with the reply of its export."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "bin" / "danlu-cli")
    program = parser.parse_args().program.resolve()
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "job.toml").write_text(JOB, encoding="utf-8")
        common = [f"model.path={MODEL}", f"data.path={FOLDER / 'chats.jsonl'}", "train.steps=8"]
        common += ["train.learning_rate=0.01", f"preview.prompts=['{PROMPT}']", "preview.max_tokens=12"]
        for method, form in (("lora", "reasoning"), ("full", "reply")):
            own = [f"output={method}", f"train.method={method}", f"preview.form={form}", "train.lora_alpha=32"]
            events = train(program, folder, *common, *own)
            before, *_, after = (event["text"] for event in events if event["event"] == "preview")
            export = folder / method / "export"
            if method == "lora":
                model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(MODEL), export)
                loaded = get_peft_model_state_dict(model, save_embedding_layers=False)
                whole = loaded.keys() == load_file(export / "adapter_model.safetensors").keys()
            else:
                model, loading = AutoModelForCausalLM.from_pretrained(export, output_loading_info=True)
                whole = not any(loading.values())
            expect(whole, f"{method}: every key of the export is matched")
            theirs = reply(model, tokenizer, thinks=form == "reasoning")
            expect(before != after == theirs, f"{method}: the reply has changed, and both give {after!r}")


if __name__ == "__main__":
    main()
