"""Finding training documents: those typical of a topic, and those like a given one."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.models import settings
from bayestopics.models.fitted import Fitted
from bayestopics.posterior.alignment import hellinger
from bayestopics.storage.scratch import columns

_DECIMALS = 6  # Values that agree this far are tied.


class Documents(Fitted):
    """Empty documents have only the prior for their proportions, and are never listed."""

    def typical_documents(self, n: int = 5) -> pd.DataFrame:
        """Return each topic's `n` documents with the largest proportions; of equals, the longest.

        The columns are `topic`, `rank`, `id`, `position` (the row, from 0) and `proportion`. An
        empty topic has no rows, and a class of the mixture lists only its own members.
        """
        check_is_fitted(self)
        n, parts = settings.whole_number(n, "n"), []
        is_filled = self.doc_lengths_ > 0
        classes = None if self.mixes_topics else self.doc_topic_.argmax(axis=1)
        proportions = []
        by_topic = zip(self.empty_topics_, columns(self.doc_topic_), strict=True)
        for topic, (is_empty, values) in enumerate(by_topic):
            allowed = is_filled & (not is_empty if classes is None else classes == topic)
            best = _best(values, self.doc_lengths_, allowed, n)
            proportions.append(values[best])
            parts.append(np.stack([np.full(len(best), topic), np.arange(len(best)), best]))
        topic, rank, position = np.concatenate(parts, axis=1)
        table = {"topic": topic, "rank": rank + 1} | self._identified(position)
        return self.with_names(pd.DataFrame(table | {"proportion": np.concatenate(proportions)}))

    def similar_documents(
        self, id: str | int, n: int = 10, *, corpus: Corpus | None = None
    ) -> pd.DataFrame:
        """Return the `n` training documents whose topic proportions are nearest to one's.

        Parameters
        ----------
        id : str
            The id of a training document.
        n : int, default 10
        corpus : Corpus, optional
            The training corpus. With it, ties go to the documents whose words are most alike; the
            mixture needs that, since the members of a class all have much the same proportions.

        Returns
        -------
        DataFrame
            `rank`, `id`, `position` and `similarity`, which is 1 minus the Hellinger distance.
        """
        check_is_fitted(self)
        n, own = settings.whole_number(n, "n"), self._position(str(id))
        allowed = self.doc_lengths_ > 0
        if not allowed[own]:
            raise InputError(f"the document {str(id)!r} has no word that the model knows")
        allowed[own] = False
        similarity = 1 - hellinger(self.doc_topic_, self.doc_topic_[[own]])[:, 0]
        ties = self.doc_lengths_ if corpus is None else self._word_cosines(corpus, own)
        # Class probabilities a hair below 1 tell nothing about likeness.
        best = _best(similarity if self.mixes_topics else similarity.round(1), ties, allowed, n)
        table = {"rank": np.arange(len(best)) + 1} | self._identified(best)
        return pd.DataFrame(table | {"similarity": similarity[best]})

    def _identified(self, positions: Integers) -> dict[str, Any]:
        return {"id": [self.ids_[position] for position in positions], "position": positions}

    def _position(self, id: str) -> int:
        if (repeats := self.ids_.count(id)) == 1:
            return self.ids_.index(id)
        if repeats:
            raise InputError(f"several documents have the id {id!r}")
        examples = ", ".join(map(repr, self.ids_[:3]))
        raise InputError(f"no document has the id {id!r}; the first ids are {examples}")

    def _word_cosines(self, corpus: Corpus, own: int) -> Floats:
        """Return the cosines with one document's counts, with rare words weighing more."""
        if not isinstance(corpus, Corpus) or not np.array_equal(corpus.lengths, self.doc_lengths_):
            raise InputError("the corpus is not the one that the model was fitted to")
        weights = np.log1p(corpus.lengths.sum() / np.maximum(corpus.word_totals, 1)) ** 2
        target = corpus.rows(own, own + 1).toarray()[0] * weights
        cosines = []
        for chunk in corpus.chunks():
            counts = chunk.counts.astype(np.float64)
            cosines.append(counts @ target / np.sqrt(np.maximum(counts.power(2) @ weights, 1e-300)))
        return np.asarray(np.concatenate(cosines) / np.sqrt(np.sum(target**2 / weights)))


def _best(values: Floats, ties: Floats | Integers, allowed: Any, n: int) -> Integers:
    """Return the allowed positions with the highest values, and among equals the highest `ties`."""
    positions = np.flatnonzero(allowed)
    values = values[positions].round(_DECIMALS)
    if len(values) > n:
        contends = values >= np.partition(values, -n)[-n]
        positions, values = positions[contends], values[contends]
    return positions[np.lexsort((-ties[positions], -values))[:n]]
