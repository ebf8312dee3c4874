"""What a fit has found out, as a value."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.posterior.draws import Draws
from bayestopics.posterior.history import History
from bayestopics.priors import Priors
from bayestopics.storage.scratch import Lazy

# The fields that a model file keeps just as they are.
_PLAIN = (
    "topic_word",
    "concentration",
    "class_weights",
    "clouds",
    "doc_dirichlet",
    "rivals",
    "rival_sizes",
    "usual_match",
    "support",
    "n_pooled",
    "agreement",
)


class Run(NamedTuple):
    """The course of one chain."""

    history: History
    iterations: Integers
    objectives: Floats  # At those iterations.
    sizes: Array | None = None  # A sampler's n_k + Σβ, evenly spaced over its averaged sweeps.


@dataclass(frozen=True, eq=False)
class Posterior:
    """Posterior means, draws with their priors, and the course of the chains that found them."""

    topic_word: Floats
    doc_means: Floats | Lazy  # A large table stays in its file until `doc_topic` is asked for.
    concentration: Floats  # Times each row of `topic_word`, it gives Dirichlet parameters.
    priors: Priors
    draws: Draws | None = None
    class_weights: Floats | None = None  # If each document has one topic, as in the mixture.
    doc_dirichlet: Floats | Lazy | None = None  # VB's α*.
    runs: Sequence[Run] = ()
    n_pooled: int = 1  # The results are those of the first so many runs.
    agreement: Floats | None = None  # Each topic's mean similarity between those runs.
    rivals: Sequence[Array] = ()  # The topics that other runs found, in their own orders.
    # The first rivals may be halves of a search. They are in our order, and have a row here.
    rival_sizes: Floats | None = None
    usual_match: float = 1.0  # They are rough, so even the median topic is only this like them.
    support: Floats | None = None  # See `support.support`.
    clouds: Floats | None = None  # With embeddings, each class's sum of points and then its size.

    @cached_property
    def doc_topic(self) -> Floats:
        """The D × K means of the documents' proportions."""
        return np.asarray(self.doc_means)

    @property
    def components(self) -> Floats:
        """The K × V Dirichlet parameters of the topics."""
        return self.topic_word * self.concentration[:, None]

    @property
    def tokens(self) -> Floats:
        """The number of tokens that each topic holds."""
        prior = self.priors.words
        return self.concentration - prior.total - prior.pseudo_totals

    def word_counts(self, topics: Any = slice(None)) -> Floats:
        """Return some topics' expected counts of each word: what the text adds to the prior."""
        prior = self.priors.words
        counts: Floats = self.topic_word[topics] * self.concentration[topics, None] - prior.rows
        if prior.pseudo is not None:
            counts -= prior.pseudo[:, topics].T.toarray()
        return np.maximum(counts, 0, out=counts)

    @property
    def mixes_topics(self) -> bool:
        """Whether a document mixes topics. If not, `doc_topic` holds probabilities of classes."""
        return self.class_weights is None

    def judged_by(self, others: Sequence["Posterior"]) -> Self:
        """Return these results, with other runs' topics to measure their stability by."""
        runs = [*self.runs, *(run for other in others for run in other.runs)]
        rivals = [other.topic_word.astype(np.float32) for other in others]
        return replace(self, runs=runs, rivals=[*self.rivals, *rivals])

    def stored(self) -> dict[str, Any]:
        """Return the tree that a model file keeps."""
        return {name: getattr(self, name) for name in _PLAIN} | {
            "doc_topic": self.doc_means,
            **self.priors.stored(),
            "draws": None if self.draws is None else self.draws.state(),
            "runs": [run._asdict() | {"history": asdict(run.history)} for run in self.runs],
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Return the posterior that `stored` describes."""
        return cls(
            doc_means=stored["doc_topic"],
            priors=Priors.from_stored(stored, stored["topic_word"].shape[1]),
            draws=stored["draws"] and Draws(**stored["draws"]),
            runs=[Run(**run | {"history": History(**run["history"])}) for run in stored["runs"]],
            **{name: stored[name] for name in _PLAIN if name in stored},
        )
