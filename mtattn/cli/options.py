"""The arguments that several commands share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mtattn.cli.terminal import say
from mtattn.errors import UserError, listing, parsed
from mtattn.files import write_atomically

if TYPE_CHECKING:
    from mtattn.config.schema import AlignedFiles
    from mtattn.corpus.reading import Reading
    from mtattn.metrics.comparison import Comparison
    from mtattn.runs.run import Run
    from mtattn.text.languages import Languages
    from mtattn.text.lines import Encoding
    from mtattn.text.pairs import HeldOut, Pair

Item = TypeVar("Item")

Config = Annotated[
    str, typer.Option("--config", metavar="CONFIG", help="A YAML file, or a built-in config such as toy.")
]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Change a setting, such as model.attention=dot. Repeatable."
    ),
]
RunArgument = Annotated[
    Path | None, typer.Argument(metavar="[RUN]", help="A run folder. Default: the newest under ./runs.")
]
RunOrComparison = Annotated[
    Path | None,
    typer.Argument(metavar="[RUN_OR_COMPARISON]", help="A folder. Default: the newest under ./runs."),
]
PageLanguage = Annotated[
    str | None,
    typer.Option("--language", metavar="en|zh", help="The page's language. Default: the browser's."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Device = Annotated[str, typer.Option("--device", metavar="DEVICE", help="auto, cpu, cuda or cuda:N.")]
AllowImport = Annotated[
    str | None,
    typer.Option("--allow-import", metavar="MODULE", help="Let the run import its own attention from there."),
]
Beam = Annotated[int, typer.Option("--beam", metavar="K", help="The beam's width; 1 is greedy.")]
LengthPenalty = Annotated[
    float, typer.Option("--length-penalty", metavar="A", help="A beam ranks by log-probability / tokens^A.")
]
Metric = Annotated[
    str | None,
    typer.Option("--metric", metavar="NAME", help="bleu, chrf, exact, cer or wer. Default: data.metric."),
]
_EXPORTS = (".csv", ".md", ".tex", ".pdf", ".png", ".svg")
Export = Annotated[
    list[Path] | None,
    typer.Option("--export", metavar="FILE", help=f"Save as {listing(_EXPORTS)}. Repeatable."),
]
Buckets = Annotated[
    str | None,
    typer.Option("--buckets", metavar="EDGES", help="The longest length in each, such as 10,20,30."),
]
Source = Annotated[Path | None, typer.Option("--source", metavar="FILE", help="Other source sentences.")]
Reference = Annotated[
    Path | None, typer.Option("--reference", metavar="FILE", help="Their translations, line for line.")
]
References = Annotated[
    list[Path] | None,
    typer.Option("--reference", metavar="FILE", help="Their translations, line for line. Repeatable."),
]
Pairs = Annotated[Path | None, typer.Option("--pairs", metavar="FILE", help="Or one table that holds both.")]
Columns = Annotated[
    str | None, typer.Option("--columns", metavar="SOURCE,TARGET", help="The table's columns, such as 2,1.")
]
FileEncoding = Annotated[str, typer.Option("--encoding", metavar="NAME", help="The encoding of those files.")]


@dataclass(frozen=True)
class TestFiles:
    """The pairs that the flags name, if they name any."""

    files: "Path | AlignedFiles | None"
    reading: "Reading"

    @classmethod
    def chosen(
        cls,
        source: Path | None,
        reference: Path | None,
        pairs: Path | None,
        columns: str | None,
        encoding: str,
    ) -> "TestFiles":
        from mtattn.config.schema import AlignedFiles, column_pair
        from mtattn.corpus.reading import Reading

        if bool(source) != bool(reference) or (source and pairs) or (columns and not pairs):
            raise UserError("give --source together with --reference, or else --pairs with any --columns.")
        try:
            reading = Reading(read_encoding(encoding), column_pair(columns) if columns else None)
        except ValueError as error:
            raise UserError(f'--columns is "{columns}". {error}') from None
        return cls(AlignedFiles(source=source, target=reference) if source and reference else pairs, reading)

    def read(self, languages: "Languages") -> "list[Pair] | None":
        from mtattn.corpus.reading import read_held_out
        from mtattn.text.pairs import kept_pairs

        return kept_pairs(read_held_out(self.files, languages, self.reading)) if self.files else None

    def held_out(self, languages: "Languages", more_references: Sequence[Path]) -> "HeldOut | None":
        from mtattn.corpus.reading import read_translations
        from mtattn.text.pairs import HeldOut

        if (pairs := self.read(languages)) is None:
            return None
        test = HeldOut.of(pairs, merge=isinstance(self.files, Path))
        for path in more_references:
            more = read_translations(path, self.reading.encoding, test)
            test = replace(test, references=[(*a, b) for a, b in zip(test.references, more, strict=True)])
        return test

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        from mtattn.corpus.reading import describe
        from mtattn.text.tokenizers import TooLongError

        try:
            yield
        except TooLongError as error:
            raise UserError(f"{describe(self.files) if self.files else 'the test pairs'}: {error}") from None


def open_run(folder: Path | None, allow_import: str | None) -> "Run":
    from mtattn.runs.folders import newest_run
    from mtattn.runs.run import Run

    if folder is None:
        folder = newest_run()
        say(f"using the newest run, {folder}")
    return Run.open(folder, allow_import)


def run_or_comparison(folder: Path | None) -> Path:
    from mtattn.runs.folders import RESULTS, newest_run

    if folder is None:
        run = newest_run()
        folder = run.parent if (run.parent / RESULTS).is_file() else run
        say(f"using the newest {'run' if folder == run else 'comparison'}, {folder}")
    return folder


def read_language(name: str | None) -> str | None:
    from mtattn.text.languages import Language

    if (tag := None if name is None else Language.named(name).tag) not in (None, "en", "zh"):
        raise UserError(f'--language is "{name}". Choose en or zh.')
    return tag


def check_output(
    path: Path | None, endings: Sequence[str], flag: str = "--out", inputs: Sequence[Path] = ()
) -> None:
    """Refuse a file that could not be written, or must not be, before the work of making it."""
    from mtattn.runs.overwriting import check_named

    if path:
        check_named(path, flag, inputs)
        if path.suffix.lower() not in endings:
            raise UserError(f"{flag} is {path}. Name a file that ends in {listing(endings)}.")


def check_exports(paths: Sequence[Path] | None, inputs: Sequence[Path]) -> None:
    for path in paths or []:
        check_output(path, _EXPORTS, "--export", inputs)


def write_exports(comparison: "Comparison", paths: Sequence[Path] | None) -> None:
    for path in paths or []:
        from mtattn.render.exports import exported

        write_atomically(path, exported(comparison, path.suffix.lower()[1:]))
        say(f"saved {path}")


def read_encoding(name: str) -> "Encoding":
    from mtattn.config.schema import encoding_name
    from mtattn.text.lines import Encoding, codec_of

    try:
        encoding = Encoding(encoding_name(name))
        codec_of(b"", encoding)
        return encoding
    except ValueError as error:
        raise UserError(f'--encoding is "{name}". {error}') from None


def read_list(flag: str, text: str, read: Callable[[str], Item]) -> list[Item]:
    from mtattn.config.schema import split_list

    return [parsed(flag, word, read) for word in split_list(text) or [""]]


def read_edges(text: str | None) -> list[int] | None:
    from mtattn.config.schema import whole_number

    return None if text is None else read_list("--buckets", text, whole_number)
