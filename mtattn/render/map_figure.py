"""An attention map as a picture."""

import math
import textwrap

from matplotlib.figure import Figure

from mtattn.metrics.alignment import AttentionMap
from mtattn.render.pictures import drawing, save

_CELL, _LABELS = 0.24, 1.3  # inches


def map_figure(attention: AttentionMap, file_format: str) -> bytes:
    heads, rows, columns = attention.weights.shape
    across = math.ceil(math.sqrt(heads))
    down = math.ceil(heads / across)
    width = max(5, across * (columns * _CELL + _LABELS) + 1)
    sentences = (attention.sentence, attention.translation)
    title = "\n".join(textwrap.fill(text, int(width * (9 if text.isascii() else 6))) for text in sentences)
    height = down * (rows * _CELL + _LABELS) + 0.25 * (title.count("\n") + 1)
    with drawing(file_format, [title, *attention.source, *attention.target]):
        figure = Figure(figsize=(width, height), layout="compressed")
        figure.suptitle(title, fontsize=10)
        for number, weights in enumerate(attention.weights, 1):
            axes = figure.add_subplot(down, across, number)
            image = axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, interpolation="none")
            axes.set_xticks(range(columns), attention.source_labels, rotation=90)
            axes.set_yticks(range(rows), attention.target_labels)
            axes.tick_params(length=0, labeltop=True, labelbottom=False)
            axes.set_xlabel(f"head {number}" if heads > 1 else "")
        figure.colorbar(image, ax=figure.axes, label="attention weight", shrink=min(1, 3 / height))
        return save(figure, file_format)
