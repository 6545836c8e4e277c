"""What the commands share: their flags, and how they write. Results go to stdout, and all else to stderr."""

import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from tqdm import tqdm
from typer.core import TyperCommand

from mtattn import files, system
from mtattn.errors import UserError, listing, parsed, printable
from mtattn.files import expand_home, write_atomically

if TYPE_CHECKING:
    from rich.console import RenderableType

    from mtattn.evaluation.results import Comparison
    from mtattn.evaluation.test_set import TestFiles, TestOptions, TestSet
    from mtattn.experiment.plan import Saved
    from mtattn.runs.run import Run
    from mtattn.text.pairs import Pair
    from mtattn.translators.base import Decoding, LoadOptions, Profile, Translator


ARGUMENTS = "mtattn.arguments"  # the key in `ctx.meta` that holds the command line as it was typed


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
System = Annotated[
    str | None,
    typer.Argument(
        metavar="[SYSTEM]", help='A run folder, hf:NAME or "cmd:PROGRAM". Default: the newest run.'
    ),
]
Systems = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SYSTEM]...",
        help='Run folders, hf:NAME, "cmd:PROGRAM" or files of translations; or one comparison. '
        "Default: the newest under ./runs.",
    ),
]
Prefix = Annotated[
    str | None,
    typer.Option("--prefix", metavar="TEXT", help="For a pretrained model: put this before each source."),
]
LanguagePair = Annotated[
    str | None,
    typer.Option("--languages", metavar="SOURCE,TARGET", help="Such as de,en, where no run says which."),
]
SplitSentences = Annotated[
    bool, typer.Option("--split-sentences", help="Translate each sentence of a line by itself.")
]
Join = Annotated[
    str | None,
    typer.Option(
        "--join", metavar="SIZES", help="Join the test sentences in groups of each size, such as 1,4,16."
    ),
]
Hypotheses = Annotated[
    list[Path] | None,
    typer.Option("--hypotheses", metavar="FILE", help="Score these translations, not a model's. Repeatable."),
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
StoredBeam = Annotated[
    int | None, typer.Option("--beam", metavar="K", help="The beam's width. Default: the comparison's, or 1.")
]
Coverage = Annotated[
    bool, typer.Option("--coverage", help="Let no translation end while part of its source is unread.")
]
LengthPenalty = Annotated[
    float, typer.Option("--length-penalty", metavar="A", help="A beam ranks by log-probability / tokens^A.")
]
Metric = Annotated[
    str | None,
    typer.Option("--metric", metavar="NAME", help="Such as bleu, chrf or wer. Default: data.metric."),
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
Source = Annotated[
    Path | None, typer.Option("--source", metavar="FILE", help="Other sentences, or paragraphs.")
]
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


class Command(TyperCommand):
    """Refuses a flag that is given twice but takes one value. typer would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args([*args])
        for flag in given:
            if given.count(flag) > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                raise UserError(f"{flag.opts[0]} is given twice, but takes one value. Keep one.")
        ctx.meta[ARGUMENTS] = [ctx.info_name, *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        system.tune_own_process()
        return super().invoke(ctx)


def with_home_paths(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that a ~ at the start of any path argument stands for the user's home folder."""

    def expanded(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(expanded, value)]
        return expand_home(value) if isinstance(value, Path) else value

    @wraps(command)
    def run(**flags: Any) -> None:
        command(**{name: expanded(value) for name, value in flags.items()})

    return run


def or_newest(folder: Path | None) -> Path:
    from mtattn.runs.folders import newest_run

    if folder is None:
        folder = newest_run()
        say(f"using the newest run, {folder}")
    return folder


def open_run(folder: Path | None, allow_import: str | None) -> "Run":
    from mtattn.runs.run import Run

    return Run.open(or_newest(folder), allow_import)


def open_system(name: str | None, options: "LoadOptions") -> "Translator":
    from mtattn.translators.opening import open_systems

    return open_systems([or_newest(None) if name is None else name], options)[0]


@dataclass(frozen=True)
class ChosenSystems:
    systems: Sequence[tuple[str, "Translator"]]  # each with its name
    varied: str
    title: str
    folder: Path | None = None  # set if the systems are one run, or one comparison
    saved: "Saved | None" = None  # the settings of a comparison
    test_owner: "Profile | None" = None  # a run whose test set is used to score --hypotheses

    @property
    def profiles(self) -> list["Profile"]:
        return [*filter(None, [self.test_owner]), *(translator.profile for _, translator in self.systems)]

    def side_by_side(self) -> dict[str, "Translator"]:
        """Return the translators for a live page, by name. Of several seeds, only the first is shown."""
        kinds = {translator.profile.kind: translator for _, translator in self.systems}
        if len(kinds) == len(self.systems) and not self.saved:
            return kinds
        translators: dict[str, Translator] = {}
        for name, translator in self.systems:
            translators.setdefault(name, translator)
        return translators

    def test_set(self, wanted: "TestOptions") -> "TestSet":
        from mtattn.evaluation.test_set import TestSet

        return TestSet.from_options(
            self.profiles, replace(wanted, usual_metric=self.saved.metric if self.saved else None)
        )

    def decoding(self, beam: int | None, coverage: bool, length_penalty: float = 1.0) -> "Decoding":
        """Return the settings of the search. A saved comparison has its own as defaults."""
        from mtattn.translators.base import Decoding

        usual_beam, usual_coverage = (self.saved.beam, self.saved.coverage) if self.saved else (1, False)
        return Decoding(
            usual_beam if beam is None else beam, length_penalty, coverage=coverage or usual_coverage
        )


def choose_systems(
    given: Sequence[str],
    hypotheses: Sequence[Path],
    test: "TestFiles | None",
    options: "LoadOptions",
    or_comparison: bool = False,
) -> ChosenSystems:
    """Open the translators that the user named or, without a name, the newest run or its comparison."""
    from mtattn.evaluation.evaluate import name_systems
    from mtattn.runs.folders import RESULTS, newest_run
    from mtattn.translators.opening import is_run, open_systems

    names: list[str | Path] = list(given)
    if not (names or (hypotheses and test and test.entry)):
        run = newest_run()
        names = [run.parent if or_comparison and not hypotheses and (run.parent / RESULTS).is_file() else run]
        say(f"using the newest {'run' if names == [run] else 'comparison'}, {names[0]}")
    folder = expand_home(names[0]) if len(names) == 1 else None
    if folder and not hypotheses and os.path.isfile(folder / RESULTS):  # noqa: PTH113 - it never raises
        from mtattn.experiment.plan import open_comparison

        saved, systems = open_comparison(folder, options)
        return ChosenSystems(systems, saved.varied, folder.resolve().name, folder, saved)
    if folder and is_run(names[0]) and hypotheses:  # The run only lends its test to the files.
        from mtattn.translators.run import RunProfile

        owner = RunProfile(open_run(folder, options.allow_import))
        systems, varied = name_systems(open_systems([], replace(options, allow_import=None), hypotheses))
        return ChosenSystems(systems, varied, ", ".join(name for name, _ in systems), test_owner=owner)
    systems, varied = name_systems(open_systems(names, options, hypotheses))
    if folder and is_run(names[0]):
        title = printable(folder.resolve().name)
        return ChosenSystems([(title, systems[0][1])], varied, title, folder)
    return ChosenSystems(systems, varied, ", ".join(name for name, _ in systems))


def test_files(
    source: Path | None,
    references: Sequence[Path | None] | None,
    pairs: Path | None,
    columns: str | None,
    encoding: str,
) -> "TestFiles":
    from mtattn.evaluation.test_set import TestFiles
    from mtattn.text.lines import Encoding

    return TestFiles(source, [*filter(None, references or [])], pairs, columns, Encoding.from_flag(encoding))


def given_pairs(files: "TestFiles", run: "Run") -> list["Pair"]:
    """Return the pairs in the user's files or, without files, the run's test pairs."""
    from mtattn.text.tokenizers import TooLongError, encode_all

    if files.source and not files.references:
        raise UserError("--source needs the translations to follow. Add --reference.")
    pairs, tokenizers = files.pairs(run.languages) or run.test_pairs(), run.tokenizers()
    try:
        encode_all((pair.source for pair in pairs), tokenizers.source)
        encode_all((pair.target for pair in pairs), tokenizers.target)
    except TooLongError as error:
        raise UserError(f"{files.name}: {error}") from None
    return pairs


def read_numbers(flag: str, text: str | None) -> list[int] | None:
    from mtattn.config.schema import split_list, whole_number

    return None if text is None else [parsed(flag, word, whole_number) for word in split_list(text) or [""]]


def read_language(name: str | None) -> str | None:
    from mtattn.text.languages import Language

    if (tag := None if name is None else Language.named(name).tag) not in (None, "en", "zh"):
        raise UserError(f'--language is "{name}". Choose en or zh.')
    return tag


def check_output(
    path: Path | None, endings: Sequence[str], flag: str = "--out", inputs: Sequence[Path] = ()
) -> None:
    """Refuse an output file that cannot or must not be written, before any work is done."""
    from mtattn.runs.folders import check_named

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


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def set_up_streams() -> None:
    set_output_encoding("utf-8")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    logger = logging.getLogger("mtattn")
    logger.handlers = [_Handler()]
    logger.setLevel(logging.INFO)


def say_each_message_once() -> None:
    said = set()

    def is_new(record: logging.LogRecord) -> bool:
        was_said = record.getMessage() in said
        said.add(record.getMessage())
        return not was_said

    for handler in logging.getLogger("mtattn").handlers:
        handler.addFilter(is_new)


def encoding_for(stream: TextIO, asked: str) -> str:
    """Return the encoding for a stream: the one that was asked for, or UTF-8 if it is a Windows console."""
    return "utf-8" if files.ON_WINDOWS and stream.isatty() else asked


def set_output_encoding(name: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding_for(sys.stdout, name), errors="backslashreplace")


def say(message: str) -> None:
    """Write a line to stderr, above any progress bar."""
    with suppress(OSError):  # the terminal may have been closed, and there is still work to save
        tqdm.write(printable(message), file=sys.stderr)


def show(result: "RenderableType") -> None:
    from rich.console import Console

    # A table that was squeezed into a narrow window would lose digits.
    Console(markup=False, highlight=False, emoji=False, width=1000).print(result)
