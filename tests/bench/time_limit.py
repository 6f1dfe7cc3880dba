"""Give the starter job 1, 3 and 10 minutes on CPU ranks, and report how far from that time each ends.

It exits with 1 if any is more than 10% off. The time is that of the whole process, as a user would measure it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LARGEST_ERROR = 0.1


def run(program: str, minutes: float, devices: str) -> tuple[float, list[dict]]:
    """Return the seconds that a job with an empty cache took, and its step events."""
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.toml")
        job.write_text(
            f'output = "run"\nmodel.path = "starter"\ndata.path = "starter"\n'
            f'train.hours = {minutes / 60}\nparallel.devices = "{devices}"\n'
        )
        begin = time.monotonic()
        done = subprocess.run(
            [program, "train", job, "--json"],
            env={**os.environ, "XDG_CACHE_HOME": folder},
            capture_output=True,
            text=True,
            check=True,
        )
        seconds = time.monotonic() - begin
    events = [json.loads(line) for line in done.stdout.splitlines()]
    if events[-1]["event"] != "finished":
        raise RuntimeError(f"The job did not finish: {events[-1]}")
    return seconds, [event for event in events if event["event"] == "step"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="build/bin/danlu-cli")
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 3, 10])
    parser.add_argument("--devices", default="cpu:2")
    arguments = parser.parse_args()
    print("| Given | Took | Error | Steps | Last rate, of the peak |\n|---|---|---|---|---|")
    errors = []
    for minutes in arguments.minutes:
        seconds, steps = run(arguments.program, minutes, arguments.devices)
        errors.append(seconds / (60 * minutes) - 1)
        rates = [step["learning_rate"] for step in steps]
        cells = [
            f"{minutes:g} min",
            f"{seconds:.1f} s",
            f"{errors[-1]:+.1%}",
            len(steps),
            f"{rates[-1] / max(rates):.2%}",
        ]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    return int(max(map(abs, errors)) > LARGEST_ERROR)


if __name__ == "__main__":
    sys.exit(main())
