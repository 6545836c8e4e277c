"""Read subtitles in the formats SubRip (SRT), WebVTT and SubStation (ASS).

The usual libraries delete whatever looks like a tag, and skip what they do not understand, so SRT and WebVTT
have a parser here. A cue is one subtitle with its times.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple

from mtattn.corpus.formats.table import Side
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean

_TIME = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)[,.](\d{1,3})"
_TIMING = re.compile(rf"\s*{_TIME}\s*--?>\s*{_TIME}")
_CLOCK = r"\d ?[:：] ?\d+ ?[:：.,，] ?\d"  # a time, even a damaged one
_LIKE_TIMING = re.compile(rf"{_CLOCK}.*{_CLOCK}|^(?=.*-->).*\d(?: ?[:：] ?\d|[.,]\d{{3}})")
_WORD = re.compile(r"[^\W\d_]{2}")
_COMMENT = re.compile(r"(NOTE|STYLE|REGION)\b")
_RUBY_READING = re.compile(r"<r[tp](\.[\w.-]*)?>[^<]*", re.IGNORECASE)  # a hint on pronunciation
_BREAK = re.compile(r"<br ?/?>|<v(\.[\w.-]*)?( [^<>]*)?>", re.IGNORECASE)  # <v> names a new speaker.
_TAG = re.compile(
    r"< ?/? ?([bcisuvp]|em|strong|font|span|ruby|r[tpb]|lang)(\.[\w.-]*)?( +[\w-]+ ?=[^<>]*)? ?>"
    r"|<lang(\.[\w.-]*)? [\w-]+>|<\d+:[\d:.]+>|\{\\\d?[a-z][^{}]*\}",
    re.IGNORECASE,
)
_SRT_TAG = re.compile(r"\{/?[biu]\}|\{[a-z]:[$#]?\w+\}", re.IGNORECASE)


class _Cue(NamedTuple):
    start: int  # in milliseconds
    end: int
    text: str


def is_subtitles(start: str) -> bool:
    """Tell whether a file has the header of a subtitle format, or begins with many lines of times."""
    lines = [line.strip() for line in start.splitlines() if line.strip()][:100]
    timed = sum(
        bool(_TIMING.match(line) and "\t" not in line)
        or (_looks_like_timing(line) and not _WORD.search(line))
        for line in lines
    )
    return start.startswith(("WEBVTT", "[Script Info]")) or timed > len(lines) // 15


def _looks_like_timing(line: str) -> bool:
    """Tell whether a line has two times, or a time and an arrow, before its first word."""
    return bool(_LIKE_TIMING.search(_WORD.split(line[:100])[0]))


def read_subtitles(file: File) -> Side:
    start, lines = file.text_start(), list(file.lines())
    if start.startswith("[Script Info]"):
        cues = list(_substation_cues(lines, file.name))
    else:
        cues = list(_timed_cues(lines, file.name, is_webvtt=start.startswith("WEBVTT")))
    if not cues:
        raise UserError(f"{file.name} is empty: it holds no subtitle. Check the file.")
    texts = [clean(re.sub(r"&(#\w{1,7};|\w{1,31};)", _character, cue.text)) for cue in cues]
    return Side(file.name, texts, times=[(cue.start, cue.end) for cue in cues])


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]) if entity[1].startswith("#") else html5.get(entity[1], entity[0])


def _timed_cues(lines: list[str], name: str, is_webvtt: bool) -> Iterator[_Cue]:
    timings, is_in_note = {}, False
    for index, line in enumerate(lines):
        if is_webvtt and not lines[index - 1].strip():
            is_in_note = line.split()[:1] == ["NOTE"]
        if is_in_note:
            continue
        if timing := _TIMING.match(line):
            timings[index] = timing.groups("0")
        elif _looks_like_timing(line):
            raise UserError(
                f"{name}, line {index + 1}: these are not two times. Write them as in "
                f"{'00:01:02.000 --> 00:01:04.500' if is_webvtt else '00:01:02,000 --> 00:01:04,500'}"
            )
    for index, following in zip(timings, [*list(timings)[1:], None], strict=False):
        body = lines[index + 1 : following]
        if following:
            body = _without_next_name(body, is_webvtt)
        if is_webvtt:
            text = _webvtt_text(body, name, first_line=index + 2)
        else:  # Files that were converted from SubStation may still have its \N for a line break.
            text = re.sub(r"(?<!:)\\[Nh](?![a-z])", " ", _SRT_TAG.sub("", " ".join(body)))
        text = _TAG.sub("", _BREAK.sub(" ", _RUBY_READING.sub("", text)))
        yield _Cue(_milliseconds(*timings[index][:4]), _milliseconds(*timings[index][4:]), text)


def _without_next_name(body: list[str], is_webvtt: bool) -> list[str]:
    """Remove the number or the name that introduces the next cue, from the lines between two timings."""
    filled = [index for index, line in enumerate(body) if line.strip()]
    if not filled:
        return body
    last = filled[-1]
    follows_a_gap, touches_next_cue = last > 0 and not body[last - 1].strip(), last == len(body) - 1
    if is_webvtt:
        is_name = follows_a_gap and touches_next_cue
    else:
        is_name = body[last].strip().isdecimal() and (follows_a_gap or touches_next_cue)
    return body[:last] if is_name else body


def _webvtt_text(body: list[str], name: str, first_line: int) -> str:
    """Return a cue's text, which ends at an empty line. Only comments may follow that."""
    # A line of spaces does not end a subtitle, unless a comment follows it.
    following = [*body[1:], ""]
    is_end = [not line or (line.isspace() and _COMMENT.match(following[n])) for n, line in enumerate(body)]
    end = next((index for index, ends in enumerate(is_end) if ends), len(body))
    for index in range(end + 1, len(body)):
        if body[index].strip() and not body[index - 1].strip() and not _COMMENT.match(body[index]):
            raise UserError(
                f"{name}, line {first_line + index}: this text belongs to no subtitle, because an empty "
                "line ends the one above it. Remove the empty line, or give the text its own times."
            )
    return " ".join(body[:end])


def _milliseconds(hours: str, minutes: str, seconds: str, fraction: str) -> int:
    return ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(fraction.ljust(3, "0"))


def _substation_cues(lines: list[str], name: str) -> Iterator[_Cue]:
    import pysubs2
    from pysubs2.formats.substation import parse_tags

    for number, line in enumerate(lines, 1):
        is_events_format = line.startswith("Format:") and line.rstrip().endswith("Text")
        if (is_events_format and line.count(",") != 9) or (
            line.startswith("Dialogue:") and line.count(",") < 9
        ):
            raise UserError(
                f"{name}, line {number}: a subtitle must have SubStation's ten fields. Save the file as SRT."
            )
    try:
        for event in pysubs2.SSAFile.from_string("\n".join(lines).lstrip()):
            spoken = [text for text, style in parse_tags(event.text) if not style.drawing]
            if not event.is_comment and (any(spoken) or not event.is_drawing):
                yield _Cue(event.start, event.end, re.sub(r"\\[Nnh]", " ", "".join(spoken)))
    except (pysubs2.Pysubs2Error, ValueError) as error:
        raise UserError(f"{name} cannot be read as subtitles ({error!s:.100}). Save it as SRT.") from None
