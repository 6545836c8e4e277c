"""How fast the live page answers, whether many clients agree with `translate`, and whether memory grows.

Run it on Linux, on the folder of a toy comparison. It prints the figures of docs/speed.md's "The server".
"""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from mtattn.experiment.saved import Saved
from mtattn.runs.run import Run

MTATTN = (sys.executable, "-m", "mtattn")
REQUESTS, CLIENTS = 10_000, 20


def measure(folder: Path, address: str, pid: int) -> None:
    opener = build_opener(ProxyHandler({}))

    def post(route: str, **body: object) -> Any:
        request = Request(address + route, json.dumps(body).encode(), {"Content-Type": "application/json"})
        with opener.open(request) as response:
            return json.load(response)

    def milliseconds(sentence: str) -> float:
        started = time.perf_counter()
        post("look", sentence=sentence)
        return 1000 * (time.perf_counter() - started)

    name, place = Saved.open(folder).models[-1]
    run = Run.open(place)
    sentences = [pair.source for pair in run.test_pairs()]
    twenty = [each for each in sentences if len(each.split()) == 20]
    print(
        f"The page's answer to 20 words, median: {median(map(milliseconds, twenty * 3)):.0f} ms", flush=True
    )

    command, some = [*MTATTN, "translate", str(run.folder)], sentences[:200]
    printed = subprocess.run(
        command, input="\n".join(some), capture_output=True, encoding="utf-8", check=True
    )
    with ThreadPoolExecutor(CLIENTS) as pool:
        answers = [*pool.map(lambda each: post("translate", sentences=[each], system=name), some)]
    same = [each["translations"][0] for each in answers] == printed.stdout.splitlines()
    print(f"{CLIENTS} clients at once get what translate prints: {same}")

    for number in range(1, REQUESTS + 1):  # each has a new unknown word, and every tenth is the page's
        sentence = f"The dog sees the word{number}."
        _ = post("look", sentence=sentence) if number % 10 == 0 else post("translate", sentences=[sentence])
        if number % 2000 == 0 or number == 100:
            resident = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
            print(f"After {number:,} requests: {int(resident) / 1024:.1f} MB", flush=True)


if __name__ == "__main__":
    serving = [*MTATTN, "serve", sys.argv[1], "--port=0", "--no-browser"]
    with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as server:
        try:
            measure(Path(sys.argv[1]), next(server.stdout or iter([""])).strip(), server.pid)
        finally:
            server.kill()
