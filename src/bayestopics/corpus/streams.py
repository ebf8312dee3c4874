"""Looking ahead in a stream."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TypeVar

from bayestopics.errors import InputError

Item = TypeVar("Item")


def peek(items: Iterable[Item], if_none: str) -> tuple[Item, Iterator[Item]]:
    """Return the first item, and all the items, that one included. There must be one."""
    stream = iter(items)
    for first in stream:
        return first, chain([first], stream)
    raise InputError(if_none)
