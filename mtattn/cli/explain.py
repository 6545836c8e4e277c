import json
from typing import Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say, show
from mtattn.errors import UserError


def explain(
    folder: common.RunArgument = None,
    text: Annotated[
        str | None, typer.Option(metavar="SENTENCE", help="The sentence. Without it: a tiny example.")
    ] = None,
    step: Annotated[int, typer.Option(min=1, metavar="N", help="Which token of the translation.")] = 1,
    device: common.Device = "auto",
    allow_import: common.AllowImport = None,
    as_json: common.Json = False,
) -> None:
    """Walk through one step of the decoder, with the model's real numbers."""
    from mtattn.runs.folders import trained_runs

    if folder and text is None:
        raise UserError(f'give a sentence for {folder} to translate, as in --text "The dog sleeps."')
    run = common.open_run(folder, allow_import) if text is not None and (folder or trained_runs()) else None

    from mtattn.inspection.explanation import explain_example
    from mtattn.render.walkthrough import walkthrough_text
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
        show(walkthrough_text(walkthrough))
