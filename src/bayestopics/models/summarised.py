"""What a fitted model tells of its topics and of its training documents."""

from typing import Any

import pandas as pd

from bayestopics.arrays import Integers
from bayestopics.corpus import Corpus
from bayestopics.models import arviz, diagnostics, display, documents, estimates, keyword_support
from bayestopics.models.fitted import Fitted
from bayestopics.models.overview import overview_of
from bayestopics.posterior.convergence import Convergence
from bayestopics.posterior.intervals import Bounds


class Summarised(Fitted):
    """A model that sums up its fit, and shows itself."""

    def topics(
        self,
        n_words: int = 10,
        *,
        by: str = "probability",
        weight: float | None = None,
        unit: str = "probability",
        level: float | None = None,
    ) -> pd.DataFrame:
        """Return each topic's best words: `topic`, `rank`, `word` and `probability`.

        Parameters
        ----------
        n_words : int, default 10
        by : {"probability", "relevance", "lift", "frex"}, default "probability"
            The ranking; the last three add a column with their score. Lift is φ_kv over the word's
            share of the corpus; relevance is w ln φ_kv + (1 − w) ln lift; FREX is the harmonic
            mean of the word's quantiles in the topic by probability and by exclusivity.
        weight : float, optional
            The weight w on probability, from 0 to 1: 0.6 for relevance and 0.5 for FREX.
        unit : {"probability", "shannons"}, default "probability"
            With "shannons", a column of −log2 φ_kv takes the place of `probability`.
        level : float, optional
            Add `lower` and `upper`, the bounds of a credible interval in the same unit.

        Examples
        --------
        >>> from bayestopics import Unigram
        >>> Unigram(0).fit([["rain", "rain", "wind", "sun"]]).topics(2, unit="shannons")
           topic  rank  word  shannons
        0      0     1  rain       1.0
        1      0     2   sun       2.0
        """
        return estimates.topics(self.result_, n_words, by, weight, unit, level, self.n_jobs)

    def topic_word_interval(self, level: float = 0.9, columns: Integers | None = None) -> Bounds:
        """Return the lower and the upper bounds, each K × V, of the words' credible intervals.

        `columns`, K × n, asks for only some words of each topic.
        """
        return estimates.word_bounds(self.result_.posterior, level, columns, self.n_jobs)

    def doc_topic_interval(self, level: float = 0.9) -> Bounds:
        """Return the lower and the upper bounds, each D × K, of the training documents' θ.

        In the mixture a proportion is 0 or 1, so the interval is [0, 1] while the class is in doubt
        at this level, and otherwise runs from its probability to the value that is credible.
        """
        return estimates.doc_bounds(self.result_.posterior, level, self.n_jobs)

    def topic_sizes(self, level: float | None = 0.9) -> pd.DataFrame:
        """Return `topic`, `size` and, unless `level` is None, `lower` and `upper`.

        In LDA a size is the topic's share of the text: the mean of the documents' proportions,
        weighted by their lengths. In the mixture it is the class's weight.
        """
        return estimates.topic_sizes(self.result_, level)

    def overview(
        self, n_words: int = 10, *, as_written: bool = False, **ranking: Any
    ) -> pd.DataFrame:
        """Return a row per topic: `topic`, `size`, `stability` and its `words` in one string.

        `by` and `weight` choose the words, as in `topics`. They are folded ("nhs") unless you ask
        for them `as_written` in the corpus ("NHS").
        """
        return pd.DataFrame(overview_of(self.result_, n_words, as_written, **ranking))

    def stability(self) -> pd.DataFrame:
        """Return `topic` and `stability`: how closely other runs found each topic too.

        It runs from 0 to 1, and follows from the topic's similarity to its matches in halves of the
        search or, without one, in the other chains. It is scaled down if the pooled chains differ
        on it, or if its words share documents little more than chance allows, since runs can agree
        on noise. From 0.7 up we call a topic stable. It is NaN, not assessed, with
        no other run and for an empty topic. `convergence().reasons` says why a topic is unstable.
        """
        values = self.result_.stability
        return self.with_names(pd.DataFrame({"topic": range(len(values)), "stability": values}))

    def keyword_support(self, n_words: int = 10) -> pd.DataFrame:
        """Say for each keyword topic whether the text bears it out, and suggest more keywords.

        `support` is the share of its keywords' tokens that the words around them give to the topic.
        `rank` is the place that those tokens, as one word, would have among the topic's words. It
        `is_supported` with a support of a quarter and of twice its `size`, and a rank in the first
        ten. If not, only the prior holds it up. `suggestions` has up to `n_words` other words that
        are mostly its own.
        """
        return keyword_support.by_topic(self.result_, n_words)

    def convergence(self) -> Convergence:
        """Say whether the chains have settled and, separately, whether they agree.

        Print the result for plain words, or read its `converged`, `burn_in`, `r_hat`, `ess` and
        `chains`.
        """
        return diagnostics.convergence(self.result_)

    def to_arviz(self, n_words: int = 10) -> Any:
        """Return a sampler's draws as an `xarray.DataTree`, the container that ArviZ 1 reads.

        The group `posterior` has `log_joint`, ln p(W, Z), at each chain's checks after burn-in,
        cut to the shortest chain's number. The group `topics` has the first chain's kept draws of
        `topic_size` and of `word_probability`, for each topic's `n_words` most probable words.
        """
        return arviz.to_arviz(self.result_, n_words)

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
        return documents.similar_documents(self.result_, str(id), n, corpus)

    def with_names(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table that has a `topic` column, with `name` beside it if any topic has one."""
        return self.result_.with_names(table)

    def __str__(self) -> str:
        return display.as_text(self._result, repr(self)) if hasattr(self, "_result") else repr(self)

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_().get("text/html", "")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "_result"):
            return dict(super()._repr_mimebundle_(**options))
        return {"text/plain": str(self), "text/html": display.as_html(self._result, repr(self))}
