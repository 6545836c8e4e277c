import json
import logging
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mtattn.cli import common
from mtattn.cli.common import say
from mtattn.errors import UserError, listing
from mtattn.files import write_atomically

if TYPE_CHECKING:
    from mtattn.inspection.maps import AttentionMap

log = logging.getLogger(__name__)

_ENDINGS = (".png", ".svg", ".html", ".json")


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
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=f"Save as {listing(_ENDINGS)}.")] = None,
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
    common.check_output(out, _ENDINGS)
    translator = common.open_system(name, LoadOptions(device, allow_import, prefix, languages))
    if reference is not None and decoding != GREEDY:
        log.warning("--beam, --length-penalty and --coverage have no effect with --reference")

    from mtattn.render.heatmap import heatmap_text
    from mtattn.translators.run import forced_map

    attention = forced_map(translator, text, reference, decoding, forced)
    if forced and reference is None:
        say(f"without --force: {translator.translate([text], decoding)[0]}")
    if out:
        write_atomically(out, _as_file(attention, out.suffix.lower()[1:]))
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


def _as_file(attention: "AttentionMap", file_format: str) -> bytes:
    from mtattn.render.map_figure import map_figure
    from mtattn.render.pages import map_page

    if file_format == "json":
        return json.dumps(attention.to_json()).encode()
    return map_page(attention) if file_format == "html" else map_figure(attention, file_format)
