"""Measure how a run translates its dev sentences when they are typed in other ways, or given new items.

Every sentence goes through `mtattn translate` with no flag. BLEU is scored without case. The run's source
language must be German, English or Chinese.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from random import Random

import sacrebleu

from mtattn.corpus.parts import load_corpus
from mtattn.runs.run import Run
from mtattn.text.items import occurrences
from mtattn.text.pairs import Pair

STYLES: dict[str, Callable[[str], str]] = {
    "clean": str,
    "in lower case": str.lower,
    "in capitals": str.upper,
    "in title case": str.title,
    "without the final stop": lambda text: text.rstrip(".。"),
    "in quotation marks": "“{}”".format,
    "numbered as a list": "12. {}".format,
}
# In each language: words that a name can replace, and words that a number can replace.
PERSONS = {
    "de": r"^(Ein Mann|Eine Frau)(?= [a-zäöü])",
    "en": r"\b(He|She|Tom|Mary)(?= )|(?<=Mrs )[A-Z]\w+|(?<=Mr )(?!President)[A-Z]\w+",
    "zh": r"^(他|她|汤姆)(?![们們])",
}
COUNTS = {
    "de": r"^(Zwei|Drei|Vier)\b",
    "en": r"\b(two|three|four|five|ten|several|many)(?= )",
    "zh": r"[一两兩三四五](?=[个個年天点])",
}
NAMES = (  # first names, and last names
    "Anna Lukas Ingrid Mehmet Sofia Jonas Priya Olga Kenji Marta Tobias Fatima Diego Hannah Wei Noah",
    "Schmidt Kowalski Okafor Yilmaz Rossi Nguyen Hoffmann Petrova Larsen Zhang Dubois Brandt Müller Neumann",
)


def translate(run: Path, lines: list[str]) -> list[str]:
    command = [sys.executable, "-m", "mtattn", "translate", str(run)]
    text = "".join(f"{line}\n" for line in lines)
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", check=True
    ).stdout.splitlines()


def with_items(sources: list[str], language: str, trained: str) -> dict[str, list[tuple[str, list[str]]]]:
    """For each kind of item, return sentences that were given one, each with the texts that must be kept.

    A name is used only if it is not in the text that the model was `trained` on, which is in lower case.
    """
    rng = Random(1)
    new_names = [[name for name in own.split() if not occurrences(name.lower(), trained)] for own in NAMES]

    def replacing(pattern: str, make: Callable[[], str]) -> list[tuple[str, list[str]]]:
        found = [(source, make()) for source in sources if re.search(pattern, source)]
        return [(re.sub(pattern, item, source, count=1), [item]) for source, item in found]

    def around_a_word(left: str, right: str) -> list[tuple[str, list[str]]]:
        made = []
        for source in sources:
            if words := [*re.finditer(r"\w\w" if language == "zh" else r"\w{4,}", source)]:
                word = rng.choice(words)
                marked = f"{source[: word.start()]}{left}{word[0]}{right}{source[word.end() :]}"
                made.append((marked, [*filter(None, [left, right.strip()])]))
        return made

    def name() -> str:
        return " ".join([*map(rng.choice, new_names)][: rng.randint(1, 2)])

    return {
        "a new name": replacing(PERSONS[language], name),
        "a number": replacing(COUNTS[language], lambda: str(rng.randint(10, 10 ** rng.randint(2, 4)))),
        "an address": replacing(r"[.。]$", lambda: f": https://example.org/{rng.randint(1, 999)}"),
        "a tag": around_a_word("<b>", "</b>"),
        "a placeholder": replacing(PERSONS[language], lambda: rng.choice(["{name}", "%s"])),
        "an emoji": around_a_word("", " 🙂"),
    }


def main(folder: Path, shown: int) -> None:
    run = Run.open(folder)
    source, target = run.languages.source, run.languages.target
    corpus = load_corpus(run.config.data, run.manifest.recipe)
    dev = corpus.dev[: len(corpus.dev) // 4 * 4]
    sources, references = [pair.source for pair in dev], [pair.target for pair in dev]

    def bleu(outputs: list[str], references: list[str]) -> float:
        return sacrebleu.corpus_bleu(
            outputs, [references], lowercase=True, tokenize=target.bleu_tokenizer
        ).score

    def in_fours(texts: list[str], join: Callable[[list[str]], str]) -> list[str]:
        return [join(texts[start : start + 4]) for start in range(0, len(texts), 4)]

    styled = {style: [*map(change, sources)] for style, change in STYLES.items()}
    styled["four to a line"] = in_fours(sources, source.join)
    items = with_items(sources, source.tag, " ".join(pair.source for pair in corpus.train).lower())
    lines = [line for own in styled.values() for line in own] + [
        line for own in items.values() for line, _ in own
    ]
    outputs = iter(translate(folder, lines))
    translated = {style: [*islice(outputs, len(own))] for style, own in styled.items()}

    print(
        f"| {len(dev):,} dev sentences | BLEU | Of the clean ones, changed afterwards |\n| --- | --- | --- |"
    )
    for style, own in translated.items():
        # The references get the same change. So do the clean sentences' translations, to compare with.
        change = STYLES.get(style, str) if "case" not in style and "capitals" not in style else str
        wanted, clean = [*map(change, references)], [*map(change, translated["clean"])]
        if style not in STYLES:
            wanted, clean = in_fours(wanted, target.join), in_fours(clean, target.join)
        print(f"| {style} | {bleu(own, wanted):.1f} | {bleu(clean, wanted):.1f} |")

    print("\n| Given | Sentences | Kept exactly once |\n| --- | --- | --- |")
    examples = []
    for kind, given in items.items():
        results = [*zip(given, islice(outputs, len(given)), strict=True)]
        kept = sum(
            all(len(occurrences(item.lstrip(": "), output)) == 1 for item in wanted)
            for (_, wanted), output in results
        )
        print(f"| {kind} | {len(given)} | {kept} |")
        examples += [
            Pair(line, output) for (line, _), output in Random(1).sample(results, min(shown, len(results)))
        ]
    print(*(f"\n{example.source}\n{example.target}" for example in examples), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument(
        "--show", type=int, default=0, metavar="N", help="print N outputs for each kind of item"
    )
    chosen = parser.parse_args()
    main(chosen.run, chosen.show)
