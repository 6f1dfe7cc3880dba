"""Writes the planner's tables in docs/ from `danlu-cli plan`, and times the planner."""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Size = tuple[int, int, int]

CHECKOUT = Path(__file__).resolve().parents[2]
GIB = 2**30
# Cards and the RAM beside them.
MACHINES = [("1xRTX 4090", 64), ("2xRTX 3090", 128), ("8xRTX 4090", 512), ("2xRTX A6000", 128), ("2xH100", 256)]
WAN_SMALL = "Wan-AI/Wan2.1-T2V-1.3B"
WAN_LARGE = "Wan-AI/Wan2.1-T2V-14B"
HUNYUAN = "hunyuanvideo-community/HunyuanVideo"
OPEN_SORA = "hpcai-tech/OpenSora-STDiT-v2-stage3"
MODELS = [
    ("Wan 2.1 1.3B", WAN_SMALL, (832, 480, 81)),
    ("Wan 2.1 14B", WAN_LARGE, (832, 480, 81)),
    ("Wan 2.2 TI2V-5B", "Wan-AI/Wan2.2-TI2V-5B", (1280, 704, 121)),
    ("Wan 2.2 T2V-A14B", "Wan-AI/Wan2.2-T2V-A14B", (832, 480, 81)),
    ("HunyuanVideo", HUNYUAN, (848, 480, 125)),
    ("Open-Sora 1.1", OPEN_SORA, (848, 480, 48)),
]
MINIMAX_MACHINES = [("2xRTX 4090", 64), ("4xRTX 4090", 256), ("8xRTX 4090", 512), ("4xH100", 512)]
# For the Chinese manual. They are replaced in this order.
CHINESE_WORDS = {
    "Predicted": "预测",
    "Clips": "视频尺寸",
    "no: RAM": "内存不足",
    "| no ": "| 放不下 ",
    " RAM": " 内存",
    "stage": "分片",
    "split": "序列并行",
    "offload": "卸载",
    "8-bit": "8 位",
    "full": "全量微调",
    " h: ": " 小时\N{FULLWIDTH COLON}",
    "batch": "批次大小",
    ", ": "\N{FULLWIDTH COMMA}",
}


def job_of(model: str, size: Size, devices: str, ram: int = 512, **more: Any) -> Json:
    width, height, frames = size
    return {
        "model.path": model,
        "data.width": width,
        "data.height": height,
        "data.frames": frames,
        "parallel.devices": devices,
        "parallel.host_memory": f"{ram}GiB",
        **{key.replace("__", "."): value for key, value in more.items()},
    }


def as_published(model: str, size: Size, devices: str, **more: Any) -> Json:
    """One sample for each card, every block recomputed, and nothing offloaded or split unless `more` says so."""
    plain = {
        "train__batch": int(devices.split("x")[0]),
        "parallel__stage": 0,
        "parallel__checkpointing": "full",
        "parallel__offload": [],
        "parallel__sequence": 1,
        "preview__every": 0,
    }
    return job_of(model, size, devices, **{**plain, **more})


PUBLISHED = [
    ("DiffSynth, Wan 1.3B LoRA, 832x480x81", "16", as_published(WAN_SMALL, (832, 480, 81), "1x80GiB")),
    ("DiffSynth, Wan 14B LoRA, 832x480x81", "60", as_published(WAN_LARGE, (832, 480, 81), "1x80GiB")),
    (
        "musubi-tuner, Wan 14B LoRA, 1280x720 stills, fp8",
        "24 or less",
        as_published(WAN_LARGE, (1280, 720, 1), "1x80GiB", train__base_precision="fp8"),
    ),
    (
        "FastVideo, HunyuanVideo LoRA on two cards; we assume 848x480x125",
        "40",
        as_published(HUNYUAN, (848, 480, 125), "2x80GiB", train__batch=1, parallel__stage=3, parallel__sequence=2),
    ),
    (
        "The same with weights in RAM",
        "30",
        as_published(
            HUNYUAN,
            (848, 480, 125),
            "2x80GiB",
            train__batch=1,
            parallel__stage=3,
            parallel__sequence=2,
            parallel__offload=["weights"],
        ),
    ),
    (
        "Open-Sora 1.1 in full on two cards, 480p, 48 frames, stage 2",
        "73",
        as_published(OPEN_SORA, (848, 480, 48), "2x80GiB", train__method="full", parallel__stage=2),
    ),
]


def run_planner(cli: Path, settings: Json) -> tuple[Json, float, int]:
    """Returns the report, the seconds taken and the peak resident bytes."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.toml"
        job.write_text('output = "out"\n')
        command = [cli, "plan", job, "--json"]
        for key, value in settings.items():
            command += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
        begin = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            report = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
        if "fits" not in report:
            raise SystemExit(report["error"]["message"])
        return report, time.perf_counter() - begin, usage.ru_maxrss * 1024


def needed_gib(report: Json) -> float:
    return max(rank["needed_bytes"] for rank in report["ranks"]) / GIB


def describe(report: Json) -> str:
    if not report["fits"]:
        return "no: RAM" if report["reasons"][0]["code"] == "nothing_fits_ram" else "no"
    levers = [f"stage {report['stage']}"]
    if report["sequence"] > 1:
        levers.append(f"split {report['sequence']}")
    if report["offload"]:
        levers.append("offload " + "".join(name[0].upper() for name in report["offload"]))
    if report["base_precision"] != "same":
        levers.append(report["base_precision"])
    if report["optimizer"] == "adamw8bit":
        levers.append("8-bit")
    return ", ".join(levers)


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def what_fits(cli: Path) -> str:
    rows = []
    for title, model, size in MODELS:
        for method, label in (("lora", "LoRA"), ("full", "full")):
            jobs = (job_of(model, size, devices, ram, train__method=method) for devices, ram in MACHINES)
            cells = [describe(run_planner(cli, job)[0]) for job in jobs]
            rows.append([f"{title}, {label}", "x".join(map(str, size)), *cells])
    machines = (f"{cards.replace('x', ' x ', 1)}, {ram} GB RAM" for cards, ram in MACHINES)
    return table(["Predicted", "Clips", *machines], rows)


def minimax_hours(cli: Path) -> str:
    def cell(size: Size, method: str, batch: int, devices: str, ram: int) -> str:
        settings = {"train__method": method, "train__batch": batch, "preview__every": 0}
        report = run_planner(cli, job_of("MiniMaxAI/MiniMax-H3", size, devices, ram, **settings))[0]
        hours = f"{report['step_seconds'] * 1000 / batch / 3600:.1f} h: " if report["fits"] else ""
        return hours + describe(report)

    usual, largest = (832, 480, 124), (1344, 768, 124)
    jobs = {"LoRA": (usual, "lora", 1), "LoRA, batch 8": (usual, "lora", 8)}
    rows = [
        [label, "x".join(map(str, job[0])), *(cell(*job, *machine) for machine in MINIMAX_MACHINES)]
        for label, job in [*jobs.items(), ("LoRA", (largest, "lora", 1)), ("full", (usual, "full", 1))]
    ]
    machines = (f"{cards.replace('x', ' x ', 1)}, {ram} GB RAM" for cards, ram in MINIMAX_MACHINES)
    return table(["Predicted", "Clips", *machines], rows)


def beside_published(cli: Path) -> str:
    rows = [[work, figure, f"{needed_gib(run_planner(cli, job)[0]):.1f}"] for work, figure, job in PUBLISHED]
    return table(["Work", "Published, GB a card", "Predicted for Danlu"], rows)


def in_chinese(text: str) -> str:
    for english, chinese in CHINESE_WORDS.items():
        text = text.replace(english, chinese)
    return text


def insert_table(page: str, name: str, text: str) -> None:
    file = CHECKOUT / "docs" / page
    block = f"<!-- {name} -->\n{text}<!-- /{name} -->"
    old = file.read_text(encoding="utf-8")
    new = re.sub(f"<!-- {name} -->.*<!-- /{name} -->", lambda _: block, old, flags=re.DOTALL)
    file.write_text(new, encoding="utf-8")


def write_minimax_table(cli: Path) -> None:
    hours = minimax_hours(cli)
    insert_table("minimax.md", "minimax", hours)
    insert_table("zh-CN/minimax.md", "minimax", in_chinese(hours))


def write_tables(cli: Path) -> None:
    write_minimax_table(cli)
    fits = what_fits(cli)
    insert_table("planning.md", "fits", fits)
    insert_table("zh-CN/planning.md", "fits", in_chinese(fits))
    insert_table("contributing/planner.md", "published", beside_published(cli))


def time_planner(cli: Path) -> None:
    for method in ("lora", "full"):
        runs = [run_planner(cli, job_of(WAN_LARGE, (832, 480, 81), "8x24GiB", train__method=method)) for _ in range(3)]
        seconds = statistics.median(run[1] for run in runs)
        print(f"Wan 14B {method} on 8 cards: {seconds:.1f} s, {max(run[2] for run in runs) / 2**20:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    actions = {"write": write_tables, "minimax": write_minimax_table, "time": time_planner}
    parser.add_argument("action", choices=list(actions))
    parser.add_argument("--cli", type=Path, default=CHECKOUT / "build/bin/danlu-cli")
    arguments = parser.parse_args()
    actions[arguments.action](arguments.cli)
