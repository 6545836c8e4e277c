"""Make the virtual environment that demo.py and test.py share. Needs only Python itself."""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TORCH = "torch==2.13.0"  # the version that the documented figures come from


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
    if not any(FOLDER.glob("**/site-packages/torch")):  # a build that the user chose stays
        run("pip", "install", TORCH)
    run("pip", "install", "--quiet", "--editable", f".{extras}")
    stamp.write_text(wanted)


def _call(command: list[str], stdin: str | None = None) -> None:
    try:
        status = subprocess.run(command, cwd=ROOT, input=stdin, encoding="utf-8", check=False).returncode
    except KeyboardInterrupt:
        status = 130
    if status:
        sys.exit(status)
