"""Start Danlu and the peers on a request, and bring back what they measured."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cases import LORA_RANK, Case

FOLDER = Path(__file__).resolve().parent
STARTER = FOLDER.parents[1] / "resources" / "starter"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
PEERS = ("diffusers", "tuned", "compiled", "zero2", "zero3", "torchao")
# Danlu's plans that change the result, by name: train.base_precision and train.products.
QUANTISED = {
    "int8": ("int8", "8bit"),
    "fp8": ("fp8", "8bit"),
    "int8-base": ("int8", "same"),
    "fp8-base": ("fp8", "same"),
    "nf4": ("nf4", "same"),
    "q8_0": ("gguf", "same"),
    "routed-int8": ("int8", "8bit"),
}
# The same for train.token_routing.
ROUTED = {"routed": 0.5, "routed-int8": 0.5}
LEVERS = tuple(QUANTISED | ROUTED)
Request = dict[str, Any]


class SideError(Exception):
    """A side could not run. The text is the end of what it wrote."""


def run_together(command: list[str], environments: list[dict[str, str]]) -> list[Any]:
    """Run a process for each environment, and read the last line of JSON from each. One's failure ends the others."""
    with tempfile.TemporaryDirectory() as folder:
        logs = [Path(folder) / str(index) for index in range(len(environments))]
        processes = []
        for log, environment in zip(logs, environments, strict=True):
            with log.open("w") as output:
                processes.append(subprocess.Popen(command, env=os.environ | environment, stdout=output, stderr=output))
        try:
            while None in (codes := [process.poll() for process in processes]) and not any(codes):
                time.sleep(0.2)
        finally:
            for process in processes:
                process.kill()
                process.wait()
        texts = [log.read_text(errors="replace") for log in logs]
    for code, text in zip(codes, texts, strict=True):
        if code:
            raise SideError(text[-2000:])
    return [json.loads([line for line in text.splitlines() if line.startswith(('{"', "[{"))][-1]) for text in texts]


@dataclass(frozen=True)
class Sides:
    """Where Danlu's programs are, and which kind of device both sides use."""

    programs: Path
    device: str
    # A GPU always computes in bf16.
    bf16: bool = False

    @property
    def kind(self) -> str:
        """Name what results must share to be pooled."""
        return "cpu-bf16" if self.device == "cpu" and self.bf16 else self.device

    def request(self, case: Case, side: str, method: str = "lora", ranks: int = 1) -> Request:
        """Make the request that either side understands."""
        shared = {"case": asdict(case), "side": side, "method": method, "ranks": ranks, "device": self.device}
        shared |= {"routing": ROUTED.get(side, 0), "replay": side == "replayed", "bf16": self.bf16}
        base, products = QUANTISED.get(side, ("same", "same"))
        return shared | {"lora_rank": LORA_RANK, "lean": side == "lean", "base": base, "products": products}

    def ask(self, command: str, request: Request) -> Any:
        """Return the first rank's answer, with the resident memory of all."""
        if request["side"] not in PEERS:
            return run_together([str(self.programs / "bench-step"), command, json.dumps(request)], [ONE_THREAD])[0]
        shared = ONE_THREAD | {"WORLD_SIZE": str(request["ranks"]), "GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"}
        environments = [shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(request["ranks"])]
        with tempfile.TemporaryDirectory() as folder:
            request = request | {"meeting": (Path(folder) / "meeting").as_uri(), "started": time.time()}
            script = [sys.executable, str(FOLDER / "peer_step.py")]
            answers = run_together([*script, command, json.dumps(request)], environments)
        if command == "time":
            answers[0]["resident_bytes"] = sum(answer["resident_bytes"] for answer in answers)
        return answers[0]

    def train_until_loaded(self, folder: Path, settings: list[str]) -> list[dict[str, Any]]:
        """Run the starter job up to its rehearsal, with its cache in the folder. Events are timed from the launch."""
        devices = "cpu:1" if self.device == "cpu" else "0"
        output = tempfile.mkdtemp(dir=folder)
        command = [str(self.programs / "danlu-cli"), "train", str(STARTER / "job.toml"), "--json"]
        for setting in [f"output={output}", f"parallel.devices={devices}", "preview.every=0", *settings]:
            command += ["--set", setting]
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        events = []
        started = time.time()
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or ():
                events.append(json.loads(line))
                events[-1]["time"] -= started
                if events[-1].get("phase") == "rehearse":
                    process.kill()
                    return events
        raise SideError(json.dumps(events[-1:]))
