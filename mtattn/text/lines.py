"""Bytes to lines, for files and for standard input alike."""

import codecs
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import webencodings

from mtattn.errors import UserError

MAX_LINE_CHARACTERS = 1_000_000
_CHUNK_BYTES = 1 << 18
# Terminal colour codes, control characters other than white space, characters of no width, and bad bytes.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]"
)


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    option: str = "--encoding"  # where the user can name another


def clean(text: str) -> str:
    """The same text for all that looks the same: composed letters, single spaces, nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def read_lines(path: Path, encoding: Encoding) -> list[str]:
    """The lines of a plain or gzipped file."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return [line for lines in stream_lines(file, str(path), encoding) for line in lines]
    except FileNotFoundError:
        raise UserError(f"there is no file {path}. Check its name and its folder.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(
            f"{path} is not a whole gzip file. Get it again, or drop .gz if it is plain."
        ) from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from None


def stream_lines(stream: io.BufferedIOBase, name: str, encoding: Encoding) -> Iterator[list[str]]:
    """Yield the lines that have arrived, without waiting for more: one from a keyboard, many from a file.

    Only LF ends a line, as for `wc -l` and sacreBLEU, unless the text has CR and no LF.
    """
    count, rest, end = 0, "", ""
    try:
        for text in _decode(stream, encoding.name):
            rest += text
            end = end or ("\n" if "\n" in rest else "\r" if "\r" in rest.rstrip("\r") else "")
            *lines, rest = rest.split(end or "\n")
            if lines:
                yield [line.rstrip("\r") for line in lines]
            count += len(lines)
            if len(rest) > MAX_LINE_CHARACTERS:
                raise UserError(
                    f"{name}, line {count + 1}: the line is over the limit of {MAX_LINE_CHARACTERS:,} "
                    "characters. Put each sentence on a line of its own."
                )
    except UnicodeError:
        raise UserError(
            f"{name}, line {count + 1}: this is not {encoding.name} text, or it holds a NUL byte. "
            f"Save it as UTF-8 text, or name its encoding with {encoding.option}, "
            "such as gb18030 (Chinese), windows-1252 (Western) or utf-16-le."
        ) from None
    if rest:
        yield [rest.rstrip("\r")]


def _decode(stream: io.BufferedIOBase, encoding: str) -> Iterator[str]:
    """Yield the text up to the first bad byte, then raise. A byte-order mark overrules `encoding`."""
    chunk = stream.read1(_CHUNK_BYTES)
    _, chosen = webencodings.decode(
        chunk[:3], webencodings.Encoding(encoding, codecs.lookup(encoding)), "ignore"
    )
    decoder = chosen.codec_info.incrementaldecoder("mtattn-nul")
    while True:
        text, fault, _ = decoder.decode(chunk, final=not chunk).partition("\0")
        yield text.replace("\ufeff", "")
        if fault:
            raise UnicodeError
        if not chunk:
            return
        chunk = stream.read1(_CHUNK_BYTES)


# No text holds NUL, so it can stand for a bad byte, and the lines before that byte are not lost.
codecs.register_error("mtattn-nul", lambda error: ("\0", getattr(error, "end", 0)))
