"""The other runs that a fit's topics are judged against."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import getitem

import numpy as np

from bayestopics.arrays import Array, Floats
from bayestopics.posterior.alignment import best_matching, similarities

_ROUGHEST = 0.8  # If the median topic matches less than this, the topics are in real doubt.


@dataclass(frozen=True, eq=False)
class Replicates:
    """Each run's topics. The first may come from halves of a search, and the rest from chains."""

    topics: Sequence[Array] = ()
    half_sizes: Floats | None = None  # After a search, a row of topics' sizes for each half.
    median_similarity: float = 1.0  # Of the fit's topics to the halves', which are rough.

    @property
    def halves(self) -> Sequence[Array]:
        """The topics of the search's halves."""
        return self.topics[: 0 if self.half_sizes is None else len(self.half_sizes)]

    def matched(
        self, topic_word: Floats, background: Floats, others: Sequence[Array]
    ) -> "Replicates":
        """Return a search's halves in the order of a fit's topics, and then some other runs."""
        matches = [
            best_matching(similarities(topic_word, half, background)) for half in self.halves
        ]
        orders, alike = [order for order, _ in matches], [values for _, values in matches]
        # Rounded, so that it does not depend on the order in which the halves came.
        median = round(float(np.median(np.mean(alike, axis=0))), 4) if alike else 1.0
        sizes = np.array(
            list(map(getitem, () if self.half_sizes is None else self.half_sizes, orders))
        )
        return Replicates(
            [*map(getitem, self.halves, orders), *others], sizes, max(_ROUGHEST, median)
        )
