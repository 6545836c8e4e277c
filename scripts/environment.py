"""Make the virtual environment that demo.py and test.py share. Needs only Python itself."""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path, PurePath

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"  # the version that the documented figures come from
_LONGEST_IN_TORCH = 167  # characters in a path inside its wheel for Windows


def run(*arguments: str, stdin: str | None = None) -> None:
    """Run `python -m ARGUMENTS` in the environment, and stop if it fails."""
    _call([str(PYTHON), "-m", *arguments], stdin)


def set_up(extras: str = "") -> None:
    """Install mtattn with its extras, unless that was done for this pyproject.toml already."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what an older Python meets first
        sys.exit(f"error: mtattn needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    stamp = FOLDER / f"installed{extras}.txt"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing mtattn into {FOLDER}. This takes a few minutes, once.", file=sys.stderr)
    _call([sys.executable, "-m", "venv", str(FOLDER)])
    if not has_torch(FOLDER):  # a build that the user chose stays
        if problem := why_no_torch(sysconfig.get_platform(), platform.machine(), FOLDER, _has_long_paths()):
            sys.exit(f"error: {problem}")
        pip = [str(PYTHON), "-m", "pip", "install", "--only-binary=torch"]
        run(
            "pip", "install", choose_torch(lambda wanted: _succeeds([*pip, "--dry-run", "--no-deps", wanted]))
        )
    run("pip", "install", "--quiet", "--editable", f".{extras}")
    stamp.write_text(wanted)


def has_torch(folder: Path) -> bool:
    """pip writes RECORD last. Whatever an install left that broke off before it is removed."""
    for packages in [*folder.glob("lib/*/site-packages"), *folder.glob("Lib/site-packages")]:
        if any(packages.glob("torch-*.dist-info/RECORD")):
            return True
        for leftover in [packages / "torch", *packages.glob("torch-*.dist-info")]:
            shutil.rmtree(leftover, ignore_errors=True)
    return False


def why_no_torch(system: str, machine: str, folder: PurePath, long_paths: bool) -> str | None:
    """`system` is what this Python was built for, such as win-amd64."""
    if system.startswith("macosx") and machine != "arm64":
        return "PyPI has no current torch for an Intel Mac, or for an Intel Python on Apple silicon."
    if system in ("win-arm64", "win32"):
        return "PyPI has no torch for Windows on Arm, or for a 32-bit Python. Use a 64-bit Python for x86."
    excess = len(str(folder / "Lib/site-packages")) + 1 + _LONGEST_IN_TORCH - 259
    if system.startswith("win") and not long_paths and excess > 0:
        return (
            f"{folder.parent} is too long a path for torch's files, by {excess} characters. "
            "Move this folder, say to C:\\mtattn, and run the command again."
        )
    return None


def choose_torch(exists: Callable[[str], bool]) -> str:
    """Some systems and Pythons have no wheel of the usual version."""
    return TORCH if exists(TORCH) else "torch>=2.11"


def _has_long_paths() -> bool:
    if sys.platform != "win32":
        return True
    ask = getattr(ctypes.windll.ntdll, "RtlAreLongPathsEnabled", None)
    return bool(ask and ask() & 0xFF)


def _succeeds(command: list[str]) -> bool:
    return not subprocess.run(command, stderr=subprocess.DEVNULL, check=False).returncode


def _call(command: list[str], stdin: str | None = None) -> None:
    try:
        status = subprocess.run(command, cwd=ROOT, input=stdin, encoding="utf-8", check=False).returncode
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)
