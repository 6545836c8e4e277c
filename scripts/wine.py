"""Run the demo or the tests with Windows' own Python and torch, under Wine.

It needs Debian 12 on x86-64 with the packages wine, wine64 and binutils, and micromamba. The first use
downloads about 2.5 GB into the folder. Any further arguments go to pytest.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

from environment import ROOT, TORCH

WINE = "/usr/lib/wine/wine64"
# pip runs on Linux, and would leave out what is marked for Windows only.
_ALSO = "colorama fsspec networkx pip pywin32 setuptools sympy typing-extensions"


def install(folder: Path) -> None:
    python, project = (
        folder / "python",
        tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"],
    )
    conda = ["--platform=win-64", "--override-channels", "--channel=conda-forge", "python=3.11"]
    _run("micromamba", "create", "-qy", "-r", folder / "mamba", "-p", python, *conda)
    for name in ("lib", "bin"):  # Linux's layout, which would clash with Lib
        shutil.rmtree(python / name, ignore_errors=True)
    listed = [*project["dependencies"], *chain(*project["optional-dependencies"].values())]
    wanted = [each for each in listed if not each.startswith(("torch", "mtattn", "types-", "mypy", "ruff"))]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    pip += ["--platform=win_amd64", "--python-version=3.11", f"--target={python / 'Lib/site-packages'}"]
    _run(*pip, "--no-deps", TORCH)
    _run(*pip, *wanted, *_ALSO.split())
    (python / "Lib/site-packages/checkout.pth").write_text(f"Z:{ROOT}\n")
    # Libraries written in Rust call one function of a DLL that Wine 8 lacks.
    (folder / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    _run("ld", "-mi386pep", "--dll", "-e0", "-o", python / "bcryptprimitives.dll", folder / "random.def")
    _run(WINE, "winecfg", "-v", "win10")
    (folder / "installed").touch()


def windows_python(folder: Path, *arguments: str) -> int:
    """Its output goes through a pipe, since it may not start on a Linux file or terminal."""
    command = [WINE, str(folder / "python/python.exe"), *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as wine:
        for line in wine.stdout or []:
            print(line.decode(errors="replace").rstrip(), flush=True)
    return wine.returncode


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["demo", "test"])
    parser.add_argument("--folder", type=Path, default=ROOT / "runs/wine")
    chosen, for_pytest = parser.parse_known_args()
    home = chosen.folder.resolve()
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(
        WINEPREFIX=str(home / "prefix"),
        WINEPATH=f"Z:{home / 'python'}",
        WINEDEBUG="-all",
        WINEDLLOVERRIDES="mscoree,mshtml=;winemenubuilder.exe=;ucrtbase=n,b",  # Python's own C library
        KMP_AFFINITY="disabled",  # torch's OpenMP would make a call that Wine lacks
        OMP_NUM_THREADS="1",
        LANG="C.UTF-8",  # which gives the code page 1252
    )
    if not (home / "installed").exists():
        install(home)
    os.chdir(ROOT)
    if chosen.what == "test":
        sys.exit(windows_python(home, "-m", "pytest", "-rsf", "-m", "slow or not slow", *for_pytest))
    sys.exit(windows_python(home, "-m", "mtattn", "compare", "--config=toy", "--out=runs/demo-wine"))
