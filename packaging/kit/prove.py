#!/usr/bin/env python3
"""Proves the engine on this machine: the acceptance run, a full-size job, and the benchmark, in that order.

On a GPU each part is ended after 8 minutes. A part that fails does not stop the next.
"""

import argparse
import json
import locale
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KIT = Path(__file__).resolve().parents[1]
CLI = str(KIT / "bin" / "danlu-cli")
GPU_PART_SECONDS = 480
CPU_PART_SECONDS = 3600
STEPS = 4
# What the figures must meet on a GPU.
MEMORY_ERROR = 0.03
TIME_ERROR = 0.15
LEAST_SPEEDUP = 1.2
Json = dict[str, Any]


class PartError(Exception):
    """A part did not do what it has to."""


def localised(english: str, chinese: str) -> str:
    return chinese if (os.environ.get("LANGUAGE") or locale.getlocale()[0] or "").startswith("zh") else english


@dataclass
class Run:
    """One part's time, folders and machine."""

    options: argparse.Namespace
    gpus: int
    scratch: Path
    deadline: float

    @contextmanager
    def start(self, command: list[str], **variables: str) -> Iterator[subprocess.Popen[str]]:
        """The process and all that it starts end with the block, or at the deadline."""
        with (
            (self.options.output / "log.txt").open("a") as log,
            subprocess.Popen(
                command,
                env=os.environ | variables,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            ) as process,
        ):

            def kill() -> None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

            timer = threading.Timer(self.deadline - time.monotonic(), kill)
            timer.start()
            try:
                yield process
            finally:
                timer.cancel()
                kill()

    def require_success(self, process: subprocess.Popen[str], detail: str) -> None:
        if process.wait() != 0:
            late = time.monotonic() >= self.deadline
            raise PartError(localised("It ran out of time.", "已超时。") if late else detail or "log.txt")

    def call(self, *command: str, **variables: str) -> str:
        with self.start(list(command), **variables) as process:
            output = process.communicate()[0]
            self.require_success(process, output[-500:])
        return output

    def train(self, settings: Json, stop_after: int | None = None) -> list[Json]:
        """Runs the job, perhaps interrupting it as a user would, and returns its events."""
        command = [CLI, "train", str(self.scratch / "job.toml"), "--json"]
        command += [f"--set={key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
        events: list[Json] = []
        with (
            self.start(command, XDG_CACHE_HOME=str(self.scratch / "cache")) as process,
            (self.options.output / "job-events.jsonl").open("a") as kept,
        ):
            for line in process.stdout or ():
                kept.write(line)
                events += [json.loads(line)] if line.startswith("{") else []
                if events and events[-1].get("event") == "step" and events[-1]["step"] == stop_after:
                    process.send_signal(signal.SIGINT)
                    stop_after = None
            self.require_success(process, json.dumps(events[-1:], ensure_ascii=False))
        return events


def named(events: list[Json], name: str) -> list[Json]:
    return [event for event in events if event.get("event") == name]


def selftest(run: Run) -> Json:
    report = run.options.output / "selftest.json"
    command = [CLI, "selftest", "--full", "--report", str(report), *([] if run.gpus else ["--devices", "cpu:2"])]
    with run.start(command) as process:
        for line in process.stdout or ():
            print(line, end="", flush=True)
        run.require_success(process, report.name)
    return {"checks": json.loads(report.read_text())["total"]}


def forecasts(events: list[Json]) -> Json:
    """What the planner said, and what the steps after the first took."""
    plan, steps = named(events, "plan")[-1], named(events, "step")[1:]
    return {
        "predicted_bytes": plan["peak_bytes"],
        "peak_bytes": steps[-1]["peak_bytes"],
        "predicted_step_seconds": plan["step_seconds"],
        "step_seconds": statistics.median(step["seconds"] for step in steps),
    }


def job(run: Run) -> Json:
    """A LoRA on Wan 1.3B, on two ranks at stage 3: previewed, stopped, resumed and exported."""
    model = run.options.model or run.scratch / "model"
    if not run.options.model:
        run.call(str(KIT / "bin" / "bench-step"), "random-wan", json.dumps({"path": str(model)}))
    (run.scratch / "job.toml").write_text("version = 1\n")
    if run.gpus:
        # The planner's rates for this card, as the acceptance run has measured them.
        rates = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "danlu" / "rates"
        with suppress(FileNotFoundError):
            shutil.copytree(rates, run.scratch / "cache" / "danlu" / "rates")
    width, height, frames = (832, 480, 81) if run.gpus else (160, 96, 5)
    settings = {
        "output": str(run.scratch / "job"),
        "model.path": str(model.resolve()),
        "data.path": str(run.options.clips.resolve()),
        **{"data.width": width, "data.height": height, "data.frames": frames, "data.windows": 1},
        **{"train.steps": STEPS, "train.batch": 2, "parallel.stage": 3},
        **{"preview.every": STEPS, "preview.steps": 2, "preview.prompts": ["A red kite over a beach"]},
        "parallel.devices": ["cpu:2", "0,0", "0,1"][min(run.gpus, 2)],
    }
    first = run.train(settings, stop_after=1)
    second = run.train(settings)
    export = run.scratch / "export"
    run.call(CLI, "export", str(run.scratch / "job"), "--output", str(export))

    steps = named(first + second, "step")
    facts = {
        "stopped": bool(named(first, "stopped")),
        "resumed": 0 < named(second, "started")[0]["from_step"] < STEPS,
        "every_step_once": [step["step"] for step in steps] == list(range(1, STEPS + 1)),
        "finite": all(step["loss"] is not None and step["grad_norm"] for step in steps),
        "previewed": bool(named(second, "preview")),
        "exported": (export / "adapter.safetensors").is_file(),
    }
    if not all(facts.values()):
        raise PartError(json.dumps(facts))
    shutil.copy(run.scratch / "job" / named(second, "preview")[-1]["path"], run.options.output / "preview.mp4")
    result: Json = {"size": [width, height, frames], "losses": [step["loss"] for step in steps]}
    result |= {"two_ranks": forecasts(first + second)}
    # Two ranks that share a card say little about the planner's forecast of time.
    alone = {"output": str(run.scratch / "alone"), "preview.every": 0, "parallel.devices": "0" if run.gpus else "cpu:1"}
    try:
        one = forecasts(run.train(settings | alone | {"train.steps": 3}))
    except PartError as error:
        return result | {"passed": False, "error": str(error)}
    is_near = (
        abs(one["peak_bytes"][0] / one["predicted_bytes"][0] - 1) <= MEMORY_ERROR
        and abs(one["step_seconds"] / one["predicted_step_seconds"] - 1) <= TIME_ERROR
    )
    return result | {"one_rank": one, "passed": is_near or not run.gpus}


def bench(run: Run) -> Json:
    """LoRA steps of Danlu and of diffusers with PEFT, in turns."""
    results = run.options.output / "bench.jsonl"
    results.unlink(missing_ok=True)
    path = os.pathsep.join(filter(None, [str(KIT / "peer"), os.environ.get("PYTHONPATH")]))
    cases = ["wan-1.3b", "wan-14b-wide"] if run.gpus else ["wan"]
    command = [sys.executable, str(KIT / "bench" / "compare.py"), "--parts", "steps", "--cases", *cases]
    command += ["--methods", "lora", "--peers", "diffusers", "--plans", "danlu", "--ranks", "1", "--rounds", "1"]
    command += ["--steps", "5", "--programs", str(KIT / "bin"), "--results", str(results)]
    run.call(*command, *([] if run.gpus else ["--cpu"]), PYTHONPATH=path)
    sides = {(each["case"], each.get("side")): each for each in map(json.loads, results.read_text().splitlines())}
    ratios: Json = {}
    for case in cases:
        if (case, "diffusers") not in sides:
            cause = localised("diffusers did not run; see log.txt.", "diffusers 未能运行，请查看 log.txt。")
            return ratios | {"passed": False, "error": cause}
        ours, theirs = sides[case, "danlu"], sides[case, "diffusers"]
        ratios[case] = {
            "times_as_fast": statistics.median(theirs["step_seconds"]) / statistics.median(ours["step_seconds"]),
            "share_of_memory": ours["peak_bytes"] / theirs["peak_bytes"],
        }
    wins = all(each["times_as_fast"] >= LEAST_SPEEDUP and each["share_of_memory"] <= 1 for each in ratios.values())
    return ratios | {"passed": wins or not run.gpus}


PARTS: dict[str, Callable[[Run], Json]] = {"selftest": selftest, "job": job, "bench": bench}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=localised(str(__doc__), "依次运行验收测试、全尺寸任务和基准测试。"))
    parser.add_argument("clips", type=Path, help=localised("a few captioned clips", "几段带标签的视频"))
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument(
        "--model", type=Path, help=localised("Wan 2.1 T2V 1.3B; else random", "Wan 2.1 T2V 1.3B，默认随机权重")
    )
    parser.add_argument("--output", type=Path, default=Path("danlu-results"))
    options = parser.parse_args()
    if not options.clips.exists():
        parser.error(localised(f"{options.clips} does not exist", f"{options.clips} 不存在"))
    if not (options.output / "danlu-prove.json").exists() and any(options.output.glob("*")):
        parser.error(localised(f"{options.output} holds other files", f"{options.output} 中已有其他文件"))
    return options


def main() -> int:
    options = parse_options()
    devices = subprocess.run([CLI, "devices", "--json"], stdout=subprocess.PIPE, check=False)
    if devices.returncode != 0:
        return devices.returncode
    gpus = [gpu["name"] for gpu in json.loads(devices.stdout)["gpus"]]
    options.output.mkdir(parents=True, exist_ok=True)
    file = options.output / "danlu-prove.json"
    summary: Json = (json.loads(file.read_text()) if file.exists() else {}) | {"version": 1, "gpus": gpus}
    file.write_text(json.dumps(summary))
    # So that a part's processes and scratch files go with this one.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for name in (name for name in PARTS if name in options.parts):
        began = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="danlu-prove-") as scratch:
            run = Run(options, len(gpus), Path(scratch), began + (GPU_PART_SECONDS if gpus else CPU_PART_SECONDS))
            try:
                summary[name] = {"passed": True} | PARTS[name](run)
            except (PartError, LookupError, OSError, ValueError) as error:
                summary[name] = {"passed": False, "error": f"{type(error).__name__}: {error}"}
        summary[name]["seconds"] = round(time.monotonic() - began)
        file.write_text(json.dumps(summary, indent=1, ensure_ascii=False) + "\n")
        print(name, json.dumps(summary[name], ensure_ascii=False), flush=True)
    return 0 if all(summary[name]["passed"] for name in options.parts) else 1


if __name__ == "__main__":
    sys.exit(main())
