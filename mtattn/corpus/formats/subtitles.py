"""SubRip, WebVTT and SubStation subtitles."""

import html
import re

from mtattn.corpus.formats.side import Side
from mtattn.corpus.unpacking import File
from mtattn.errors import UserError
from mtattn.text.lines import clean


def is_subtitles(start: str) -> bool:
    return bool(re.match(r"WEBVTT|\[Script Info\]|(\d+\s+)?[\d:]+[,.]\d+ *--> *\d", start))


def read_subtitles(file: File) -> Side:
    import pysubs2

    try:
        cues = pysubs2.SSAFile.from_string("\n".join(file.lines()).lstrip())
    except (pysubs2.Pysubs2Error, ValueError) as error:
        raise UserError(
            f"{file.name} cannot be read as subtitles ({error!s:.100}). Save it as SRT."
        ) from None
    spoken = [cue for cue in cues if not (cue.is_comment or cue.is_drawing)]
    if not spoken:
        raise UserError(f"{file.name} holds no subtitle. Check what is in there.")
    # After a blank line come WebVTT's notes and the next cue's name, which the library takes for text.
    texts = [re.sub(r"<\d[\d:.]+>", "", cue.plaintext.partition("\n\n")[0]) for cue in spoken]
    times = [(cue.start, cue.end) for cue in spoken]
    return Side(file.name, [clean(html.unescape(text)) for text in texts], times=times)
