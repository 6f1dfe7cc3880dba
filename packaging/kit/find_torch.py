"""Prints the version of this Python's PyTorch, its folder, and the folders of NVIDIA's wheels, a line each.

It prints nothing if there is no PyTorch. Importing it would take seconds, so it is only found.
"""

import runpy
from importlib.util import find_spec
from pathlib import Path


def folders_of(package: str) -> list[Path]:
    spec = find_spec(package)
    return [Path(folder).resolve() for folder in (spec and spec.submodule_search_locations) or ()]


for torch in folders_of("torch")[:1]:
    if (torch / "version.py").is_file():
        print(runpy.run_path(str(torch / "version.py"))["__version__"], torch, sep="\n")
        for nvidia in folders_of("nvidia"):
            for libraries in sorted(nvidia.glob("*/lib")):
                print(libraries.parent)
