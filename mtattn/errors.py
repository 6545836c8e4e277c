"""The one kind of error that users see, and helper functions for writing its messages."""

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
    """The error for bad input from the user. Its message says what is wrong, where, and how to fix it."""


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
    """Join items as a list in an English sentence: ["a", "b", "c"] gives "a, b or c"."""
    *others, final = items
    return f"{', '.join(others)} {last} {final}" if others else final


def suggest(word: str, choices: Iterable[str]) -> str:
    """Advise a user whose `word` is not among the choices, as in 'Did you mean "gru"? Choose gru or rnn.'"""
    choices = list(choices)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    guess = f'Did you mean "{nearest[0]}"? ' if nearest else ""
    return f"{guess}Choose {listing(choices)}."


def shortened(text: str, longest: int = 80) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def some_of(items: Iterable[str], most: int = 20) -> str:
    """Name the first few of the items, and say how many more there are."""
    distinct = list(dict.fromkeys(items))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(shortened(item, 30) for item in distinct[:most]) + more


def printable(text: str) -> str:
    """Write each control character as its escape code, so that it cannot affect a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """Write a number with its noun in the right form, as in "1 line" or "29,000 lines"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def parsed(flag: str, word: str, read: Callable[[str], Item]) -> Item:
    """Return `read(word)`, and turn its ValueError into a UserError that names the flag."""
    try:
        return read(word)
    except ValueError as error:
        raise UserError(f'{flag} has "{word}". {error}') from None
