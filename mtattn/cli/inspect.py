"""The commands that look inside a model: attend, explain, align and score."""

import json
import logging
import re
import shutil
from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say, show
from mtattn.errors import UserError, listing
from mtattn.files import write_atomically

log = logging.getLogger(__name__)

_MAP_ENDINGS = (".png", ".svg", ".html", ".json")


def attend(
    text: Annotated[str, typer.Option(metavar="SENTENCE", help="The sentence to translate.")],
    name: common.System = None,
    reference: Annotated[
        str | None, typer.Option(metavar="SENTENCE", help="Follow this translation, not the model's own.")
    ] = None,
    force: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP=POSITION", help="Make that step look at that source token. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Save as {listing(_MAP_ENDINGS)}.")
    ] = None,
    beam: common.Beam = 1,
    length_penalty: common.LengthPenalty = 1.0,
    coverage: common.Coverage = False,
    prefix: common.Prefix = None,
    languages: common.LanguagePair = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Show which source tokens each token of the translation looked at."""
    from mtattn.translators.base import GREEDY, Decoding, LoadOptions

    decoding, forced = Decoding(beam, length_penalty, coverage=coverage), _read_forced(force or [])
    common.check_output(out, _MAP_ENDINGS)
    translator = common.open_system(name, LoadOptions(device, allow_import, prefix, languages))
    if reference is not None and decoding != GREEDY:
        log.warning("--beam, --length-penalty and --coverage have no effect with --reference")

    from mtattn.render.terminal import heatmap_text
    from mtattn.translators.run import forced_map

    attention = forced_map(translator, text, reference, decoding, forced)
    if forced and reference is None:
        say(f"without --force: {translator.translate([text], decoding)[0]}")
    if out:
        from mtattn.render.pages import map_file

        write_atomically(out, map_file(attention, out.suffix.lower()[1:], translator.profile.languages))
        say(f"saved {out}")
    if as_json:
        print(json.dumps(attention.to_json()))
    elif not out:
        print(heatmap_text(attention, shutil.get_terminal_size().columns))


def _read_forced(flags: list[str]) -> dict[int, int]:
    forced: dict[int, int] = {}
    for flag in flags:
        found = re.fullmatch(r"\s*0*([1-9]\d{0,8})\s*=\s*(\d{1,9})\s*", flag)
        if not found or int(found[1]) in forced:
            raise UserError(f'--force is "{flag}". Give each step once, counting from 1, as in --force 2=5.')
        forced[int(found[1])] = int(found[2])
    return forced


def explain(
    folder: common.RunArgument = None,
    text: Annotated[
        str | None, typer.Option(metavar="SENTENCE", help="The sentence. Without it: a tiny example.")
    ] = None,
    step: Annotated[int, typer.Option(min=1, metavar="N", help="Which token of the translation.")] = 1,
    language: Annotated[
        str | None, typer.Option(metavar="en|zh", help="The language of the text. Default: the computer's.")
    ] = None,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Walk through one step of the decoder, with the model's real numbers."""
    from mtattn.render.words import computer_language
    from mtattn.runs.folders import trained_runs

    language = common.read_language(language) or computer_language()
    if folder and text is None:
        raise UserError(f'give a sentence for {folder} to translate, as in --text "The dog sleeps."')
    run = common.open_run(folder, allow_import) if text is not None and (folder or trained_runs()) else None

    from mtattn.inspection.explanation import explain_example
    from mtattn.render.terminal import walkthrough_text
    from mtattn.translators.run import RunTranslator

    if run:
        translator = RunTranslator.load(run, device)
        walkthrough = translator.explain(translator.walk(text or ""), step)
    else:
        reason = "no --text was given" if text is None else "there is no trained run under ./runs"
        say(f"{reason}, so this is a tiny example")
        walkthrough = explain_example()
    if as_json:
        print(json.dumps(walkthrough.to_json()))
    else:
        show(walkthrough_text(walkthrough, language))


def align(
    folder: common.RunArgument = None,
    source: common.Source = None,
    reference: common.Reference = None,
    pairs: common.Pairs = None,
    columns: common.Columns = None,
    encoding: common.FileEncoding = "utf-8",
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
) -> None:
    """Print which source word each target word translates, by their positions, as in "0-0 1-2"."""
    files = common.test_files(source, [reference], pairs, columns, encoding)
    run = common.open_run(folder, allow_import)
    run.require_attention()
    test = common.given_pairs(files, run)

    from mtattn.inspection.diagnostics import word_links
    from mtattn.translators.run import RunTranslator

    translator = RunTranslator.load(run, device)
    for links in word_links(translator.teacher_force, translator.pieces_of, run.languages, test):
        print(links)


def score(
    folder: common.RunArgument = None,
    source: common.Source = None,
    reference: common.Reference = None,
    pairs: common.Pairs = None,
    columns: common.Columns = None,
    encoding: common.FileEncoding = "utf-8",
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Print the log-probability and perplexity that a trained model gives to each of your translations."""
    files = common.test_files(source, [reference], pairs, columns, encoding)
    run = common.open_run(folder, allow_import)
    test = common.given_pairs(files, run)

    from mtattn.translators.base import Likelihood
    from mtattn.translators.run import RunTranslator

    scored = RunTranslator.load(run, device).score(*zip(*test, strict=True))
    total = sum((each for each, pair in zip(scored, test, strict=True) if any(pair)), Likelihood(0, 0))

    def fields(each: Likelihood) -> dict[str, float]:
        return {"log_probability": each.log_probability, "tokens": each.tokens, "perplexity": each.perplexity}

    if as_json:
        print(json.dumps(fields(total) | {"pairs": [*map(fields, scored)]}))
        return
    print("pair\tlog_probability\ttokens\tperplexity")
    for label, each in [*enumerate(scored, 1), ("all", total)]:
        print(f"{label}\t{each.log_probability:.4f}\t{each.tokens}\t{each.perplexity:.4f}")
