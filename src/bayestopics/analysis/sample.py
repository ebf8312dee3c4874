"""The documents that an estimate rests on, their weights, and which of them go together."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayestopics.analysis.groups import column_of
from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.columns import as_numbers
from bayestopics.errors import InputError

FEWEST_CLUSTERS = 10


@dataclass(frozen=True)
class Sample:
    """Some documents. Their errors are the larger of those by each of the `clusterings`."""

    rows: Integers
    weights: Floats
    clusterings: list[Integers]

    @classmethod
    def of(cls, corpus: Corpus, is_complete: Array, cluster: Any, weights: Any) -> Self:
        """Keep the documents that have words and all their values, and a weight above 0."""
        sizes = np.ones(len(corpus)) if weights is None else _weights(corpus, weights)
        codes = corpus.sources if cluster is None else _clusters(corpus, cluster)
        rows = np.flatnonzero(is_complete & (corpus.lengths > 0) & (sizes > 0) & (codes >= 0))
        if not len(rows):
            raise InputError("no document has both words and a value in every column named")
        clusterings = [codes := pd.factorize(codes[rows])[0]]
        if cluster is not None:
            if codes.max() + 1 < FEWEST_CLUSTERS:
                raise InputError(
                    f"too few clusters: there are {codes.max() + 1}, and errors need "
                    f"{FEWEST_CLUSTERS} or more. A column with so few values belongs among the "
                    "covariates"
                )
            # A copy has the topics of the text that it repeats, whoever passed it on.
            _, first, text = np.unique(corpus.originals[rows], True, True)
            if (codes[first[text]] != codes).any():
                clusterings.append(pd.factorize(codes[first[text]])[0])
        return cls(rows, sizes[rows] / sizes[rows].mean(), clusterings)


def clustered_by(corpus: Corpus, cluster: str | None) -> str:
    """Say which documents the errors take together, or nothing if each stands alone."""
    column = cluster or "parent" * (corpus.parents is not None)
    return " and ".join(filter(None, [column, "copied text" * bool(corpus.are_copies.any())]))


def _clusters(corpus: Corpus, cluster: Any) -> Integers:
    if isinstance(cluster, str) and cluster == "id" and "id" not in corpus.column_names:
        cluster = corpus.ids
    return np.asarray(pd.factorize(column_of(corpus, cluster, len(corpus)))[0])


def _weights(corpus: Corpus, weights: Any) -> Floats:
    given = column_of(corpus, weights, len(corpus))
    if (values := as_numbers(given.astype(object) if given.dtype == "category" else given)) is None:
        wrong = given[pd.to_numeric(given, errors="coerce").isna() & given.notna()].tolist()
        raise InputError(f"weights must be numbers, not {(wrong or given.tolist())[0]!r}")
    sizes: Floats = values.to_numpy(np.float64, na_value=np.nan)
    if (is_wrong := (sizes < 0) | np.isinf(sizes)).any():
        raise InputError(f"weights must be finite and not negative; got {sizes[is_wrong][0]:g}")
    return sizes
