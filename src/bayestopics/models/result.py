"""A fit as a value: its posterior, what it was fitted to, and the names of its topics."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus, Recipe
from bayestopics.corpus.encoder import OWN, Encoder
from bayestopics.corpus.learned import Learned
from bayestopics.corpus.target import Target
from bayestopics.errors import InputError
from bayestopics.models import settings
from bayestopics.posterior import alignment
from bayestopics.posterior.baseline import Deferred
from bayestopics.posterior.history import History
from bayestopics.posterior.posterior import Posterior
from bayestopics.posterior.rankings import RANKINGS, ranked_words
from bayestopics.storage.scratch import with_weights
from bayestopics.version import __version__

if TYPE_CHECKING:  # Showing a saved fit does without pandas and Numba.
    import pandas as pd

    from bayestopics.inference.algorithm import State
    from bayestopics.posterior.convergence import Kind

STREAM = "a stream"  # In place of a fingerprint, after `partial_fit`.
STAGE = ("max_iter", "tol", "n_chains")  # The settings that a continuation may change.
Names = Mapping[int, str | None] | Iterable[str | None]


@dataclass(frozen=True, eq=False)
class Training:
    """What a model keeps of the corpus that it was fitted to."""

    vocabulary: list[str]
    has_words: bool
    recipe: Recipe | None
    ids: list[str]
    doc_lengths: Integers
    word_totals: Integers
    summary: str
    fingerprint: str
    # Format 1 has none of these.
    word_documents: Integers | None = None
    index: pd.Index | None = None
    counts_fingerprint: str | None = None
    encoder: Encoder | None = None  # If the model uses embeddings.
    n_earlier: int = 0  # The documents that the model had learned from before these.
    features: State | None = None  # See `covariates.Features`.
    word_sources: Integers | None = None  # See `Corpus.sources`. Format 2 has none.
    learned: Learned = Learned()  # noqa: RUF009
    waiting: Integers | None = None  # See `intake.with_waiting`.
    n_parents: int | None = None  # The documents that these were cut from, if they are passages.
    input_rows: Integers | None = None
    shown_words: Array | None = None  # If not all may be listed: see `TopicModel.anonymise`.

    @classmethod
    def of(cls, corpus: Corpus, uses_embeddings: bool = False) -> Self:
        """Take note of a corpus."""
        return cls(
            vocabulary=list(corpus.vocabulary),
            has_words=corpus.has_words,
            recipe=corpus.recipe,
            ids=list(corpus.ids),
            doc_lengths=corpus.lengths.copy(),
            word_totals=corpus.word_totals.copy(),
            summary=str(corpus.summary),
            fingerprint=corpus.fingerprint,
            word_documents=corpus.word_documents.copy(),
            word_sources=corpus.word_sources.copy(),
            n_parents=None if corpus.parents is None else len(np.unique(corpus.parents)),
            index=corpus.index,
            input_rows=corpus.input_rows,
            counts_fingerprint=corpus.counts_fingerprint,
            encoder=(corpus.encoder or OWN) if uses_embeddings else None,
        )

    def after(self, earlier: Training) -> Self:
        """Return the note of the latest documents, with the totals so far of all their words."""
        room = 0, len(self.vocabulary) - len(earlier.vocabulary)

        def total(own: Integers | None, before: Integers | None) -> Integers | None:
            return None if own is None or before is None else own + np.pad(before, room)

        return replace(
            self,
            has_words=earlier.has_words,
            recipe=earlier.recipe,
            word_totals=self.word_totals + np.pad(earlier.word_totals, room),
            word_documents=total(self.word_documents, earlier.word_documents),
            word_sources=total(self.word_sources, earlier.word_sources),
            n_earlier=earlier.n_documents,
            learned=earlier.learned,
        )

    def remembering(self, corpus: Corpus, topic_word: Floats) -> Self:
        """Return the note with a record of the latest documents, to know them again by."""
        sources = corpus.word_sources if self.word_sources is None else self.word_sources
        is_stream = self.fingerprint == STREAM
        return replace(self, learned=self.learned.adding(corpus, topic_word, sources, is_stream))

    @cached_property
    def target(self) -> Target:
        """The form that new documents have to take."""
        return Target(self.vocabulary, self.recipe, self.has_words, self.encoder)

    def shown(self, word: str) -> str:
        """Return a word as the corpus commonly writes it."""
        return self.recipe.shown(word) if self.recipe else word

    @property
    def n_documents(self) -> int:
        """All the documents that the model has learned from."""
        return self.n_earlier + len(self.ids)

    @property
    def unit(self) -> str:
        """What a row of the corpus is."""
        return "document" if self.n_parents is None else "passage"

    @property
    def word_frequencies(self) -> Floats:
        """Each word's share of the tokens."""
        return np.asarray(self.word_totals / self.word_totals.sum())

    @property
    def token_shares(self) -> Floats:
        """Each document's share of the tokens."""
        return np.asarray(self.doc_lengths / self.doc_lengths.sum())


class Keyword(NamedTuple):
    """An entry of a codebook, and what became of it."""

    topic: int
    name: str  # Of its topic, in the codebook.
    text: str
    words: list[str]  # Of the vocabulary.
    note: str  # Why it has no words, or not the one that was meant.
    tokens: int = 0
    support: float | None = None  # See `keyword_support`.


class Edit(NamedTuple):
    """One step by which a model was made from another."""

    action: str  # "merge", "drop", "refit" or "update".
    text: str  # A sentence, with the topics' numbers as they were then.
    call: str  # The method call that did it.
    n_topics: int  # Before it.
    settings: State | None = None  # Those that it changed, as they were before.
    # Of a refit or an update: each earlier topic's "similarity" to what it became, and its "names".
    moves: State | None = None


class Unedited(NamedTuple):
    """The topics as they were fitted, which go on explaining new documents after an edit."""

    posterior: Posterior  # Without its documents.
    groups: Integers  # Each one's number now, or -1 if it was dropped.
    # After a drop in the mixture, the present classes' shares, with the documents that moved.
    sizes: Floats | None = None

    @classmethod
    def of(cls, posterior: Posterior, groups: Integers) -> Self:
        """Keep what new documents need."""
        no_rows = np.zeros((0, len(groups)))
        return cls(replace(posterior, doc_means=no_rows, doc_dirichlet=None, draws=None), groups)


@dataclass(frozen=True, eq=False)
class Fit:
    """All that a fitted model knows."""

    posterior: Posterior
    training: Training
    kind: Kind
    seed: int
    names: Sequence[str | None]
    # What it takes to go on: see `resuming.identity`, and `Chain.snapshot`.
    identity: State
    snapshots: Sequence[State]
    version: str = __version__
    effort: float | None = None  # Of its search, if it had one.
    keywords: Sequence[Keyword] = ()
    edits: Sequence[Edit] = ()
    unedited: Unedited | None = None  # After a merge or a drop.
    baseline: Deferred | None = None  # For novelty. Format 1 has none.
    # The limits of the first run and of each continuation. None if format 2 did not keep them.
    stages: Sequence[State | None] = ()
    tried: Sequence[int] = ()  # The numbers of topics that `select` chose this one from.

    @property
    def n_topics(self) -> int:
        """K."""
        return len(self.posterior.topic_word)

    @property
    def history(self) -> History:
        """The course of chain 0, which stands for them all."""
        return self.posterior.runs[0].history

    @property
    def origin(self) -> tuple[Edit | None, Sequence[Edit]]:
        """The refit or update that last ran the chains, if one did, and the edits since."""
        runs = [place for place, edit in enumerate(self.edits) if edit.moves is not None]
        return (self.edits[runs[-1]], self.edits[runs[-1] + 1 :]) if runs else (None, self.edits)

    @property
    def is_update(self) -> bool:
        """Whether the chains ran on new documents alone, with earlier counts as their prior."""
        return (origin := self.origin[0]) is not None and origin.action == "update"

    @property
    def last_state(self) -> State:
        """The state in which chain 0 ended."""
        if not self.snapshots:
            raise AttributeError("a model keeps no chain after a merge, a drop or an update")
        return dict(self.snapshots[0]["state"])

    @property
    def trace(self) -> pd.DataFrame:
        """Each chain's objective by iteration."""
        import pandas as pd

        parts = (
            pd.DataFrame({"chain": chain, "iteration": iterations, "objective": objectives})
            for chain, (_, iterations, objectives, _) in enumerate(self.posterior.runs)
        )
        return pd.concat(parts, ignore_index=True)

    @property
    def empty_topics(self) -> Array:
        """Whether each topic holds less than an average document, and under 1% of an even share."""
        tokens, lengths = self.posterior.tokens, self.training.doc_lengths
        least = max(0.5, lengths.sum() / max(100 * len(tokens), np.count_nonzero(lengths)))
        return np.asarray(tokens < min(least, tokens.max() / 2))

    @property
    def sizes(self) -> Floats:
        """Each topic's share of the text or, in the mixture, each class's weight."""
        if self.unedited is not None and self.unedited.sizes is not None:
            return self.unedited.sizes
        if self.posterior.class_weights is not None:
            return self.posterior.class_weights
        runs = with_weights(self.posterior.doc_topic, self.training.token_shares)
        return np.asarray(sum(np.einsum("d,dk->k", shares, run) for run, shares in runs))

    @property
    def stability(self) -> Floats:
        """Each topic's stability, or NaN."""
        posterior, in_use = self.posterior, ~self.empty_topics
        values = np.full(self.n_topics, np.nan)
        if posterior.rivals and in_use.any():
            topics, background = posterior.topic_word[in_use], self.training.word_frequencies
            halves = posterior.rival_sizes if posterior.mixes_topics else None
            matches = [np.flatnonzero(in_use)] * (0 if halves is None else len(halves))
            values[in_use] = alignment.stability(topics, posterior.rivals, background, matches)
            if matches:
                # Halves share their pilots with the fit. A rerun would stray as far again.
                values = np.minimum(values / posterior.usual_match, 1) ** 2
                values *= 1 if posterior.agreement is None else posterior.agreement
        return values if posterior.support is None else values * posterior.support

    @property
    def class_members(self) -> Floats:
        """The expected number of the latest documents in each class, the empty ones aside."""
        runs = with_weights(self.posterior.doc_topic, 1.0 * (self.training.doc_lengths > 0))
        return np.asarray(sum(np.einsum("d,dk->k", counted, run) for run, counted in runs))

    def ranked_words(self, n_words: int, by: str, weight: float | None) -> tuple[Integers, Floats]:
        """Return the columns of each topic's best words, and their scores."""
        n_words, by = settings.whole_number(n_words, "n_words"), settings.choice(by, "by", RANKINGS)
        frequencies, among = self.training.word_frequencies, self.training.shown_words
        return ranked_words(self.posterior.topic_word, frequencies, n_words, by, weight, among)

    def renamed(self, names: Names) -> Self:
        """Return the fit with some topics' names changed, or all."""
        renamed, n_topics = list(self.names), self.n_topics
        if not hasattr(names, "items"):
            is_list = isinstance(names, Iterable) and not isinstance(names, str)
            listed = list(names) if is_list else []
            if len(listed) != n_topics:
                raise InputError(f"give a dict of topics to names, or a list of {n_topics} names")
            names = dict(enumerate(listed))
        for topic, name in names.items():
            renamed[settings.whole_number(topic, "a topic", 0, n_topics - 1)] = _checked_name(name)
        return replace(self, names=renamed)

    def with_names_of(self, earlier: Fit) -> Self:
        """Return the fit with an earlier one's names, on the topics that are still the same."""
        topics = self.posterior.topic_word, earlier.posterior.topic_word
        similarities = alignment.similarities(*topics, self.training.word_frequencies)
        alike = similarities.diagonal() >= alignment.STABLE_FROM
        pairs = zip(earlier.names, alike, strict=True)
        if lost := [name for name, is_alike in pairs if name and not is_alike]:
            warnings.warn(f"these topics have changed, and lose their names: {lost}", stacklevel=3)
        return self.renamed({k: earlier.names[k] for k in np.flatnonzero(alike).tolist()})

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table that has a `topic` column, with `name` beside it if any topic has one."""
        if not any(self.names):
            return table
        table, place = table.copy(), table.columns.get_loc("topic") + 1
        table.insert(place, "name", [self.names[topic] or "" for topic in table["topic"]])
        return table


def _checked_name(name: object) -> str | None:
    if name is None:
        return None
    if not isinstance(name, str) or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise InputError(f"a topic's name must be text on one line; got {name!r}")
    return name.strip() or None
