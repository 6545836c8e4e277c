"""Find the files that a pattern names, and open each one, whether it is plain, gzipped or in a zip."""

import gzip
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from os.path import commonprefix, exists
from pathlib import Path, PurePosixPath
from typing import Any

from mtattn.config.schema import AlignedFiles, Entry, TableFile, encoding_name
from mtattn.corpus.labels import read_label
from mtattn.errors import UserError, listing
from mtattn.text.languages import Languages
from mtattn.text.lines import Encoding, codec_of, is_clean, stream_lines, stream_text
from mtattn.text.pairs import Note

MAX_EXPANSION, _SLACK = 50, 2_000_000  # real text expands 3 to 20 times
_START_BYTES = 1 << 16
_NOTICE = re.compile(r"(^|/)(\.(?!/)|__MACOSX|_about|readme|licen[cs]e|copying|citation\b)|/$", re.IGNORECASE)
_BINARY = {
    rb"%PDF-": "a PDF",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    rb"7z\xbc|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": "an archive to unpack first",
    rb"ARROW1|\xff\xff\xff\xff": "an Arrow file (with the library datasets, call to_parquet)",
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": "a compiled gettext catalogue (msgunfmt gives its PO)",
    rb"version https://git-lfs": "a Git LFS pointer (git lfs pull gets the real file)",
    rb"\s*(?i:<!doctype html|<html)": "a web page (download the raw file)",
    rb"PK\x03\x04|PAR1\x15": "a document, a table or an archive",
    rb"[^\0]*\0\0|([^\1-\10]{0,30}[\1-\10]){8}": "a binary file",
}


@dataclass(frozen=True)
class File:
    """An open corpus file. If it came from a zip or a gzip file, it is unpacked as it is read."""

    name: str  # for messages
    stream: io.BufferedReader
    encoding: Encoding
    packed: int  # the file's size on disk, in bytes
    unclean: list[str] = field(default_factory=list)  # the first text that `is_clean` rejected, if any
    notes: list[Note] = field(default_factory=list)  # what the user should be told about it

    @property
    def start(self) -> bytes:
        return self.stream.peek(_START_BYTES)

    def text_start(self) -> str:
        """Return the beginning of the file as text. A file that is not text is refused."""
        codec = codec_of(self.start, self.encoding)
        kind = next((kind for mark, kind in _BINARY.items() if re.match(mark, self.start, re.DOTALL)), None)
        if kind and not codec.name.startswith(("utf-16", "utf-32")):
            unmarked = f" If it is UTF-16, set {self.encoding.option} to utf-16-le." * (
                kind == "a binary file"
            )
            raise UserError(
                f"{self.name} is {kind}, not text. Give text, or a table as TSV, CSV, JSON, xlsx, "
                f"Parquet, TMX, XLIFF or PO.{unmarked}"
            )
        text = self.start.decode(codec.name, "ignore").replace("\ufeff", "").lstrip()
        return text if "\n" in text else text.replace("\r", "\n")

    def lines(self) -> Iterator[str]:
        for lines in stream_lines(self.stream, self.name, self.encoding):
            self._note_unclean("".join(lines))
            yield from lines

    def text(self) -> str:
        text = "".join(stream_text(self.stream, self.name, self.encoding))
        self._note_unclean(text)
        return text

    def _note_unclean(self, text: str) -> None:
        if not self.unclean and not is_clean(text):
            self.unclean.append(text)

    def remarks(self, is_scored: bool) -> list[Note]:
        text = (
            f"note: {self.name} has decomposed letters or invisible characters. It is scored as cleaned "
            "text (NFC), so sacreBLEU's own score of this file may be lower."
        )
        return (
            [*self.notes, Note("cleaned", text, logging.INFO)] if is_scored and self.unclean else self.notes
        )

    def as_declared(self, declaration: bytes) -> "File":
        """Return this file with the encoding that it declares, unless the user has named one."""
        found = re.search(declaration, self.start)
        with suppress(ValueError):
            if found and self.encoding.name == "utf-8" and not found[1].lower().startswith(b"utf"):
                return replace(self, encoding=replace(self.encoding, name=encoding_name(found[1].decode())))
        return self

    def check_expansion(self, unpacked: int) -> None:
        if unpacked > self.most_unpacked:
            raise UserError(
                f"{self.name} unpacks to over the limit of {MAX_EXPANSION} times its size, which no real "
                "text does. If you trust it, unpack it or save it as TSV."
            )

    @property
    def most_unpacked(self) -> int:
        return MAX_EXPANSION * self.packed + _SLACK


@contextmanager
def unpacked(path: Path, encoding: Encoding) -> Iterator[list[File]]:
    """Open the file or, for a zip that is not an Office document, the files in it without its notices."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file in it.")
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb", _START_BYTES))
            assert isinstance(stream, io.BufferedReader)
            file = File(str(path), stream, encoding, path.stat().st_size)
            files = _members(file) if file.start.startswith(b"PK\3\4") else [file]
            yield [_gunzipped(file) if file.start.startswith(b"\x1f\x8b") else file for file in files]
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to be a list of sentences. Check it.") from None
    except FileNotFoundError:
        raise UserError(f"there is no file {path}. Check its name and its folder.") from None
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
        raise UserError(f"{path} is not a whole gzip or zip file. Get it again.") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}.") from None


def open_zip(file: File) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file.stream)
    except (NotImplementedError, ValueError):
        raise zipfile.BadZipFile from None
    # zipfile never reads more than a member's stated size.
    file.check_expansion(sum(member.file_size for member in archive.infolist()))
    return archive


def _members(file: File) -> list[File]:
    archive = open_zip(file)
    names = [name for name in archive.namelist() if not _NOTICE.search(name)]
    if {"[Content_Types].xml", "mimetype"} & {*names}:
        file.stream.seek(0)
        return [file]
    try:
        streams: list[Any] = [archive.open(name) for name in names[:100]]
    except (RuntimeError, ValueError):
        raise UserError(f"{file.name} has a password or an unusual compression. Unpack it first.") from None
    return [
        replace(
            file, name=f"{file.name}/{PurePosixPath(name)}", stream=io.BufferedReader(member, _START_BYTES)
        )
        for name, member in zip(names, streams, strict=False)
    ]


def _gunzipped(file: File) -> File:
    def check(produced: int) -> None:
        if file.stream.seekable():
            replace(file, packed=min(file.stream.tell(), file.packed)).check_expansion(produced)

    return replace(
        file, stream=io.BufferedReader(_Watched(gzip.GzipFile(fileobj=file.stream), check), _START_BYTES)
    )


class _Watched(io.RawIOBase):
    def __init__(self, stream: gzip.GzipFile, check: Callable[[int], None]) -> None:
        self._stream, self._check = stream, check

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        self._check(self._stream.tell())
        return count


def expanded(entries: Sequence[Entry]) -> list[Entry]:
    """Replace each pattern by its files. A table may be listed a second time, to choose its columns."""
    with_columns = {
        path: TableFile(file=path, columns=entry.columns)
        for entry in entries
        if isinstance(entry, TableFile)
        for path in matches(entry.file)
    }
    files: list[Entry] = []
    for entry in entries:
        if isinstance(entry, Path):
            files += matches(entry)
            continue
        if isinstance(entry, TableFile):
            files += [with_columns[path] for path in matches(entry.file)]
            continue
        sources, targets = matches(entry.source), matches(entry.target)
        if _distinctions(sources) != _distinctions(targets):
            raise UserError(
                f"the files that match {entry} do not pair up by name. List each two by themselves."
            )
        files += [AlignedFiles(source=one, target=other) for one, other in zip(sources, targets, strict=True)]
    if twice := next(
        (file for file, n in Counter(files).items() if n > 1 and not isinstance(file, TableFile)), None
    ):
        raise UserError(f"{twice} is named twice. Name it once.")
    return list(
        dict.fromkeys(with_columns.get(file, file) if isinstance(file, Path) else file for file in files)
    )


def matches(path: Path) -> list[Path]:
    """Return the files that match a path with wildcards, such as "data/*.tsv", sorted by name."""
    folder = next((parent for parent in path.parents if exists(parent)), None)  # noqa: PTH110 - it never raises
    if exists(path) or not folder or not set("*?[") & set(str(path.relative_to(folder))):  # noqa: PTH110
        return [path]
    try:
        found = [file for file in folder.glob(str(path.relative_to(folder))) if file.is_file()]
    except ValueError:
        found = []
    # Leave out hidden files, as a shell does, and the lock file that Excel keeps beside an open workbook.
    found = [file for file in found if not re.search(r"(^|/)(\.|~\$)", file.relative_to(folder).as_posix())]
    if not found:
        raise UserError(f"no file matches {path}. Check the pattern and its folder.")
    return sorted(found, key=str)


def _distinctions(paths: Sequence[Path]) -> list[str]:
    """Remove the beginning and the end that all paths share: "a1.en" and "a2.en" give "1" and "2"."""
    names = [str(path) for path in paths]
    for _ in ("beginning", "end"):
        shared = commonprefix(names)  # noqa: RUF071 - by characters is what is meant
        names = [name.removeprefix(shared)[::-1] for name in names]
    return names


def aligned_members(files: Sequence[File], path: Path, languages: Languages) -> list[File]:
    """Return a zip's source file and target file, such as train.en and train.de, or else nothing."""
    labels = {n: read_label(file.name.rpartition(".")[2]).language for n, file in enumerate(files)}
    sources, targets = languages.source.best_matches(labels), languages.target.best_matches(labels)
    if not (sources and targets) or len(files) == 1:
        return []
    members = [files[n] for n in dict.fromkeys(sources + targets)]
    if len(members) != 2 or sources == targets or _of_two_sets(*members):
        names = listing([file.name.removeprefix(f"{path}/") for file in members[:12]], "and")
        raise UserError(
            f"{path} holds {names}, which are not one set of two files. Unpack it, and name the two to read."
        )
    return members


def _of_two_sets(source: File, target: File) -> bool:
    parts = [
        re.findall(r"(?<![a-z])(train|dev|val|valid|test|tst)(?![a-z])", file.name)
        for file in (source, target)
    ]
    return parts[0] != parts[1]


def only_file(files: Sequence[File], path: Path) -> File:
    if len(files) != 1:
        names = listing([Path(file.name).name for file in files[:5]] or ["nothing"], "and")
        raise UserError(f"{path} holds {names}, not just one file. Unpack it, and name the file to read.")
    return files[0]
