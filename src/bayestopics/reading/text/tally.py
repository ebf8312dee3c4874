"""Exact counts of the frequent keys of a stream, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)
MAX_KEYS = 2_000_000


def tally(
    batches: Callable[[], Iterable[Mapping[Key, int]]], minimum: int
) -> tuple[dict[Key, int], int]:
    """Return the totals that reach a minimum, and that minimum, raised if memory called for it.

    When the table is full, every count is lowered by the median and half the keys go (Misra and
    Gries, 1982). A key whose total exceeds all that was taken off is sure to be left, and a second
    pass counts those exactly.
    """
    totals: Counter[Key] = Counter()
    taken_off = 0
    for batch in batches():
        totals.update(batch)
        if len(totals) > MAX_KEYS:
            median = int(np.median(list(totals.values())))
            totals = Counter({key: n - median for key, n in totals.items() if n > median})
            taken_off += median
    if taken_off:
        totals = Counter(dict.fromkeys(totals, 0))
        for batch in batches():
            totals.update({key: n for key, n in batch.items() if key in totals})
    minimum = max(minimum, taken_off + 1)
    return {key: n for key, n in totals.items() if n >= minimum}, minimum
