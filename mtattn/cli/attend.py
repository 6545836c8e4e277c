import json
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import options
from mtattn.cli.terminal import say
from mtattn.config.decoding import GREEDY, Decoding
from mtattn.errors import UserError, listing
from mtattn.files import write_atomically

if TYPE_CHECKING:
    from mtattn.metrics.alignment import AttentionMap

_ENDINGS = (".png", ".svg", ".html", ".json")


def attend(
    text: Annotated[str, typer.Option(metavar="SENTENCE", help="The sentence to translate.")],
    folder: options.RunArgument = None,
    reference: Annotated[
        str | None, typer.Option(metavar="SENTENCE", help="Follow this translation, not the model's own.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=f"Save as {listing(_ENDINGS)}.")] = None,
    beam: options.Beam = GREEDY.beam,
    length_penalty: options.LengthPenalty = GREEDY.length_penalty,
    device: options.Device = "auto",
    allow_import: options.AllowImport = None,
    as_json: options.Json = False,
) -> None:
    """Show which source tokens each token of the translation looked at."""
    decoding = Decoding(beam, length_penalty)
    options.check_output(out, _ENDINGS)
    run = options.open_run(folder, allow_import)
    if run.config.model.attention == "none":
        raise UserError(
            f"{run.folder} has no attention, so there is nothing to show: its decoder sees one summary of "
            "the source, the same at every step. Name a run that was trained with attention."
        )

    from mtattn.analysis.trace import Tracer
    from mtattn.render.heatmap import heatmap_text

    attention = Tracer.load(run, device).attention_map(text, reference, decoding)
    if out:
        write_atomically(out, _as_file(attention, out.suffix.lower()[1:]))
        say(f"saved {out}")
    if as_json:
        print(json.dumps(attention.to_json()))
    elif not out:
        print(heatmap_text(attention, shutil.get_terminal_size().columns))


def _as_file(attention: "AttentionMap", file_format: str) -> bytes:
    from mtattn.render.map_figure import map_figure
    from mtattn.render.pages import map_page

    if file_format == "json":
        return json.dumps(attention.to_json()).encode()
    return map_page(attention) if file_format == "html" else map_figure(attention, file_format)
