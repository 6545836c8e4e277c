import json
from pathlib import Path
from typing import Annotated

import typer

from mtattn.cli.options import DeviceOption, JsonOption, RunArgument, open_run, read_encoding
from mtattn.cli.terminal import show
from mtattn.errors import UserError


def evaluate(
    folder: RunArgument = None,
    source: Annotated[Path | None, typer.Option(metavar="FILE", help="Other sentences to translate.")] = None,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Their translations, line for line.")
    ] = None,
    pairs: Annotated[Path | None, typer.Option(metavar="FILE", help="Or one table that holds both.")] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The encoding of those files.")] = "utf-8",
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Score a run: BLEU by source length, on its own test pairs or on yours."""
    if bool(source) != bool(reference) or (source and pairs):
        raise UserError("give --source together with --reference, or --pairs alone.")

    from mtattn.config.schema import AlignedFiles
    from mtattn.text.corpus import describe, read_held_out
    from mtattn.text.tokenizers import TooLongError

    run = open_run(folder)
    files = AlignedFiles(source=source, target=reference) if source and reference else pairs
    test = read_held_out(files, run.languages, read_encoding(encoding)) if files else run.test_pairs()

    from mtattn import evaluation
    from mtattn.render.tables import scores_table

    try:
        scores = evaluation.evaluate(run, test, device)
    except TooLongError as error:
        raise UserError(f"{describe(files or run.folder)}: {error}") from None
    if as_json:
        print(json.dumps(scores.to_json()))
    else:
        show(scores_table(scores))
