"""Turn the records of compare.py into the tables of results.md, and the summary in the manual."""

import itertools
import re
import statistics
from collections.abc import Iterable
from typing import Any

from cases import CASES, useful_flops
from tally import KINDS

Record = dict[str, Any]
MIB = 2**20
NAMES = {
    "danlu": "Danlu",
    "lean": "Danlu, leanest",
    "replayed": "Danlu, replayed",
    "int8": "Danlu, int8 products",
    "fp8": "Danlu, fp8 products",
    "int8-base": "Danlu, int8 base",
    "fp8-base": "Danlu, fp8 base",
    "nf4": "Danlu, NF4 base",
    "q8_0": "Danlu, Q8_0 base",
    "routed": "Danlu, token routing",
    "routed-int8": "Danlu, token routing and int8 products",
    "diffusers": "Usual stack",
    "tuned": "Tuned",
    "compiled": "Compiled",
    "zero2": "ZeRO-2",
    "zero3": "ZeRO-3",
    "torchao": "Tuned, torchao's int8 products",
}
METHODS = {"lora": "LoRA", "lokr": "LoKr", "dora": "DoRA"}
# What is not measured is NaN, which spreads through every ratio and is shown as a blank.
MISSING = float("nan")
# A single step varies by about 10%, so the manual shows no figure that rests on fewer.
FEWEST_SUMMARY_STEPS = 6
# By the name of its place in the manual: a summary's columns, and its word for a full finetune.
SUMMARIES = {
    "summary": (
        ["Method", "Ranks", "Steps timed", "Speed", "Peak memory of tensors", "Peak RAM of all processes"],
        "Full finetune",
    ),
    "summary-zh": (["微调方法", "设备数", "计时步数", "速度", "张量内存峰值", "全部进程的内存峰值"], "全量微调"),
}


def markdown(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Lay a table out; it is empty without rows."""
    header = list(header)
    lines = ["| " + " | ".join("" if "nan" in cell.lower() else cell for cell in row) + " |" for row in rows]
    return "\n".join(["| " + " | ".join(header) + " |", "|" + "---|" * len(header), *lines]) if lines else ""


class Results:
    """Medians over all runs that match."""

    def __init__(self, records: list[Record]) -> None:
        self.records = records

    def where(self, **keys: Any) -> list[Record]:
        """Select records by their values."""
        return [record for record in self.records if keys.items() <= record.items()]

    def pooled(self, field: str, **keys: Any) -> list[Any]:
        """Pool a field, which may be a list in each record."""
        found = [record[field] for record in self.where(**keys) if field in record]
        return [value for each in found for value in (each if isinstance(each, list) else [each])]

    def median(self, field: str, **keys: Any) -> float:
        """Give the median of a field."""
        return statistics.median(self.pooled(field, **keys) or [MISSING])

    def seconds(self, side: str, **keys: Any) -> float:
        """Give a step's time."""
        return self.median("step_seconds", side=side, **keys)

    def activations(self, side: str, **keys: Any) -> float:
        """Give what a step adds to the tensors that stay between steps."""
        return self.median("peak_bytes", side=side, **keys) - self.median("kept_bytes", side=side, **keys)

    def share(self, side: str, **keys: Any) -> float:
        """Give the useful FLOPs as a share of the matmul rate."""
        rate = self.median("flops_per_second", **keys)
        return useful_flops(CASES[keys["case"]], keys["method"]) / self.seconds(side, **keys) / rate


def title_of(method: str, ranks: int) -> str:
    """Name a method on some ranks."""
    return f"{METHODS.get(method, method)}, {ranks}"


def hardware(results: Results) -> str:
    """Say what the figures are from."""
    names = results.pooled("name")
    if not names:
        return ""
    kinds = {"cpu": "CPU figures, in fp32", "cpu-bf16": "CPU figures, in bf16", "cuda": "GPU figures, in bf16"}
    kind = kinds[results.pooled("device")[-1]]
    rates = (
        f"{results.median('flops_per_second', ranks=ranks) / 1e9:,.0f} GFLOP/s with {ranks}"
        for ranks in sorted(set(results.pooled("ranks", part="steps")))
    )
    return f"**{kind}:** {names[-1]}. A rank's matmul rate is {' and '.join(rates)} running."


def summary(results: Results, header: list[str], full: str) -> str:
    """Divide Danlu's figures for the Wan case by the usual stack's, where enough steps were timed."""
    rows = []
    for (method, title), ranks in itertools.product((("lora", "LoRA"), ("full", full)), (1, 2)):
        keys = {"case": "wan", "method": method, "ranks": ranks}
        timed = min(len(results.pooled("step_seconds", side=side, **keys)) for side in ("danlu", "diffusers"))
        if timed < FEWEST_SUMMARY_STEPS:
            continue
        ratios = [results.seconds("diffusers", **keys) / results.seconds("danlu", **keys)]
        ratios += [
            results.median(field, side="danlu", **keys) / results.median(field, side="diffusers", **keys)
            for field in ("peak_bytes", "resident_bytes")
        ]
        rows.append([title, str(ranks), str(timed), *(f"{ratio:.2f}" for ratio in ratios)])
    return markdown(header, rows)


def steps(results: Results) -> str:
    """List every side of every case that has run."""
    rows = []
    for case, method, ranks in dict.fromkeys(
        (each["case"], each["method"], each["ranks"]) for each in results.where(part="steps")
    ):
        keys = {"case": case, "method": method, "ranks": ranks}
        title = f"`{case}`, {title_of(method, ranks)}"
        for side in (side for side in NAMES if results.where(part="steps", side=side, **keys)):
            seconds = results.seconds(side, **keys)
            timed = results.pooled("step_seconds", side=side, **keys)
            spread = f"{len(timed)}: {min(timed):.3g}-{max(timed):.3g}" if len(timed) > 1 else "1"
            peak, resident = (results.median(field, side=side, **keys) for field in ("peak_bytes", "resident_bytes"))
            times = [f"{seconds:#.3g}", spread, f"{seconds / results.seconds('danlu', **keys):.2f}"]
            sizes = [f"{size / MIB:,.0f}" for size in (peak, results.activations(side, **keys), resident)]
            rows.append([title, NAMES[side], *times, f"{results.share(side, **keys):.0%}", *sizes])
            title = ""
    times = ["Step, s", "Steps timed", "Of Danlu's", "Of the matmul rate"]
    return markdown(["Case, method, ranks", "Side", *times, "Tensors, MiB", "Activations, MiB", "Resident, MiB"], rows)


def start(results: Results) -> str:
    """Compare launch and caching."""
    rows = []
    for what, title in (("launch", "Launch"), ("caching", "Caching the clips")):
        if results.where(what=what):
            ours, theirs = (results.median("seconds", what=what, side=side) for side in ("danlu", "diffusers"))
            rows.append([title, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"])
    return markdown(["", "Danlu, s", "Peer, s", "Ratio"], rows)


def profile(results: Results) -> str:
    """Show where the first rank's time goes, and the ratio that Danlu would reach with attention and products alone."""
    rows = []
    for method, ranks, side in dict.fromkeys(
        (each["method"], each["ranks"], each["side"]) for each in results.where(part="profile")
    ):
        keys = {"case": "wan", "method": method, "ranks": ranks, "side": side}
        runs = results.pooled("kinds", **keys)
        seconds = [statistics.median(kinds[kind]["seconds"] for kinds in runs) for kind in KINDS]
        flops = sum(kind["flops"] for kind in runs[0].values())
        waiting = max(results.seconds(**keys) - results.median("cpu_seconds", **keys), 0)
        # By shares, since the machine may have been faster or slower when the steps were timed.
        speedup = results.seconds(**keys | {"side": "diffusers"}) / results.seconds(**keys)
        bound = speedup * (sum(seconds) + waiting) / sum(seconds[:2]) if side == "danlu" else MISSING
        cells = [f"{each:.2f}" for each in (*seconds, waiting)]
        cells += [f"{flops / 1e9:.0f}", f"{flops / 1e9 / sum(seconds[:2]):.0f}", f"{bound:.2f}"]
        rows.append([title_of(method, ranks) if side == "diffusers" else "", NAMES[side], *cells])
    times = ["Attention, s", "Products, s", "All else, s", "Waiting, s"]
    return markdown(["Method, ranks", "Side", *times, "GFLOP", "GFLOP/s", "Bound"], rows)


def count(results: Results) -> str:
    """Show the work of a step at Wan 14B's shape."""
    rows = []
    for side, kinds in {record["side"]: record["kinds"] for record in results.where(part="count")}.items():
        flops = [f"{kinds[kind]['flops'] / 1e12:,.0f}" for kind in KINDS[:2]]
        rows.append([NAMES[side], *flops, *(f"{kinds[kind]['bytes'] / 1e9:,.0f}" for kind in KINDS)])
    return markdown(
        ["Side", "Attention, TFLOP", "Products, TFLOP", "Attention, GB", "Products, GB", "All else, GB"], rows
    )


def tables(records: list[Record]) -> dict[str, str]:
    """Make each table for which there are results."""
    results = Results(records)
    made = {make.__name__: make(results) for make in (hardware, steps, start, profile, count)}
    made |= {name: summary(results, header, full) for name, (header, full) in SUMMARIES.items()}
    return {name: text for name, text in made.items() if text}


def insert_tables(page: str, made: dict[str, str]) -> str:
    """Replace what lies between <!-- name --> and <!-- /name -->."""

    def replace(found: re.Match[str]) -> str:
        return f"<!-- {found[1]} -->\n\n{made[found[1]]}\n\n<!-- /{found[1]} -->" if found[1] in made else found[0]

    return re.sub(r"<!-- ([\w-]+) -->\n.*?<!-- /\1 -->", replace, page, flags=re.DOTALL)
