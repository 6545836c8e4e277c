"""TMX, XLIFF, and the <seg> files of WMT and IWSLT."""

import html
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from mtattn.config.schema import encoding_name
from mtattn.corpus.formats.table import Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

Records = Iterator[dict[str, str]]  # a text for each language

_FORMATTING = {"bpt", "ept", "ph", "it", "ut"}  # these hold the original document's tags, not words
_METADATA = re.compile(r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)[ >]")
_SEG = re.compile(r"<seg(?:\s[^<>]*)?>", re.IGNORECASE)


def is_xml(start: str) -> bool:
    return start.startswith("<?xml") or holds_pairs(start) or has_segments(start)


def holds_pairs(start: str) -> bool:
    return start.startswith("<") and bool(re.search(rf"<({'|'.join(_READERS)})[\s>]", start))


def has_segments(start: str) -> bool:
    return start.startswith("<") and bool(_SEG.search(start) or _METADATA.match(start))


def read_segments(file: File) -> list[str]:
    """WMT's SGM leaves & and < bare, so no XML parser can read it."""
    text = _as_declared(file).text()
    if not _SEG.search(text):  # IWSLT's training files have bare sentences between lines of metadata
        return [clean(line) for line in text.removesuffix("\n").split("\n") if not _METADATA.match(line)]
    segments: list[str] = []
    for tag, piece in zip(_SEG.findall(text), _SEG.split(text)[1:], strict=True):
        inner, *closed = ["", ""] if tag.endswith("/>") else re.split("(?i)</seg>", piece, maxsplit=1)
        if not closed:
            raise UserError(f"{file.name}: <seg> number {len(segments) + 1} has no </seg>. Close it.")
        inner = re.sub(r"^\s*<!\[CDATA\[|\]\]>\s*$", "", inner)
        segments.append(clean(re.sub(r"&#?\w{1,30};", lambda found: html.unescape(found[0]), inner)))
    return segments


def read_xml(file: File) -> Table:
    if not holds_pairs(file.text_start()):
        raise UserError(
            f"{file.name} is neither TMX nor XLIFF. If it holds one language in <seg> elements, give a "
            "source and a target file. Otherwise save it as TSV."
        )
    try:
        root = fromstring(_as_declared(file).text().lstrip())
    except ParseError as error:
        raise UserError(f"{file.name} is not valid XML: {error}. Correct it, or export it again.") from None
    except DefusedXmlException:
        raise UserError(
            f"{file.name} defines XML entities, which can expand without limit. Remove them."
        ) from None
    for element in root.iter():  # drop the namespaces
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
    return Table.of_records(file.name, _READERS[root.tag](root) if root.tag in _READERS else [])


def _tmx(root: Element) -> Records:
    for unit in root.iter("tu"):
        yield {each.get("lang", "").lower(): _text(each.find("seg")) for each in unit.iter("tuv")}


def _xliff(root: Element) -> Records:
    for file in root.iter("file"):
        source = file.get("source-language") or root.get("srcLang", "")
        target = file.get("target-language") or root.get("trgLang", "")
        for unit in [*file.iter("trans-unit"), *file.iter("segment")]:  # versions 1 and 2
            yield {
                f"source {source}": _text(unit.find("source")),
                f"target {target}": _text(unit.find("target")),
            }


def _wmt(root: Element) -> Records:
    """A document has a source, and a reference by each translator."""
    for document in root.iter("doc"):
        for source in document.iter("src"):
            sources = {each.get("id"): _text(each) for each in source.iter("seg")}
            for reference in document.iter("ref"):
                for each in reference.iter("seg"):
                    yield {
                        source.get("lang", "source"): sources.get(each.get("id"), ""),
                        reference.get("lang", "target"): _text(each),
                    }


_READERS: dict[str, Callable[[Element], Records]] = {"tmx": _tmx, "xliff": _xliff, "dataset": _wmt}


def _text(element: Element | None) -> str:
    if element is None or element.tag in _FORMATTING:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _as_declared(file: File) -> File:
    """XML names its own encoding. A declaration that reads as ASCII is not in UTF-16, whatever it says."""
    declared = re.match(rb"""<\?xml[^>]*encoding=["']((?!(?i:utf))[\w-]+)""", file.start)
    with suppress(ValueError):
        if declared and file.encoding.name == "utf-8":
            return replace(file, encoding=replace(file.encoding, name=encoding_name(declared[1].decode())))
    return file
