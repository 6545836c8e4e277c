"""Read the XML formats for translations: TMX, XLIFF, and the <seg> files of the WMT and IWSLT corpora."""

import html
import re
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from mtattn.corpus.formats.table import Excluded, Side, Table
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

Records = Iterator[object]  # each record has a text for each language

_FORMATTING = {"bpt", "ept", "ph", "it", "ut", "x", "cp"}  # these stand for the document's tags, not words
_BREAK = re.compile(
    r"(\w+:|x-|x-html-)?(lb|br|pb|cb|tab|line-?break)|<br\b[^<>]*>|\s+|&nbsp;"
    r"|\\[nt]|000[9ad]|\{?\\(line|par|tab) ?\}?",
    re.IGNORECASE,
)
_BREAK_ATTRIBUTES = ("type", "ctype", "subType", "equiv", "equiv-text", "disp", "hex")
_UNTRANSLATED = {"new", "needs-translation", "needs-l10n", "initial"}
_CONFIRMED = {"translated", "reviewed", "signed-off", "final"}
_DECLARED = rb"""\A<\?xml[^>]*encoding=["']([\w-]+)"""
_METADATA = re.compile(r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)[ >]")
_SEG = re.compile(r"<seg(?:\s[^<>]*)?>", re.IGNORECASE)


def is_xml(start: str) -> bool:
    return start.startswith("<?xml") or holds_pairs(start) or has_segments(start)


def holds_pairs(start: str) -> bool:
    return start.startswith("<") and bool(re.search(rf"<({'|'.join(_READERS)})[\s>]", start))


def has_segments(start: str) -> bool:
    return start.startswith("<") and bool(_SEG.search(start) or _METADATA.match(start))


def read_segments(file: File) -> Side:
    """Read the <seg> elements of one language. An XML parser would fail, as WMT leaves & and < unescaped."""
    text = file.as_declared(_DECLARED).text()
    if not _SEG.search(text):  # IWSLT's training files have bare sentences between lines of metadata
        lines = text.removesuffix("\n").split("\n")
        return Side(file.name, [clean(line) for line in lines if not _METADATA.match(line)])
    segments: list[str] = []
    for tag, piece in zip(_SEG.findall(text), _SEG.split(text)[1:], strict=True):
        inner, *closed = ["", ""] if tag.endswith("/>") else re.split("(?i)</seg>", piece, maxsplit=1)
        if not closed:
            raise UserError(f"{file.name}: <seg> number {len(segments) + 1} has no </seg>. Close it.")
        inner = re.sub(r"^\s*<!\[CDATA\[|\]\]>\s*$", "", inner)
        segments.append(clean(re.sub(r"&#?\w{1,30};", lambda found: html.unescape(found[0]), inner)))
    return Side(file.name, segments)


def read_xml(file: File) -> Table:
    if not holds_pairs(file.text_start()):
        raise UserError(
            f"{file.name} is neither TMX nor XLIFF. If it holds one language in <seg> elements, give a "
            "source and a target file. Otherwise save it as TSV."
        )
    try:
        root = fromstring(file.as_declared(_DECLARED).text().lstrip())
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
        yield [(variant.get("lang", "").lower(), _text(variant.find("seg"))) for variant in unit.iter("tuv")]


def _xliff(root: Element) -> Records:
    for holder in root.iter("unit"):  # XLIFF 2 stores a placeholder's content in a separate <data> element
        originals = {data.get("id"): data.text for data in holder.iter("data")}
        for placeholder in holder.iter("ph"):
            placeholder.text = originals.get(placeholder.get("dataRef"))
    for file in root.iter("file"):
        source_label = "source." + (file.get("source-language") or root.get("srcLang", ""))
        target_label = "target." + (file.get("target-language") or root.get("trgLang", ""))
        for element, is_locked in _xliff_units(file, is_locked=False):
            reason = 'it is marked translate="no"' if is_locked else _why_unfinished(element)
            for source, target in _segments(element):
                own = None if target is None else target.get("lang")
                unit = {source_label: _text(source), f"target.{own}" if own else target_label: _text(target)}
                yield Excluded(unit, reason) if reason else unit


def _xliff_units(element: Element, is_locked: bool) -> Iterator[tuple[Element, bool]]:
    """Yield each entry, and whether it or an element around it says translate="no"."""
    is_locked = element.get("translate", "no" if is_locked else "yes") == "no"
    if element.tag in ("trans-unit", "segment"):  # versions 1 and 2
        yield element, is_locked
    else:
        for child in element:
            yield from _xliff_units(child, is_locked)


def _why_unfinished(unit: Element) -> str | None:
    target = unit.find("target")
    marks = unit.attrib | ({} if target is None else target.attrib)
    state, qualifier = marks.get("state"), marks.get("state-qualifier") or marks.get("subState", "")
    if state in _UNTRANSLATED:
        return f'its state is "{state}"'
    return "it is a fuzzy match" if "fuzzy" in qualifier.lower() and state not in _CONFIRMED else None


def _segments(unit: Element) -> list[tuple[Element | None, Element | None]]:
    """Return the source and the target of each sentence in an entry. XLIFF 1 may have several."""
    sources, targets = (
        {mark.get("mid"): mark for mark in unit.iterfind(f"{side}//mrk[@mtype='seg']")}
        for side in ("seg-source", "target")
    )
    if sources and targets:
        return [(sources.get(key), targets.get(key)) for key in sources | targets]
    return [(unit.find("source"), unit.find("target"))]


def _wmt(root: Element) -> Records:
    """Yield the pairs of a WMT test set, with one for each reference of a sentence."""
    for document in root.iter("doc"):
        for source in document.iter("src"):
            sources = {segment.get("id"): _text(segment) for segment in source.iter("seg")}
            for reference in document.iter("ref"):
                for segment in reference.iter("seg"):
                    yield {
                        source.get("lang", "source"): sources.get(segment.get("id"), ""),
                        reference.get("lang", "target"): _text(segment),
                    }


_READERS: dict[str, Callable[[Element], Records]] = {"tmx": _tmx, "xliff": _xliff, "dataset": _wmt}


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    if element.tag in _FORMATTING:
        signs = [element.text or "", *(element.get(name, "") for name in _BREAK_ATTRIBUTES)]
        return " " if any(map(_BREAK.fullmatch, signs)) else ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
