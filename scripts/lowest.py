"""Install each dependency at its lowest stated version, in an environment of its own, and run the tests."""

import argparse
import subprocess
import sys
import tomllib

from environment import PYTHON, ROOT, TORCH

FOLDER = ROOT / "runs/lowest"


def lowest_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [wanted for own in project["optional-dependencies"].values() for wanted in own]
    return [wanted.replace(">=", "==") for wanted in [*project["dependencies"], *extras] if ">=" in wanted]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to pytest.")
    parser.add_argument("--usual-torch", action="store_true", help=f"take {TORCH}, which may be at hand")
    chosen, others = parser.parse_known_args()
    pins = [TORCH if chosen.usual_torch and pin.startswith("torch=") else pin for pin in lowest_versions()]
    python = str(FOLDER / PYTHON.relative_to(ROOT / ".venv"))
    for command in (
        [sys.executable, "-m", "venv", str(FOLDER)],
        [python, "-m", "pip", "install", "--quiet", *(pin for pin in pins if pin.startswith("torch="))],
        [python, "-m", "pip", "install", "--quiet", "--editable", ".[dev]", *pins],
        [python, "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *others],
    ):
        if status := subprocess.run(command, cwd=ROOT, check=False).returncode:
            sys.exit(status)
