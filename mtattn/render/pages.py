"""Make HTML that works offline: the report, attention maps, the live page, and output for notebooks."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PureWindowsPath
from xml.etree.ElementTree import fromstring, tostring

import jinja2
import numpy as np
from markupsafe import Markup

from mtattn import __version__
from mtattn.evaluation.dropped import Passage, weigh
from mtattn.evaluation.examples import typical_rows
from mtattn.evaluation.results import ATTENTION, Comparison
from mtattn.files import quoted
from mtattn.inspection.maps import AttentionMap, Panel, Weights
from mtattn.render import tables, words
from mtattn.render.exports import as_csv, score_records
from mtattn.render.figures import Chart, draw, learning_chart, map_figure, position_chart, score_chart
from mtattn.render.findings import explanation, findings, place_of
from mtattn.render.marks import marked_words, marks
from mtattn.text.bilingual import Bilingual, message, unit_name
from mtattn.text.languages import Languages

_VISIBLE = 0.01  # a lower weight is not drawn
_COLOURS = {"#000000": "currentColor", "#e0e0e0": "var(--line)", "#f0f0f0": "var(--shade)"}


def map_file(attention: AttentionMap, file_format: str, languages: Languages) -> bytes:
    if file_format == "html":
        return render("attend.html", attention=attention, languages=languages).encode()
    return (
        json.dumps(attention.to_json()).encode()
        if file_format == "json"
        else map_figure(attention, file_format)
    )


def report_page(
    comparison: Comparison, title: str, language: str | None = None, command: str | None = None
) -> bytes:
    """Return the report. Without a `language`, it opens in that of the browser."""
    charts = {"score": score_chart(comparison)} if comparison.test.has_references else {}
    if comparison.is_about_dropping:
        charts["dropped"] = score_chart(comparison, "dropped")
    if any(system.diagnostics for system in comparison.systems):
        charts["positions"] = position_chart(comparison, comparison.ends[1])
    if any(len(system.training.log) > 1 for system in comparison.systems):
        charts["dev_score"] = learning_chart(comparison, "dev_score", "dev score")
        charts["dev_loss"] = learning_chart(comparison, "dev_loss", "dev loss")
    return render(
        "report.html",
        title=title,
        language=language,
        languages=comparison.test.languages,
        comparison=comparison,
        charts=charts,
        records=score_records(comparison),
        shared=_shared_settings(comparison),
        is_training=command is None,
        command=command or _command(comparison, title),
    ).encode()


def map_fragment(attention: AttentionMap) -> str:
    """Show a map in a notebook. The picture is an <img>, since Jupyter may remove an <svg>."""
    language = words.computer_language()
    picture = _data_address("image/svg+xml", map_figure(attention, "svg", language))
    return render("notebook-map.html", only=language, attention=attention, picture=picture)


def scores_fragment(comparison: Comparison) -> str:
    language, chart = words.computer_language(), score_chart(comparison)
    if language == "zh":
        chart = replace(
            chart,
            x_label=message("source length in {}", message(comparison.test.unit)).zh,
            title=message("Bands are 95% intervals").zh,
            unseen_note=message(chart.unseen_note).zh,
        )
    picture = _data_address("image/svg+xml", draw(chart, "svg"))
    return render("notebook-scores.html", only=language, comparison=comparison, chart=picture)


def render(template: str, only: str | None = None, **values: object) -> str:
    """Fill in a template. The page has both languages, unless `only` names one."""
    return _environment(only).get_template(template).render({"language": None} | values)


def _command(comparison: Comparison, folder: str) -> str:
    """Return the shell command that trains the compared models again, from the configs saved in `folder`."""
    firsts = [series.first.training for series in comparison.series]
    runs = [PureWindowsPath(system.run or "").name for system in firsts]
    if len(comparison.systems) == 1 and runs[0] in (folder, ""):
        return f"mtattn train --config {quoted(f'{folder}/config.yaml')}"
    flags = [("--config", f"{folder}/{run}/config.yaml") for run in runs]
    if comparison.varied == ATTENTION or len(firsts) == 1:
        flags[1:] = [("--attention", ",".join(system.attention or "" for system in firsts))]
    flags += [("--seeds", ",".join(map(str, comparison.seeds))), ("--beam", str(comparison.beam))]
    flags.append(("--metric", comparison.test.metric.name))
    typed = [f"{flag} {quoted(value)}" for flag, value in flags] + ["--coverage"] * comparison.coverage
    return " ".join(["mtattn compare", *typed])


def _inline(chart: Chart) -> Markup:
    """Draw a chart as an <svg> element for a web page. The page's CSS colours replace black and grey."""
    svg = fromstring(draw(chart, "svg", small=True))
    for element in svg.iter():
        element.tag = element.tag.rpartition("}")[2]  # HTML needs no namespaces
        if link := element.attrib.pop("{http://www.w3.org/1999/xlink}href", None):
            element.set("href", link)
        if element.tag == "g":
            element.attrib.pop("id", None)  # all charts use the same ids, which would clash
        if element.tag == "style":
            element.clear()  # it would apply to the whole page
        if style := element.get("style"):
            for colour, replacement in _COLOURS.items():
                style = style.replace(colour, replacement)
            element.set("style", style)
    return Markup(tostring(svg, encoding="unicode"))


def _with_names(sentence: str) -> Markup:
    """Turn the text between backticks into <code> elements."""
    parts = sentence.split("`")
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else part for n, part in enumerate(parts))


def _worst_passages(passages: Mapping[int, Passage]) -> list[Passage]:
    inputs = [one for one in passages.values() if one.lost_text]
    return sorted(inputs, key=lambda one: (-sum(one.dropped), -sum(one.partly_lost), len(one.dropped)))


def _chart_records(chart: Chart) -> list[list[object]]:
    points = ([line.name, x, y] for line in chart.lines for x, y in zip(line.xs, line.ys, strict=True))
    return [[message("system"), chart.x_label, chart.y_label], *points]


def _map_records(attention: AttentionMap) -> Iterable[Sequence[object]]:
    for kind, panels in attention.panels.items():
        for panel in panels:
            yield [f"{kind} {panel.title}".strip(), *panel.columns]
            for token, row in zip(panel.rows, panel.weights.astype(float).round(3).tolist(), strict=True):
                yield [token, *(weight or 0 for weight in row)]


def _packed(panels: Sequence[Panel]) -> str:
    """Return a map as page.js reads it. The row [0.9, 0, 0.1] becomes [0, 90, 2, 10]."""

    def cells(row: Weights) -> list[int]:
        columns = np.flatnonzero(row >= _VISIBLE).tolist()
        return [number for column in columns for number in (column, round(100 * float(row[column])))]

    heads = [panel.weights for panel in panels]
    grids = [np.mean(heads, axis=0), *heads] if heads[1:] else heads
    tokens = {"columns": panels[0].column_pieces, "rows": panels[0].row_pieces}
    packed = tokens | {"grids": [[*map(cells, grid)] for grid in grids]}
    return json.dumps(packed, ensure_ascii=False, separators=(",", ":"))


def _shared_settings(comparison: Comparison) -> dict[str, object]:
    """Return the config settings that are equal in all systems, and that at least one system used."""
    trainings = [series.first.training for series in comparison.series]
    return {
        key: value
        for key, value in trainings[0].settings.items()
        if value is not None
        and all(training.settings.get(key) == value for training in trainings)
        and not all(key in training.unused for training in trainings)
    }


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _environment(only: str | None) -> jinja2.Environment:
    def both(text: object, style: Callable[[str], str] = str) -> object:
        """Give a message in both languages, of which the page's CSS hides one."""
        if not isinstance(text, Bilingual):
            return text
        if only or text.en == text.zh:
            return style(text.zh if only == "zh" else text.en)
        pair = Markup('<span class="en">{}</span><span class="zh" lang="zh">{}</span>')
        return pair.format(style(text.en), style(text.zh))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mtattn.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        inline=_inline,
        both=both,
        with_names=lambda text: both(text, _with_names),
        file_name=lambda name: re.sub(r"[^\w.-]+", "_", name),
        worst_passages=_worst_passages,
        shortest=lambda passages: min(passages, key=lambda one: len("".join(one.sentences))),
        packed=_packed,
        chart_records=_chart_records,
        map_records=_map_records,
        csv=lambda rows: _data_address("text/csv", as_csv(rows)),
    )
    environment.globals.update(
        t=lambda *arguments, **named: both(message(*arguments, **named)),
        message=message,
        unit_name=unit_name,
        words=words,
        tables=tables,
        marks=marks,
        marked_words=marked_words,
        typical_rows=typical_rows,
        weigh=weigh,
        place_of=place_of,
        findings=findings,
        explanation=explanation,
        version=__version__,
    )
    return environment
