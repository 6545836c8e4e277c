"""Install, run the toy comparison, and translate a few sentences with and without attention."""

import json
import sys
from pathlib import Path

from environment import PYTHON, ROOT, run, set_up

OUT = Path("runs/demo")
SENTENCES = [
    "The old man has bought a red bicycle.",
    "My sister does not see the dog because the children play in the garden.",
    "The teacher says that the young queen wants to visit a doctor who has repaired our washing machine, "
    "but the bus driver looks for the key that my mother has hidden "
    "while two hungry cats sleep in the museum.",
]

if __name__ == "__main__":
    set_up()
    run("mtattn", "compare", "--config", "toy", "--out", str(OUT))
    systems = json.loads((ROOT / OUT / "comparison.json").read_bytes())["systems"]
    print("\nEnglish:", *SENTENCES, sep="\n", flush=True)
    for system in systems[:2]:
        print(f"\nGerman, with attention: {system['attention']}", flush=True)
        run("mtattn", "translate", system["run"], stdin="\n".join(SENTENCES))
    program = PYTHON.with_stem("mtattn").relative_to(ROOT)
    print(f"\nOpen the report in a browser: {(ROOT / OUT / 'report.html').as_uri()}", file=sys.stderr)
    print(f"Then type your own sentences on a live page: {program} serve {OUT}", file=sys.stderr)
