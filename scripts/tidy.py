"""Runs clang-tidy quickly on C++ files of a configured checkout; nothing needs to be built.

Each of CMake's precompiled headers is compiled again with clang, which makes a LibTorch source three times cheaper.
A source that passes is remembered under a hash of everything it reads, with the checkout's path left out, so that
another clone skips it too.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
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

    source: Path
    flags: list[str]
    precompiled_header: Path | None
    inputs: set[Path] = field(default_factory=set)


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
    unit = Unit(Path(entry["file"]), ["-std=c++20", "-fPIC", f"-idirafter{MOC_STUBS}"], None)
    words = iter(shlex.split(entry["command"])[1:])
    for word in words:
        if word in ("-o", "-c", "-x"):
            next(words)
        elif word == "-include":
            unit.precompiled_header = Path(next(words))
        elif not DROPPED_FLAG.fullmatch(word) and "_autogen/include" not in word:
            unit.flags.append(word)
    return unit


def sources_in(unit: Unit) -> list[Unit]:
    """Each source of a unity build is checked alone, which also shows that it includes what it needs."""
    if unit.source.parent.name != "Unity":
        return [unit]
    names = re.findall(r'#include "(.+)"', unit.source.read_text())
    return [replace(unit, source=Path(name)) for name in names]


def prepare_build() -> list[Unit]:
    """Brings the compile commands and the generated headers up to date."""

    def ninja(*arguments: str) -> str:
        return subprocess.run(["ninja", "-C", BUILD, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout

    ninja("build.ninja")
    outputs = ninja("-t", "targets", "rule", "CUSTOM_COMMAND").splitlines()
    ninja("build.ninja", *(output for output in outputs if output.endswith(".inc")))
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return [unit for entry in entries for unit in sources_in(parse_unit(entry))]


def stub_moc_files(sources: Iterable[Path]) -> None:
    """moc's output is not ours to lint, and CMake makes it only after building every library that its target uses."""
    MOC_STUBS.mkdir(parents=True, exist_ok=True)
    for source in sources:
        for name in re.findall(r'#include "(\w+\.moc|moc_\w+\.cpp)"', source.read_text()):
            (MOC_STUBS / name).touch()


class Linter:
    def __init__(self, clang: Path, cache: Path, jobs: int) -> None:
        self.clang = clang
        self.cache = cache
        self.jobs = jobs
        self.compiler = [str(clang / "clang-22"), "--driver-mode=g++"]
        self.version = self.run([clang / "clang-tidy", "--version"]).stdout.split("Host CPU")[0]

    @staticmethod
    def run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=BUILD, check=False, capture_output=True, text=True, errors="replace")

    def find_inputs(self, units: list[Unit]) -> None:
        """Leaves `inputs` empty for a source that cannot be preprocessed; clang-tidy then says why."""
        database = WORK / f"scan-{os.getpid()}.json"
        commands = [
            {"directory": str(BUILD), "file": str(unit.source), "arguments": self.scan_command(unit)} for unit in units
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
            unit.inputs = {real_path(path) for path in found.get(str(unit.source), [])}

    def scan_command(self, unit: Unit) -> list[str]:
        # Past the driver, which would pick up g++'s .gch file beside the header.
        header = ["-Xclang", "-include", "-Xclang", str(unit.precompiled_header)] if unit.precompiled_header else []
        return [*self.compiler, *unit.flags, *header, "-c", str(unit.source)]

    def pass_marker(self, unit: Unit) -> Path:
        configs = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(CHECKOUT)]
        files = [Path(__file__).resolve(), *filter(Path.exists, configs), *unit.inputs]
        return self.cache / fingerprint([self.version, str(unit.source), *unit.flags], files)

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

    def check(self, unit: Unit, precompiled: Path | None) -> list[str]:
        """The findings, each with its excerpt and notes."""
        header: list[str | Path] = ["-include-pch", precompiled] if precompiled else []
        result = self.run([self.clang / "clang-tidy", "--quiet", unit.source, "--", *unit.flags, *header])
        if result.returncode == 0:
            if unit.inputs:
                self.pass_marker(unit).touch()
            return []
        report = result.stdout or f"{unit.source}: clang-tidy failed\n{result.stderr}"
        report = re.sub(r"^/[^:\n]+(?=:\d)", lambda path: str(real_path(path[0])), report, flags=re.MULTILINE)
        return list(filter(None, FINDING.split(report.replace(f"{CHECKOUT}/", ""))))


def choose_units(files: list[Path], units: list[Unit]) -> tuple[list[Unit], list[Path]]:
    """The named sources, plus one user of each named header that they leave out; and the files that nothing reads."""
    chosen = [unit for unit in units if unit.source in files]
    unused = []
    for file in files:
        if any(file == unit.source or file in unit.inputs for unit in chosen):
            continue
        users = [unit for unit in units if file in unit.inputs]
        if users:
            chosen.append(min(users, key=lambda unit: len(unit.inputs)))
        else:
            unused.append(file)
    return chosen, unused


def lint(files: list[Path], linter: Linter) -> bool:
    units = prepare_build()
    sources = [unit for unit in units if not unit.source.is_relative_to(BUILD)]
    headers = {unit.precompiled_header: unit for unit in units if unit.source.name == "cmake_pch.hxx.cxx"}
    stub_moc_files(unit.source for unit in sources)
    linter.find_inputs([*sources, *headers.values()])
    linter.cache.mkdir(parents=True, exist_ok=True)

    chosen, unused = choose_units(files, sources)
    for file in unused:
        print(f"{file.relative_to(CHECKOUT)}: no target compiles or includes this file; use it or remove it")
    pending = [unit for unit in chosen if not linter.pass_marker(unit).exists()]
    print(f"{len(chosen)} sources, of which {len(chosen) - len(pending)} passed before and are unchanged", flush=True)

    shown: set[str] = set()
    with ThreadPoolExecutor(linter.jobs) as pool:
        needed = list({unit.precompiled_header for unit in pending} & headers.keys())
        precompiled = dict(zip(needed, pool.map(linter.precompile, [headers[name] for name in needed]), strict=True))
        results = pool.map(lambda unit: linter.check(unit, precompiled.get(unit.precompiled_header)), pending)
        for number, (unit, findings) in enumerate(zip(pending, results, strict=True), start=1):
            print(f"[{number}/{len(pending)}] {unit.source.relative_to(CHECKOUT)}")
            # A fault in a header is found again in every source that includes it.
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
