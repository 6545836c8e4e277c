"""The one error that users see, and the wording that its messages share."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

NO_ATTENTION = (
    "this model has no attention, so there is nothing to show or change: its decoder sees one summary of "
    "the source, the same at every step. Name a run that was trained with attention."
)


class UserError(Exception):
    """The error for bad input. Its message names the place, the cause and the remedy."""


@contextmanager
def memory_explained() -> Iterator[None]:
    """Turn a lack of memory inside this block into a UserError that says which settings to lower."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search(
            "allocate|(enough|out of) memory|bad_alloc", str(error)
        ):
            raise
        raise UserError(
            "there is not enough memory. Lower training.batch_tokens, data.max_length or the model's sizes; "
            "in translating, lower --beam or --batch-size."
        ) from None


def listing(items: Iterable[str], last: str = "or") -> str:
    """Join items as a sentence does: "a, b or c"."""
    *others, final = items
    return f"{', '.join(others)} {last} {final}" if others else final


def suggest(word: str, choices: Iterable[str]) -> str:
    """Write the remedy for a word that is not among the choices: the nearest choice, and then all of them."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    guess = f'Did you mean "{nearest[0]}"? ' if nearest else ""
    return f"{guess}Choose {listing(choices)}."


def shortened(text: str, longest: int = 80) -> str:
    """Cut a user's text to at most `longest` characters, so that it fits in a message."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def printable(text: str) -> str:
    """Spell out the control characters in a user's text, so that they are shown and not obeyed."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun in the right form, as in "1 line" or "29,000 lines"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def parsed(flag: str, word: str, read: Callable[[str], Item]) -> Item:
    """Read a flag's word with the function `read`.

    If that raises a ValueError, refuse the flag with its message.
    """
    try:
        return read(word)
    except ValueError as error:
        raise UserError(f'{flag} has "{word}". {error}') from None
