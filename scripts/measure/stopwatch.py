"""Time a command as a whole process, and read its peak memory. Needs Linux or macOS."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float  # resident at the peak
    log: list[tuple[float, str]]  # each line of stderr, with the seconds at which it came

    def find(self, pattern: str) -> list[tuple[float, re.Match[str]]]:
        return [(seconds, found) for seconds, line in self.log if (found := re.search(pattern, line))]


def timed(*command: str | Path, stdin: Path | None = None, stdout: Path | None = None) -> Timed:
    """A child's peak is at least its parent's size, so call this before importing torch."""
    with Path(stdin or os.devnull).open("rb") as reads, Path(stdout or os.devnull).open("wb") as writes:
        started = time.monotonic()
        process = subprocess.Popen(command, stdin=reads, stdout=writes, stderr=subprocess.PIPE, text=True)
        log = [(time.monotonic() - started, line) for line in process.stderr or []]
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"error: {' '.join(map(str, command))} failed:\n{''.join(line for _, line in log[-20:])}")
    return Timed(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), log)
