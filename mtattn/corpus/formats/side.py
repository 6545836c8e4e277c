"""What the reader of a file in one language gives."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Side:
    name: str
    texts: list[str]
    ids: list[str] = field(default_factory=list)  # a catalogue's, one for each text
    times: list[tuple[int, int]] = field(default_factory=list)  # when each subtitle starts and ends
    label: str = ""  # its language, if the file says
