"""An attention map as a picture."""

import math
import textwrap

from matplotlib.figure import Figure

from mtattn.inspection.maps import AttentionMap
from mtattn.render.pictures import drawing, save
from mtattn.render.words import term

_CELL, _LABELS = 0.24, 1.3  # inches


def map_figure(attention: AttentionMap, file_format: str, language: str = "en") -> bytes:
    kinds = attention.panels
    panels = [(kind * (len(kinds) > 1), panel) for kind, each in kinds.items() for panel in each]
    rows, columns = (max(panel.weights.shape[axis] for _, panel in panels) for axis in (0, 1))
    heads = len(attention.weights) // attention.layers
    across = heads if len(panels) > heads > 1 else math.ceil(math.sqrt(len(panels)))  # a row for each layer
    down = math.ceil(len(panels) / across)
    width = max(5, across * (columns * _CELL + _LABELS) + 1)
    sentences = (attention.sentence, attention.translation)
    title = "\n".join(textwrap.fill(text, int(width * (9 if text.isascii() else 6))) for text in sentences)
    height = down * (rows * _CELL + _LABELS) + 0.25 * (title.count("\n") + 1)
    with drawing(file_format, [title, *attention.source, *attention.target]):
        figure = Figure(figsize=(width, height), layout="compressed")
        figure.suptitle(title, fontsize=10)
        for number, (kind, panel) in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, number)
            image = axes.imshow(panel.weights, cmap="Blues", vmin=0, vmax=1, interpolation="none")
            axes.set_xticks(range(len(panel.columns)), panel.columns, rotation=90)
            axes.set_yticks(range(len(panel.rows)), panel.rows)
            axes.tick_params(length=0, labeltop=True, labelbottom=False)
            axes.set_xlabel("\n".join(getattr(term(text), language) for text in (kind, panel.title)).strip())
        figure.colorbar(
            image, ax=figure.axes, label=getattr(term("weights"), language), shrink=min(1, 3 / height)
        )
        return save(figure, file_format)
