"""An attention map in the terminal. The shades are characters, so it needs no colour."""

import itertools
from bisect import bisect

from rich.cells import cell_len

from mtattn.inspection.maps import AttentionMap, Panel

_SHADES, _EDGES = ["· ", "░░", "▒▒", "▓▓", "██"], [0.05, 0.25, 0.5, 0.75]
_CELL = 3  # columns: room for a Chinese character, and a gap


def heatmap_text(attention: AttentionMap, width: int) -> str:
    lines, kinds = [attention.sentence, attention.translation], attention.panels
    for kind, panels in kinds.items():
        for panel in panels:
            title = ", ".join(filter(None, [kind * (len(kinds) > 1), panel.title]))
            lines += ["", title] * bool(title) + _panel(panel, width)
    legend = "   ".join(f"{shade} {edge} up" for shade, edge in zip(_SHADES[1:], _EDGES, strict=True))
    lines += ["", "Each row is a token, and shows what it looked at.", legend]
    return "\n".join(line.rstrip() for line in lines)


def _panel(panel: Panel, width: int) -> list[str]:
    """One that is wider than `width` is cut into several, left to right."""
    sources, left, lines = panel.columns, max(map(cell_len, panel.rows)) + 1, []
    across = max(5, (width - left - max(map(cell_len, sources)) - len(" 0.00 ")) // _CELL)
    for start in range(0, len(sources), across):
        columns = range(start, min(start + across, len(sources)))
        lines += ["", *(" " * left + line for line in _downwards([sources[i] for i in columns]))]
        for target, row in zip(panel.rows, panel.weights, strict=True):
            shades = "".join(_pad(_SHADES[bisect(_EDGES, row[i])], _CELL) for i in columns)
            best = int(row.argmax())
            strongest = f" {row[best]:.2f} {sources[best]}" if best in columns else ""
            lines.append(_pad(target, left) + shades + strongest)
    return lines


def _downwards(labels: list[str]) -> list[str]:
    """The labels written from top to bottom, all ending on the last line."""
    upwards = itertools.zip_longest(*(_letters(text)[::-1] for text in labels), fillvalue="")
    return ["".join(_pad(letter, _CELL) for letter in line) for line in upwards][::-1]


def _letters(text: str) -> list[str]:
    """The characters, each with any marks that sit on it."""
    letters: list[str] = []
    for character in text:
        if letters and not cell_len(character):
            letters[-1] += character
        else:
            letters.append(character)
    return letters


def _pad(text: str, width: int) -> str:
    return text + " " * (width - cell_len(text))
