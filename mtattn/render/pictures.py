"""Save a matplotlib figure, with its text as it was written and in fonts that have its characters."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import matplotlib
from matplotlib import font_manager, style
from matplotlib.figure import Figure

log = logging.getLogger(__name__)

_USUAL_FONT = "DejaVu Sans"  # comes with matplotlib
_PREFERRED = ("YaHei", "PingFang", "CJK SC", "Hei")  # the usual Chinese fonts of Windows, macOS and Linux


@contextmanager
def drawing(file_format: str, texts: Iterable[str]) -> Iterator[None]:
    """The settings to make and save a figure under. An SVG keeps text as text, in the viewer's fonts."""
    fonts = _fonts_for("".join(texts)) if file_format != "svg" else [_USUAL_FONT]
    settings = {
        "font.family": [*fonts, "sans-serif"],
        "text.parse_math": False,  # "$x$" is three characters, not a formula
        "pdf.fonttype": 42,  # journals refuse the default, Type 3
        "svg.fonttype": "none",
        "svg.hashsalt": "mtattn",  # the same figure gives the same file
    }
    # The user's own matplotlibrc is left out, since it may ask for LaTeX, say.
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def save(figure: Figure, file_format: str) -> bytes:
    picture = io.BytesIO()
    metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"]) if file_format == "svg" else None
    dpi = min(150, 5000 / max(figure.get_size_inches()))
    figure.savefig(picture, format=file_format, dpi=dpi, metadata=metadata, bbox_inches="tight")
    return picture.getvalue()


def _fonts_for(text: str) -> list[str]:
    """matplotlib's own font, then installed ones for the characters that it lacks."""
    fonts, lacking = [_USUAL_FONT], set(text) - _characters(font_manager.findfont(_USUAL_FONT)) - {" ", "\n"}
    for entry in _installed_fonts() if lacking else []:
        if lacking and entry.name not in fonts and (found := lacking & _characters(entry.fname)):
            fonts.append(entry.name)
            lacking -= found
    if lacking:
        log.warning(
            f"no installed font has {' '.join(sorted(lacking)[:10])}, so the picture shows boxes there. "
            "Install a Noto font for the script (for Chinese, Noto Sans CJK: fonts-noto-cjk on Debian "
            "and Ubuntu), or save as .svg or .html."
        )
    return fonts


def _installed_fonts() -> list[font_manager.FontEntry]:
    """As they are now: matplotlib's own list is made once, and would miss a font installed on our advice."""
    manager = font_manager.FontManager()
    font_manager.fontManager.ttflist = manager.ttflist
    system = [entry for entry in manager.ttflist if not entry.fname.startswith(matplotlib.get_data_path())]
    real = [entry for entry in system if "lastresort" not in entry.name.lower().replace(" ", "")]
    return sorted(real, key=lambda entry: ([hint not in entry.name for hint in _PREFERRED], entry.name))


def _characters(font_file: str) -> set[str]:
    return set(map(chr, font_manager.get_font(font_file).get_charmap()))
