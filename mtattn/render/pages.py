"""Self-contained HTML: an attention map, and the report on a run or a comparison."""

import difflib
import re
from collections.abc import Iterator

import jinja2
from markupsafe import Markup
from rich.cells import cell_len

from mtattn import __version__
from mtattn.metrics.alignment import AttentionMap
from mtattn.metrics.comparison import Comparison
from mtattn.render.figure import Chart, draw, learning_chart, position_chart, score_chart
from mtattn.render.sheet import gain_text, score_text
from mtattn.text.languages import CJK

_WORD = re.compile(rf"\s*(?:[^\W{CJK}]+|\S)")  # with the space before it


def map_page(attention: AttentionMap) -> bytes:
    return _render("attend.html", attention=attention)


def report_page(comparison: Comparison, title: str) -> bytes:
    scores = comparison.test_set
    charts = {
        "score": score_chart(comparison),
        "positions": position_chart(comparison, scores.longest_seen),
        "dev_score": learning_chart(comparison, "score", f"Dev {comparison.systems[0].dev_metric}, greedy"),
        "dev_loss": learning_chart(comparison, "dev_loss", "Dev loss"),
    }
    return _render("report.html", title=title, comparison=comparison, scores=scores, charts=charts)


def differences(translation: str, reference: str) -> Iterator[tuple[str, str]]:
    """The translation in stretches, each "equal" to the reference, "wrong", or where words are "missing"."""
    ours, theirs = _WORD.findall(translation), _WORD.findall(reference)
    matcher = difflib.SequenceMatcher(
        None, [*map(str.strip, ours)], [*map(str.strip, theirs)], autojunk=False
    )
    for change, start, end, _, _ in matcher.get_opcodes():
        yield {"equal": "equal", "insert": "missing"}.get(change, "wrong"), "".join(ours[start:end])


def _inline(chart: Chart) -> Markup:
    """matplotlib has escaped the text in it."""
    svg = draw(chart, "svg", small=True).decode()
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :]))  # ids would repeat on the page


def _render(template: str, **values: object) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mtattn.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(inline=_inline, cell_len=cell_len, score=score_text, gain=gain_text)
    environment.globals.update(differences=differences, version=__version__)
    return environment.get_template(template).render(values).encode()
