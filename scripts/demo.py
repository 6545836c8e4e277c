"""Install, run the toy comparison, and translate a few sentences with and without attention."""

import argparse
import json
import sys
from pathlib import Path

from environment import ROOT, run, set_up

SENTENCES = {
    "en-de": [
        "The old man has bought a red bicycle.",
        "My sister does not see the dog because the children play in the garden.",
        "The teacher says that the young queen wants to visit a doctor who has repaired our washing machine, "
        "but the bus driver looks for the key that my mother has hidden "
        "while two hungry cats sleep in the museum.",
    ],
    "en-zh": [
        "The teacher has bought a red bicycle.",
        "My friend does not feed the dog because two children sing in the garden.",
        "The teacher says that a clever student wants to visit our doctor, but the driver who repairs "
        "this car looks for a box in the library, and two hungry cats sleep behind the school.",
    ],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", nargs="?", choices=SENTENCES, default="en-de", help="the toy language")
    language = parser.parse_args().language
    out = Path("runs/demo" if language == "en-de" else f"runs/demo-{language}")
    set_up()
    run("mtattn", "compare", "--config", "toy", "--set", f"data.toy={language}", "--out", str(out))
    run("mtattn", "share", str(out))
    systems = json.loads((ROOT / out / "comparison.json").read_bytes())["systems"]
    print("\nEnglish:", *SENTENCES[language], sep="\n", flush=True)
    for system in systems[:2]:
        print(f"\nTranslated with attention: {system['attention']}", flush=True)
        run("mtattn", "translate", system["run"], stdin="\n".join(SENTENCES[language]))
    print(f"\nOpen the report in a browser: {(ROOT / out / 'report.html').as_uri()}", file=sys.stderr)
    print(f"Then type your own sentences here: {(ROOT / out / 'share.html').as_uri()}", file=sys.stderr)
