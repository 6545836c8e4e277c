"""Choose which sentences share a batch. Similar lengths waste little work on padding."""

from collections.abc import Iterable, Sequence


def group(
    order: Iterable[int], lengths: Sequence[int], max_tokens: int, max_rows: int | None = None
) -> list[list[int]]:
    """Cut the rows, taken in `order`, into batches of at most `max_tokens`, padding included.

    A sentence longer than that gets a batch to itself.
    """
    batches: list[list[int]] = []
    longest = 0
    for row in order:
        longest = max(longest, lengths[row])
        if not batches or len(batches[-1]) == max_rows or (len(batches[-1]) + 1) * longest > max_tokens:
            batches.append([])
            longest = lengths[row]
        batches[-1].append(row)
    return batches
