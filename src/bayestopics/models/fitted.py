"""What the methods that read a fitted model's results can count on, and topics' names."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.errors import InputError
from bayestopics.inference.draws import Draws
from bayestopics.models import settings


class Fitted:
    """The results that `TopicModel` stores, and the little that follows directly from them."""

    # False for the mixture, where a document has one topic and `doc_topic_` holds probabilities.
    mixes_topics: ClassVar[bool] = True

    topic_word_: Floats
    doc_topic_: Floats
    doc_topic_prior_: Floats
    topic_word_prior_: float | Floats
    seed_: int
    vocabulary_: list[str]
    ids_: list[str]
    index_: pd.Index | None
    doc_lengths_: Integers
    word_totals_: Integers
    _concentration: Floats
    _draws: dict[str, Any] | None
    _other_topics: list[Array]
    _names: list[str | None]

    @property
    def components_(self) -> Floats:
        """The K × V Dirichlet parameters of the topics: counts plus prior, or β* for VB."""
        return self.topic_word_ * self._concentration[:, None]

    @property
    def draws_(self) -> Draws | None:
        """The states that a sampler's first chain kept, as pairs of sparse tables of counts."""
        return None if self._draws is None else Draws(**self._draws)

    @property
    def word_frequencies_(self) -> Floats:
        """Each word's share of the training tokens."""
        return np.asarray(self.word_totals_ / self.word_totals_.sum())

    @property
    def empty_topics_(self) -> Array:
        """Whether each topic holds less than an average document, and under 1% of an even share."""
        tokens = self._concentration - self._word_priors.sum()
        n_shares = max(100 * len(tokens), np.count_nonzero(self.doc_lengths_))
        least = max(0.5, self.doc_lengths_.sum() / n_shares)
        return np.asarray(tokens < min(least, tokens.max() / 2))

    @property
    def _word_priors(self) -> Floats:
        return np.full(len(self.vocabulary_), self.topic_word_prior_, np.float64)

    @property
    def topic_names_(self) -> list[str]:
        """The name of each topic, or "" where it has none."""
        return [name or "" for name in self._names]

    def name_topics(self, names: Mapping[int, str | None] | Iterable[str | None]) -> Self:
        """Name topics. The names are saved with the model, and shown wherever topics are.

        Parameters
        ----------
        names : dict of topic to name, or a list with a name for every topic
            A dict leaves the other topics as they are. "" or None takes a name away.
        """
        check_is_fitted(self)
        renamed, n_topics = list(self._names), len(self._names)
        if not hasattr(names, "items"):
            listed = (
                list(names) if isinstance(names, Iterable) and not isinstance(names, str) else []
            )
            if len(listed) != n_topics:
                raise InputError(f"give a dict of topics to names, or a list of {n_topics} names")
            names = dict(enumerate(listed))
        for topic, name in names.items():
            renamed[settings.whole_number(topic, "a topic", 0, n_topics - 1)] = _checked_name(name)
        self._names = renamed
        return self

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table that has a `topic` column, with `name` beside it if any topic has one."""
        if not any(self._names):
            return table
        table, names = table.copy(), self.topic_names_
        place = table.columns.get_loc("topic") + 1
        table.insert(place, "name", [names[topic] for topic in table["topic"]])
        return table


def _checked_name(name: object) -> str | None:
    if name is None:
        return None
    if not isinstance(name, str) or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InputError(f"a topic's name must be text on one line; got {name!r}")
    return name.strip() or None
