"""The word distributions that `top_words` takes, brought to one form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from bayestopics.analysis.inputs import distributions
from bayestopics.analysis.topics import compare
from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus, Recipe
from bayestopics.errors import InputError
from bayestopics.models import TopicModel


@dataclass(frozen=True)
class Distributions:
    """Rows of word probabilities, each with a title, and the model if they are its topics."""

    rows: Floats
    vocabulary: list[str]
    titles: list[str]
    model: TopicModel | None = None
    recipe: Recipe | None = None

    def shown(self, column: int) -> str:
        """Return a column's word as the corpus commonly writes it."""
        return (self.recipe or Recipe()).shown(self.vocabulary[column])

    def matched_to(self, other: "Distributions") -> Floats:
        """Return, in another's columns, the best match of each of its rows; NaN if none is left."""
        places = pd.Index(self.vocabulary).get_indexer(other.vocabulary)
        rows = np.where(places >= 0, self.rows[:, places], 0)
        if not rows.any(axis=1).all():
            raise InputError("a reference topic has no word in common with the topics")
        if self.model is None or other.model is None:
            matches = compare(other.rows if other.model is None else other.model, rows)["match"]
        else:
            matches = compare(other.model, self.model)["match"]
        numbers = matches.fillna(-1).to_numpy(np.int64)
        return np.where(numbers[:, None] >= 0, rows[numbers], np.nan)


def as_distributions(source: Any, vocabulary: Sequence[str] | None) -> Distributions:
    """Take a model's topics, a corpus's documents, or the rows of an array."""
    if isinstance(source, TopicModel):
        check_is_fitted(source)
        titles = [
            f"{n}: {name}" if name else f"topic {n}" for n, name in enumerate(source.topic_names_)
        ]
        return Distributions(source.topic_word_, source.vocabulary_, titles, source, source.recipe_)
    if isinstance(source, Corpus):
        titles = [f"id {id}" for id in source.ids]
        return Distributions(
            _normalised(source.counts), source.vocabulary, titles, None, source.recipe
        )
    rows = _normalised(source)
    words = [str(word) for word in (range(rows.shape[1]) if vocabulary is None else vocabulary)]
    if len(words) != rows.shape[1]:
        raise InputError(f"the topics have {rows.shape[1]:,} columns, for {len(words):,} words")
    return Distributions(rows, words, [f"topic {n}" for n in range(len(rows))])


def _normalised(table: Any) -> Floats:
    dense = table.toarray() if sparse.issparse(table) else table
    return distributions([dense] if np.ndim(dense) == 1 else dense, "topics")
