"""Reproduce the documented results, by running the commands that docs/results.md gives for them.

Run it with the Python that has mtattn installed, on an idle Linux machine. Everything takes some hours
on 2 cores. What each section prints is saved as a text file, and a section that has its file is skipped.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def experiments() -> dict[str, list[list[str]]]:
    """The commands under each heading, by a name such as the-toy-language."""
    found: dict[str, list[list[str]]] = {}
    text = (ROOT / "docs/results.md").read_text("utf-8")
    for heading, body in re.findall(r"^#+ (.+?)\n(.*?)(?=^#|\Z)", text, re.MULTILINE | re.DOTALL):
        if lines := re.findall(r"^(?:mtattn |python scripts/(?!measure/results)).*", body, re.MULTILINE):
            found["-".join(re.findall(r"\w+", heading.lower()))] = [*map(shlex.split, lines)]
    return found


def reproduce(commands: list[list[str]], output: Path) -> bool:
    """Runs them in the output's folder. Says whether all succeeded."""
    printed = []
    for words in commands:
        print(f"$ {shlex.join(words)}", file=sys.stderr)
        arguments = ["-m", *words] if words[0] == "mtattn" else [str(ROOT / words[1]), *words[2:]]
        arguments += ["--resume"] * (words[1] == "train")  # as compare does by itself
        result = subprocess.run([sys.executable, *arguments], cwd=output.parent, stdout=subprocess.PIPE)
        if result.returncode:
            return False
        printed.append(f"$ {shlex.join(words)}{os.linesep}".encode() + result.stdout)
    output.write_bytes(b"\n".join(printed))
    return True


if __name__ == "__main__":
    known = experiments()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"or their beginnings. Default: all of {', '.join(known)}")
    parser.add_argument("--folder", type=Path, default=Path("runs/results"), help="put downloaded files here")
    chosen = parser.parse_args()
    for name in chosen.names:
        if not any(each.startswith(name) for each in known):
            parser.error(f'no section\'s name begins with "{name}". --help lists them')
    chosen.folder.mkdir(parents=True, exist_ok=True)
    failed = []
    for name, commands in known.items():
        if name.startswith(tuple(chosen.names or [""])):
            output = chosen.folder / f"{name}.txt"
            if output.exists() or reproduce(commands, output):
                print(output, flush=True)
            else:
                failed.append(name)
    if failed:
        sys.exit(f"error: {', '.join(failed)} failed, for the reasons above. Run this again to retry.")
