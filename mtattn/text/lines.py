"""Decode bytes into lines of text, from files and from standard input."""

import codecs
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import webencodings

from mtattn.config.schema import encoding_name
from mtattn.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_BYTES = 1 << 18
_PIECE = re.compile(r"\S{1,500}|\s+")
_BAD_BYTE = re.compile(r"[\0\udc80-\udcff]")
# Terminal colour codes, control characters other than white space, characters of no width, and bad bytes.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]"
)


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    option: str = "--encoding"  # where the user can name another

    @classmethod
    def from_flag(cls, name: str) -> "Encoding":
        try:
            encoding = cls(encoding_name(name))
        except ValueError as error:
            raise UserError(f'--encoding is "{name}". {error}') from None
        codec_of(b"", encoding)  # This refuses an encoding that only Windows has.
        return encoding


def clean(text: str) -> str:
    """Remove invisible characters and extra spaces, and join each letter with its accents (NFC)."""
    text = _INVISIBLE.sub("", text)
    # NFC takes quadratic time on a long sequence of accents, so a very long text is normalised in pieces.
    pieces = _PIECE.findall(text) if len(text) > 5000 else [text]
    return " ".join("".join(unicodedata.normalize("NFC", piece) for piece in pieces).split())


def is_wordless(text: str) -> bool:
    """Tell whether a text is not empty, but has no letter or digit. An example is "---"."""
    return bool(text) and not any(map(str.isalnum, text))


def is_clean(text: str) -> bool:
    """Tell whether `clean` would change nothing but white space."""
    return not _INVISIBLE.search(text) and all(
        unicodedata.is_normalized("NFC", text[start : start + 500]) for start in range(0, len(text), 499)
    )


def stream_lines(stream: io.BufferedIOBase, name: str, encoding: Encoding) -> Iterator[list[str]]:
    """Yield lists of the lines that have arrived so far. As for sacreBLEU, CR ends a line only without LF."""
    count, rest, end = 0, "", ""
    for text in stream_text(stream, name, encoding):
        rest += text
        end = end or ("\n" if "\n" in rest else "\r" if "\r" in rest.rstrip("\r") else "")
        *lines, rest = rest.split(end or "\n")
        lines = [line.rstrip("\r") for line in lines]
        fitting = list(itertools.takewhile(lambda line: len(line) <= MAX_LINE_CHARACTERS, lines))
        if fitting:
            yield fitting
        count += len(fitting)
        if len(fitting) < len(lines) or len(rest.rstrip("\r")) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"{name}, line {count + 1}: the line is over the limit of {MAX_LINE_CHARACTERS:,} "
                "characters. Put each sentence on a line of its own."
            )
    if rest:
        yield [rest.rstrip("\r")]


def stream_text(stream: io.BufferedIOBase, name: str, encoding: Encoding) -> Iterator[str]:
    """Yield a stream's text piece by piece, up to any byte that is not text, which is refused."""
    chunk, line = stream.read1(_CHUNK_BYTES), 1
    decoder = codec_of(chunk, encoding).incrementaldecoder("surrogateescape")
    with suppress(UnicodeError):
        while True:
            text, *fault = _BAD_BYTE.split(decoder.decode(chunk, final=not chunk), 1)
            yield text.replace("\ufeff", "")
            line += text.count("\n")
            if fault:
                break
            if not chunk:
                return
            chunk = stream.read1(_CHUNK_BYTES)
    raise UserError(
        f"{name}, line {line}: this is not {encoding.name} text, or it holds a NUL byte. "
        f"Save it as UTF-8 text, or name its encoding with {encoding.option}, "
        "such as gb18030 (Chinese), windows-1252 (Western) or utf-16-le."
    )


def codec_of(start: bytes, encoding: Encoding) -> codecs.CodecInfo:
    """Return the codec for a file with this start. A byte-order mark overrules the encoding."""
    try:
        named = webencodings.Encoding(encoding.name, codecs.lookup(encoding.name))
    except LookupError:
        raise UserError(
            f"only Windows has the encoding {encoding.name}. Set {encoding.option} to the one that it stood "
            "for there, such as gb18030 (Chinese) or windows-1252 (Western)."
        ) from None
    return webencodings.decode(start[:3], named, "ignore")[1].codec_info
