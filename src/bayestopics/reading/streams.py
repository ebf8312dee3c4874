"""Looking ahead in a stream."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from bayestopics.errors import InputError

Item = TypeVar("Item")


def peek(items: Iterable[Item], if_none: str) -> tuple[Item, Iterator[Item]]:
    """Return the first item, and all the items, that one included. There must be one."""
    stream = iter(items)
    for first in stream:
        return first, chain(iter([first]), stream)  # With `iter`, the item is freed once used.
    raise InputError(if_none)


def look_ahead(items: Iterable[Item], limit: int) -> tuple[int, Iterator[Item]]:
    """Return how many items there are, up to a limit, and all of them, each let go in its turn."""
    stream = iter(items)
    ahead = deque(islice(stream, limit))
    return len(ahead), chain((ahead.popleft() for _ in range(len(ahead))), stream)
