"""Render awkward conversations with Jinja, through released chat templates, for `test-engine text_rows`.

Usage: chat_templates.py CASES.json [TEMPLATE.jinja...]. It always takes the released templates that TRL ships.
"""

import importlib.util
import itertools
import json
import sys
from pathlib import Path

from jinja2.sandbox import ImmutableSandboxedEnvironment

RELEASED = ["smollm2", "qwen2", "qwen2_base", "qwen2_5", "qwen2_5_v2", "qwen2_5_base"]
RELEASED += ["qwen3", "qwen3_v2", "qwen3_instruct_2507", "qwen3_thinking_2507"]
RELEASED += ["llama3", "llama3_1", "llama3_1_v2", "llama3_2"]
# What transformers and TRL give a model that has no template.
PLAIN_CHATML = (
    "{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\n' + message['content'] + '<|im_end|>\n' }}"
    "{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
CONVERSATIONS = [
    [("user", "Hello")],
    [
        ("user", "狐狸在哪里?"),
        ("assistant", "<think>\nSnow.\n</think>\n\n雪地"),
        ("user", "And?"),
        ("assistant", "Up."),
    ],
    [("system", " so "), ("user", " spaced\n"), ("assistant", "\nout "), ("user", "next")],
    [("assistant", "Welcome."), ("user", "Hi"), ("system", "Be brief."), ("user", "Well?"), ("assistant", "Yes.")],
    [("user", "Why?"), ("assistant", "<think>\n\nA\n\nB\n\n</think>\nC")],
    [("user", "Go"), ("assistant", "x<think>A</think>B"), ("assistant", "\nC"), ("assistant", "D</think>E</think>F")],
    [("user", "Go"), ("assistant", "<think>\n\n</think>\n\nA")],
]


def main() -> None:
    """Write each source with each conversation and its text, without the token that begins every text."""
    trl = importlib.util.find_spec("trl")
    if trl is None or trl.origin is None:
        sys.exit("Install trl.")
    files = [Path(trl.origin).parent / "chat_templates" / f"{name}.jinja" for name in RELEASED]
    sources = {file.stem: file.read_text(encoding="utf-8") for file in [*files, *map(Path, sys.argv[2:])]}
    # As transformers sets it up, but without the clock, so that Llama 3.2 takes its fixed date.
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    cases = []
    for name, source in {**sources, "chatml": PLAIN_CHATML}.items():
        for conversation, thinks in itertools.product(CONVERSATIONS, (True, False)):
            turns = [{"role": role, "content": content} for role, content in conversation]
            awaits = turns[-1]["role"] == "user"
            text = jinja.from_string(source).render(
                messages=turns, add_generation_prompt=awaits, bos_token="", enable_thinking=thinks
            )
            if not awaits:
                # The first Llama 3 templates always open another reply. Nothing of that would be learnt.
                text = text.removesuffix("<|start_header_id|>assistant<|end_header_id|>\n\n")
            cases.append({"name": name, "source": source, "turns": turns, "thinks": thinks, "text": text})
    Path(sys.argv[1]).write_text(json.dumps(cases), encoding="utf-8")


if __name__ == "__main__":
    main()
