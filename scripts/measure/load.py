"""Load the server as a class would: 60 typists, 300 idle connections and one bulk request. Then press Ctrl-C.

Run it on Linux, on the folder of a toy comparison.
"""

import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from random import Random
from statistics import median
from typing import Any
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from mtattn.experiment.plan import listed_folders
from mtattn.runs.run import Run

TYPISTS, IDLE, BULK = 60, 300, 1000
PAUSE = 20  # seconds between a typist's sentences, on average


def post(address: str, route: str, **body: object) -> float:
    """The seconds until the answer. Any failure raises."""
    started = time.perf_counter()
    request = Request(address + route, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=600) as response:
        json.load(response)
    return time.perf_counter() - started


def measure(server: "subprocess.Popen[str]", address: str, sentences: list[str]) -> None:
    short = [sentence for sentence in sentences if len(sentence.split()) <= 20]
    print(f"One typist alone: {median(post(address, 'look', sentence=text) for text in short[:20]):.2f} s")
    idle = [socket.create_connection(("127.0.0.1", urlsplit(address).port or 0)) for _ in range(IDLE)]

    def type_during(bulk: Future[Any], rng: Random) -> list[float]:
        waits = []
        time.sleep(rng.uniform(0, PAUSE))
        while not bulk.done():
            waits.append(post(address, "look", sentence=rng.choice(short)))
            time.sleep(rng.uniform(0.5 * PAUSE, 1.5 * PAUSE))
        return waits

    with ThreadPoolExecutor(TYPISTS + 1) as pool:
        bulk = pool.submit(post, address, "translate", sentences=sentences[:BULK], beam=5)
        typists = [pool.submit(type_during, bulk, Random(number)) for number in range(TYPISTS)]
        waits = [wait for typist in typists for wait in typist.result()]
        print(f"Bulk request: {bulk.result():.1f} s, with {len(idle)} idle connections. No request failed.")
        share = max(waits) / bulk.result()
        print(
            f"{len(waits)} sentences typed: median {median(waits):.2f} s, longest {max(waits):.2f} s "
            f"({share:.1%})"
        )
        pool.submit(post, address, "translate", sentences=sentences[:BULK], beam=5)
        time.sleep(1)
        started = time.perf_counter()
        server.send_signal(signal.SIGINT)
        print(
            f"Ctrl-C during a bulk request: status {server.wait()} after "
            f"{time.perf_counter() - started:.1f} s"
        )


if __name__ == "__main__":
    folder = Path(sys.argv[1])  # of a run or a comparison
    test = Run.open(folder / next(iter(listed_folders(folder)), "")).test_sentences().sources
    serving = [sys.executable, "-m", "mtattn", "serve", sys.argv[1], "--port=0", "--no-browser"]
    with subprocess.Popen(serving, stdout=subprocess.PIPE, text=True) as process:
        try:
            measure(process, next(process.stdout or iter([""])).strip(), test)
        finally:
            process.kill()
