"""Count the kernels that one block launches in a LoRA step on a small sample, on tensors without data.

A block's count is the difference between models of three blocks and of two, so it includes the block's part of the
update. An operation counts once if it touches data. AdamW's call, which all blocks share, is not in it.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

from cases import KREA2_13B, PICTURE, TEXT, ZIMAGE_6B, Case, wan
from sides import FOLDER, Sides
from tally import bytes_of

# Each at its released width, with the key that gives its number of blocks.
SMALL = {
    "Wan 1.3B, a still": (wan(12, 8960, 2, 4096, (1, 64, 64)), "num_layers"),
    "Z-Image": (Case("zimage", ZIMAGE_6B, PICTURE, 64), "n_layers"),
    "Krea 2": (Case("krea2", KREA2_13B, PICTURE, 64), "num_layers"),
    "Qwen2.5 0.5B, 128 tokens": (Case("text", TEXT, (), 128), "num_hidden_layers"),
}


def launches(sides: Sides, case: Case) -> Counter[str]:
    """Count a step's operations by name, under selective checkpointing."""
    named = ((each["name"].split("::")[1], each) for each in sides.ask("count", sides.request(case, "danlu")))
    return Counter(name for name, operation in named if bytes_of(name, operation) > 0)


def main() -> None:
    """Print a row for each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=FOLDER.parents[1] / "build" / "bin", help="Danlu's")
    sides = Sides(parser.parse_args().programs.resolve(), "cuda")
    print("| Model | Launches in a block | By operation |\n|---|---|---|")
    for title, (case, key) in SMALL.items():
        two, three = (launches(sides, replace(case, config=case.config | {key: blocks})) for blocks in (2, 3))
        block = three - two
        print(f"| {title} | {block.total()} | {', '.join(f'{name} {count}' for name, count in block.most_common())} |")


if __name__ == "__main__":
    main()
