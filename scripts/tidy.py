"""Runs clang-tidy quickly on C++ files of a configured checkout; nothing needs to be built.

Most of a source's time goes into the templates that it instantiates, so the sources of one unity unit are checked as
one text. Each is also parsed alone, without instantiating anything, which shows that it includes what it needs. CMake's
precompiled headers are compiled again with clang. A unit that passes is remembered under a hash of everything it
reads, with the checkout's path left out, so that another clone skips it too.
"""

import argparse
import bisect
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
BUILD = CHECKOUT / "build"
WORK = BUILD / "tidy"
MOC_STUBS = WORK / "moc"

# Flags that only g++ knows, and those about code generation, in which a precompiled header and its users must agree.
DROPPED_FLAG = re.compile(
    r"-Werror|-Winvalid-pch|-Wshadow=local|-Wno-(restrict|subobject-linkage)|-fpch-preprocess|-fPI[CE]|-O.*|-pthread|-f(no-)?openmp"
)
FINDING = re.compile(r"^(?=\S+:\d+:\d+: (?:warning|error): )", re.MULTILINE)


@dataclass
class Unit:
    """One entry of compile_commands.json, as clang takes it."""

    name: str
    # What clang-tidy reads.
    text: Path
    flags: list[str]
    precompiled_header: Path | None = None
    # The project's own: the file itself, or those that it includes for a unity build.
    sources: list[Path] = field(default_factory=list)
    # The lines of `text` before each source.
    starts: list[int] = field(default_factory=list)
    local_folders: list[str] = field(default_factory=list)
    inputs: set[Path] = field(default_factory=set)


def join_sources(unit: Unit) -> None:
    """Makes them one file. They are copied rather than included, since several checks look only at the main file."""
    # The directive makes readability-duplicate-include forget the previous source's includes.
    texts = [source.read_text() + "#undef DANLU_NEXT_SOURCE\n" for source in unit.sources]
    unit.starts = list(itertools.accumulate((text.count("\n") for text in texts), initial=0))
    unit.text = WORK / f"{unit.name}.cpp"
    unit.text.write_text("".join(texts))
    unit.local_folders = sorted({f"-iquote{source.parent}" for source in unit.sources})


def with_real_places(report: str, unit: Unit) -> str:
    def place(match: re.Match[str]) -> str:
        line = int(match[1])
        index = bisect.bisect_left(unit.starts, line) - 1
        return f"{unit.sources[index]}:{line - unit.starts[index]}"

    return re.sub(rf"{re.escape(str(unit.text))}:(\d+)", place, report)


@functools.cache
def real_path(path: str) -> Path:
    """Follows the links in build/include, through which the project's headers are reached."""
    return (BUILD / path).resolve()


@functools.cache
def content_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def fingerprint(words: Iterable[str], files: Iterable[Path]) -> str:
    named = sorted(f"{file} {content_hash(file)}".replace(str(CHECKOUT), "") for file in files)
    return hashlib.sha256("\n".join([*words, *named]).replace(str(CHECKOUT), "").encode()).hexdigest()


def parse_unit(entry: dict[str, str]) -> Unit:
    file = Path(entry["file"])
    target = entry["command"].split(" -o ")[1].split("CMakeFiles/")[1].split(".dir/")[0]
    unit = Unit(f"{target}-{file.stem}", file, ["-std=c++20", "-fPIC", f"-idirafter{MOC_STUBS}"])
    names = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
    unit.sources = [source for source in map(Path, names) if not source.is_relative_to(BUILD)]
    words = iter(shlex.split(entry["command"])[1:])
    for word in words:
        if word in ("-o", "-c", "-x"):
            next(words)
        elif word == "-include":
            unit.precompiled_header = Path(next(words))
        elif not DROPPED_FLAG.fullmatch(word) and "_autogen/include" not in word:
            unit.flags.append(word)
    return unit


def prepare_build() -> list[Unit]:
    """Brings the compile commands and the generated headers up to date."""

    def ninja(*arguments: str) -> str:
        return subprocess.run(["ninja", "-C", BUILD, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout

    ninja("build.ninja")
    outputs = ninja("-t", "targets", "rule", "CUSTOM_COMMAND").splitlines()
    ninja("build.ninja", *(output for output in outputs if output.endswith(".inc")))
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return [parse_unit(entry) for entry in entries]


def stub_moc_files(sources: Iterable[Path]) -> None:
    """moc's output is not ours to lint, and CMake makes it only after building every library that its target uses."""
    MOC_STUBS.mkdir(parents=True, exist_ok=True)
    for source in sources:
        for name in re.findall(r'#include "(\w+\.moc|moc_\w+\.cpp)"', source.read_text()):
            (MOC_STUBS / name).touch()


def configs_for(source: Path) -> list[Path]:
    """The nearest first."""
    candidates = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(CHECKOUT)]
    return list(filter(Path.exists, candidates))


class Linter:
    def __init__(self, clang: Path, cache: Path, jobs: int) -> None:
        self.clang = clang
        self.cache = cache
        self.jobs = jobs
        self.precompiled: dict[Path | None, Path] = {}
        self.compiler = [str(clang / "clang-22"), "--driver-mode=g++"]
        self.version = self.run([clang / "clang-tidy", "--version"]).stdout.split("Host CPU")[0]

    @staticmethod
    def run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=BUILD, check=False, capture_output=True, text=True, errors="replace")

    def find_inputs(self, units: list[Unit]) -> None:
        """Leaves `inputs` empty for a source that cannot be preprocessed; clang-tidy then says why."""
        database = WORK / f"scan-{os.getpid()}.json"
        commands = [
            {"directory": str(BUILD), "file": str(unit.text), "arguments": self.scan_command(unit)} for unit in units
        ]
        database.write_text(json.dumps(commands))
        options = [f"-compilation-database={database}", "-format=experimental-full", "-j", str(self.jobs)]
        scan = self.run([self.clang / "clang-scan-deps", *options])
        database.unlink()
        if not scan.stdout:
            sys.exit(f"clang-scan-deps failed: {scan.stderr}")
        found = {
            command["input-file"]: command["file-deps"]
            for translation_unit in json.loads(scan.stdout)["translation-units"]
            for command in translation_unit["commands"]
        }
        for unit in units:
            unit.inputs = {real_path(path) for path in found.get(str(unit.text), [])}

    def scan_command(self, unit: Unit) -> list[str]:
        # Past the driver, which would pick up g++'s .gch file beside the header.
        header = ["-Xclang", "-include", "-Xclang", str(unit.precompiled_header)] if unit.precompiled_header else []
        return [*self.compiler, *unit.local_folders, *unit.flags, *header, "-c", str(unit.text)]

    def pass_marker(self, unit: Unit) -> Path:
        files = [Path(__file__).resolve(), *configs_for(unit.sources[0]), *unit.inputs]
        return self.cache / fingerprint([self.version, *map(str, unit.sources), *unit.flags], files)

    def precompile(self, unit: Unit) -> Path:
        """Takes the unit with which CMake compiles a header for g++."""
        header = str(unit.precompiled_header)
        name = hashlib.sha256(header.encode()).hexdigest()[:12]
        output = WORK / f"{name}-{fingerprint([self.version, str(self.clang), *unit.flags], unit.inputs)[:12]}.pch"
        if not output.exists():
            for stale in WORK.glob(f"{name}-*.pch"):
                stale.unlink()
            options = ["-w", "-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp", "-x", "c++-header"]
            sys.stderr.write(self.run([*self.compiler, *unit.flags, *options, header, "-o", output]).stderr)
        return output

    def flags_of(self, unit: Unit) -> list[str | Path]:
        precompiled = self.precompiled.get(unit.precompiled_header)
        return [*unit.flags, "-include-pch", precompiled] if precompiled else [*unit.flags]

    def parse_alone(self, source: Path, unit: Unit) -> str:
        # Clang leaves templates uninstantiated in a precompiled header, which makes this several times cheaper.
        options = ["-w", "-fno-pch-instantiate-templates", "-x", "c++-header", "-o", os.devnull]
        result = self.run([*self.compiler, *self.flags_of(unit), *options, source])
        return "" if result.returncode == 0 else result.stderr or f"{source}: clang failed\n"

    def tidy(self, unit: Unit) -> str:
        options: list[str | Path] = ["--quiet", f"--config-file={configs_for(unit.sources[0])[0]}", unit.text]
        result = self.run([self.clang / "clang-tidy", *options, "--", *unit.local_folders, *self.flags_of(unit)])
        if result.returncode == 0:
            return ""
        return with_real_places(result.stdout, unit) or f"{unit.name}: clang-tidy failed\n{result.stderr}"

    def check(self, unit: Unit) -> list[str]:
        """The findings, each with its excerpt and notes."""
        # The first source has nothing before it in the joined text.
        report = self.tidy(unit) + "".join(self.parse_alone(source, unit) for source in unit.sources[1:])
        if not report and unit.inputs:
            self.pass_marker(unit).touch()
        report = re.sub(r"^/[^:\n]+(?=:\d)", lambda path: str(real_path(path[0])), report, flags=re.MULTILINE)
        return list(filter(None, FINDING.split(report.replace(f"{CHECKOUT}/", ""))))


def choose_units(files: list[Path], units: list[Unit]) -> tuple[list[Unit], list[Path]]:
    """Those of the named sources, plus one user of each named header that they leave out; and what nothing reads."""
    chosen = [unit for unit in units if not set(files).isdisjoint(unit.sources)]
    unused = []
    for file in files:
        if any(file in unit.sources or file in unit.inputs for unit in chosen):
            continue
        users = [unit for unit in units if file in unit.inputs]
        if users:
            chosen.append(min(users, key=lambda unit: unit.starts[-1]))
        else:
            unused.append(file)
    return chosen, unused


def lint(files: list[Path], linter: Linter) -> bool:
    everything = prepare_build()
    units = [unit for unit in everything if unit.sources]
    headers = {unit.precompiled_header: unit for unit in everything if unit.text.name == "cmake_pch.hxx.cxx"}
    stub_moc_files(source for unit in units for source in unit.sources)
    for unit in units:
        join_sources(unit)
    linter.find_inputs([*units, *headers.values()])
    linter.cache.mkdir(parents=True, exist_ok=True)

    chosen, unused = choose_units(files, units)
    for file in unused:
        print(f"{file.relative_to(CHECKOUT)}: no target compiles or includes this file; use it or remove it")
    pending = [unit for unit in chosen if not linter.pass_marker(unit).exists()]
    # The longest first, so that no core waits for it at the end.
    pending.sort(key=lambda unit: -unit.starts[-1])
    print(f"{len(chosen)} units, of which {len(chosen) - len(pending)} passed before and are unchanged", flush=True)

    shown: set[str] = set()
    with ThreadPoolExecutor(linter.jobs) as pool:
        needed = list({unit.precompiled_header for unit in pending} & headers.keys())
        linter.precompiled = dict(
            zip(needed, pool.map(linter.precompile, [headers[name] for name in needed]), strict=True)
        )
        for number, (unit, findings) in enumerate(zip(pending, pool.map(linter.check, pending), strict=True), start=1):
            print(f"[{number}/{len(pending)}] {unit.name}")
            # A fault in a header is found again in every unit that includes it.
            print(*(finding for finding in findings if finding not in shown), sep="", end="", flush=True)
            shown.update(findings)
    return not shown and not unused


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang", type=Path, required=True, help="the folder of clang 22's programs")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    linter = Linter(arguments.clang, arguments.cache, arguments.jobs)
    return 0 if lint([file.resolve() for file in arguments.files], linter) else 1


if __name__ == "__main__":
    sys.exit(main())
