"""Run Danlu and the Python stack in turns, add the results to a file, and print tables of all that the file holds.

Run it with the Python of tests/reference/environment.yml, on a machine that is otherwise idle.
"""

import argparse
import importlib.util
import itertools
import json
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cases import CASES, GPU_CASES, WAN, WAN_14B
from sides import FOLDER, LEVERS, PEERS, QUANTISED, ROUTED, STARTER, SideError, Sides
from tables import Record, insert_tables, tables
from tally import tally

# These need a GPU, a newer diffusers, or very long.
NAMED = {*GPU_CASES, "wan-deep", "zimage", "krea2", "minimax", "minimax-plain"}


def peaks_of(records: list[Record], key: Record) -> dict[str, int]:
    """Find the peak of tensor memory of each side that has been measured."""
    return {
        each["side"]: each["peak_bytes"] for each in records if key.items() <= each.items() and "peak_bytes" in each
    }


def steps(sides: Sides, options: argparse.Namespace, earlier: list[Record]) -> Iterator[Record]:
    """Time steps, and the matmul rate. Taking turns spreads any drift in the machine's speed over all of them."""
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    for case, method, ranks, _ in itertools.product(
        options.cases, options.methods, options.ranks, range(options.rounds)
    ):
        key = {"case": case, "method": method, "ranks": ranks}
        rate = sides.ask("rate", sides.request(WAN, "danlu", ranks=ranks))
        yield key | rate | {"name": rate["name"] or f"{len(processors)} cores of {processors[0]}"}
        # ZeRO has nothing to shard on one rank.
        peers = [peer for peer in options.peers if ranks > 1 or not peer.startswith("zero")]
        plans = [plan for plan in options.plans if method != "full" or plan not in QUANTISED]
        plans = [plan for plan in plans if CASES[case].family != "text" or plan not in ROUTED]
        for side in [*peers, *plans]:
            peaks = peaks_of(earlier, key)
            request = sides.request(CASES[case], side, method, ranks) | {"steps": options.steps}
            # Memory is the same in every run, and costs a peer a further step.
            request["memory"] = side not in peaks and (side == "diffusers" or options.all_memory)
            if side in ("danlu", "replayed", *LEVERS):
                request["limit_bytes"] = int(peaks.get("diffusers", 0) * options.memory_share)
            try:
                yield key | {"side": side} | sides.ask("time", request)
            except SideError as error:
                if side not in PEERS:
                    raise
                print(f"{side} does not run on {key}:\n{error}", file=sys.stderr)


def start(sides: Sides, options: argparse.Namespace, _earlier: list[Record]) -> Iterator[Record]:
    """Time the starter job with larger networks: its caching from an empty cache, and then its launch."""
    frames, side = 9, 64
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        configs = {}
        for part, changes in (("transformer", WAN.config | {"text_dim": 64}), ("vae", {"base_dim": 32})):
            configs[part] = json.loads((STARTER / "model" / part / "config.json").read_text()) | changes
            (folder / part).mkdir()
            (folder / part / "config.json").write_text(json.dumps(configs[part]))
        weights = {"path": str(folder / "transformer" / "diffusion_pytorch_model.safetensors")}
        sides.ask("save", sides.request(replace(WAN, config=configs["transformer"]), "danlu") | weights)
        clips = {
            "path": str(folder / "vae"),
            "clip": [frames, side, side],
            "clips": len(list(STARTER.glob("dataset/*.txt"))),
        }
        yield {"what": "caching", "side": "diffusers"} | sides.ask("encode", sides.request(WAN, "diffusers") | clips)

        settings = [f"model.components.{part}={folder / part}" for part in configs]
        settings += [f"data.frames={frames}", f"data.width={side}", f"data.height={side}"]
        events = sides.train_until_loaded(folder, settings)
        caching = [index for index, event in enumerate(events) if event.get("phase") == "encode_media"]
        yield {
            "what": "caching",
            "side": "danlu",
            "seconds": events[caching[-1]]["time"] - events[caching[0] - 1]["time"],
        }
        for _ in range(options.rounds):
            yield {"what": "launch", "side": "diffusers"} | sides.ask("launch", sides.request(WAN, "diffusers"))
            yield {"what": "launch", "side": "danlu", "seconds": sides.train_until_loaded(folder, settings)[-1]["time"]}


def profile(sides: Sides, options: argparse.Namespace, earlier: list[Record]) -> Iterator[Record]:
    """Split CPU steps of the Wan case by kind of work, with Danlu on the plan that was timed."""
    for method, ranks, _ in itertools.product(options.methods, options.ranks, range(options.rounds)):
        key = {"case": "wan", "method": method, "ranks": ranks}
        changes = {"device": "cpu", "limit_bytes": peaks_of(earlier, key).get("diffusers", 0)}
        for side in ("diffusers", "danlu"):
            operations = sides.ask("profile", sides.request(WAN, side, method, ranks) | changes)
            yield key | {"side": side, "kinds": tally(operations)}


def count(sides: Sides, _options: argparse.Namespace, _earlier: list[Record]) -> Iterator[Record]:
    """Count a step of a Wan 14B LoRA in bf16, on tensors without data. Users pad each caption to 512 rows."""
    for side in ("diffusers", "danlu", "lean"):
        request = sides.request(WAN_14B, side) | {"device": "meta", "padded_text_rows": 512}
        yield {"side": side, "kinds": tally(sides.ask("count", request))}


PARTS = {part.__name__: part for part in (steps, start, profile, count)}


def parse_options() -> argparse.Namespace:
    """Read the command line. Without options, everything runs."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)

    def choose(name: str, choices: Any, text: str, default: Any = None) -> None:
        parser.add_argument(name, nargs="*", choices=list(choices), default=list(default or choices), help=text)

    usual = [peer for peer in PEERS if not peer.startswith("zero") or importlib.util.find_spec("deepspeed")]
    # It changes the result, as Danlu's levers do.
    usual.remove("torchao")
    choose("--parts", PARTS, "what to measure; with none, the tables are only printed")
    choose("--cases", CASES, "the models and shapes of cases.py", [case for case in CASES if case not in NAMED])
    choose("--methods", ("lora", "lokr", "dora", "full"), "what is trained", ("lora", "full"))
    choose("--peers", PEERS, "those of peer_step.py", usual)
    plans = "Danlu's fastest plan in the first peer's memory; its leanest; and the fastest replayed, or with a lever"
    choose("--plans", ("danlu", "lean", "replayed", *LEVERS), plans, ("danlu", "lean"))
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2], help="each has one thread and one sample")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each side")
    parser.add_argument("--steps", type=int, default=3, help="timed steps in a run, after one that warms up")
    parser.add_argument("--memory-share", type=float, default=1, help="of the first peer's, for Danlu's fastest plans")
    parser.add_argument("--all-memory", action="store_true", help="measure every peer's tensors, not only the first's")
    parser.add_argument("--cpu", action="store_true", help="even if there are GPUs")
    parser.add_argument("--bf16", action="store_true", help="on a CPU too, which needs its own bf16 products for that")
    parser.add_argument("--programs", type=Path, default=FOLDER.parents[1] / "build" / "bin", help="Danlu's")
    parser.add_argument("--results", type=Path, default=FOLDER.parents[1] / "build" / "bench.jsonl", help="added to")
    parser.add_argument("--into", type=Path, nargs="+", default=[], help="pages whose tables to replace")
    options = parser.parse_args()
    if options.parts and not (options.programs / "bench-step").is_file():
        parser.error(f"there is no bench-step in {options.programs}; ./run test builds it")
    if min(*options.ranks, options.rounds, options.steps) < 1:
        parser.error("--ranks, --rounds and --steps must be at least 1")
    return options


def measure(options: argparse.Namespace, records: list[Record]) -> None:
    """Run the chosen parts. Each result is written at once, so an interrupted run loses nothing."""
    sides = Sides(options.programs.resolve(), "cpu", options.bf16)
    if not options.cpu and (gpus := sides.ask("gpus", sides.request(WAN, "danlu"))["gpus"]):
        sides = replace(sides, device="cuda")
        options.ranks = [ranks for ranks in options.ranks if ranks <= gpus]
    if any(record["device"] != sides.kind for record in records):
        sys.exit(f"{options.results} is from another kind of device or precision; choose a new file with --results")
    options.results.parent.mkdir(parents=True, exist_ok=True)
    began = time.monotonic()
    for part in options.parts:
        for result in PARTS[part](sides, options, records):
            records.append({"part": part, "device": sides.kind} | result)
            with options.results.open("a") as file:
                print(json.dumps(records[-1]), file=file)
            subject = " ".join(str(result[key]) for key in ("case", "method", "ranks", "what", "side") if key in result)
            print(f"{time.monotonic() - began:5.0f} s: {part} {subject}", file=sys.stderr)


def main() -> None:
    """Measure, and print."""
    options = parse_options()
    records = list(map(json.loads, options.results.read_text().splitlines())) if options.results.exists() else []
    if options.parts:
        try:
            measure(options, records)
        except SideError as error:
            sys.exit(str(error))
    made = tables(records)
    print(*(table for name, table in made.items() if not name.endswith("-zh")), sep="\n\n")
    for page in options.into:
        page.write_text(insert_tables(page.read_text(encoding="utf-8"), made), encoding="utf-8")


if __name__ == "__main__":
    main()
