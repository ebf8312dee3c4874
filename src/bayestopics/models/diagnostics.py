"""How far to believe a fit: convergence, the agreement of its chains, and export to ArviZ."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.inference.algorithm import State
from bayestopics.inference.stopping import History
from bayestopics.models import settings
from bayestopics.models.fitted import Fitted
from bayestopics.posterior import alignment
from bayestopics.posterior.convergence import Convergence, Kind, judge_optimiser, judge_sampler
from bayestopics.posterior.rankings import top_words
from bayestopics.posterior.support import support
from bayestopics.posterior.switching import swapped_topics

_DRAWS_COMPARED = 12


class Diagnostics(Fitted):
    """The results are always the first chain's. The other chains only judge them."""

    _snapshots: list[State]
    _extras: dict[str, Array]

    def stability(self) -> pd.DataFrame:
        """Return `topic` and `stability`: how closely the other chains found each topic too.

        Each other chain's topics are matched one to one with the first's, and a topic's stability
        is its mean similarity to its matches, from 0 to 1. It is scaled down if the topic's words
        share documents little more than chance allows, since chains can agree on noise. From 0.7
        up we call a topic stable. It is NaN, not assessed, with one chain and for an empty topic.
        """
        check_is_fitted(self)
        values = self._stability()
        return self.with_names(pd.DataFrame({"topic": range(len(values)), "stability": values}))

    def _stability(self) -> Floats:
        values = np.full(len(self.topic_word_), np.nan)
        in_use = ~self.empty_topics_
        if self._other_topics and in_use.any():
            topics, background = self.topic_word_[in_use], self.word_frequencies_
            values[in_use] = alignment.stability(topics, self._other_topics, background)
        values *= self._extras.get("support", 1.0)
        return values

    def _measure_support(self, corpus: Corpus) -> None:
        """Keep, while the corpus is at hand, what stability needs to know of it."""
        if self._other_topics and len(self.topic_word_) > 1:
            blocks = (chunk.counts for chunk in corpus.chunks())
            values = support(blocks, self.topic_word_, self._concentration, self.word_frequencies_)
            self._extras = self._extras | {"support": values}

    def convergence(self) -> Convergence:
        """Say whether the chains have settled and, separately, whether they agree.

        Print the result for plain words, or read its `converged`, `burn_in`, `r_hat`, `ess` and
        `chains`.
        """
        check_is_fitted(self)
        judge = judge_sampler if self._kind == "sampler" else judge_optimiser
        chains = pd.DataFrame(
            {"chain": chain, "n_iter": history.iteration, "burn_in": history.burn_in}
            | judge(_after_burn_in(history), history.converged or self._kind == "exact")
            for chain, history in enumerate(self._histories)
        )
        return Convergence(self._kind, chains, self._stability(), self._swapped())

    @property
    def _histories(self) -> list[History]:
        return [History(**snapshot["history"]) for snapshot in self._snapshots]

    @property
    def _kind(self) -> Kind:
        if self._draws is not None:
            return "sampler"
        return "optimiser" if hasattr(self, "max_iter") else "exact"

    def _swapped(self) -> list[int]:
        draws, in_use = self.draws_, ~self.empty_topics_
        if not draws or in_use.sum() < 2:
            return []
        some = islice(draws.word_tables(), 0, None, -(-len(draws) // _DRAWS_COMPARED))
        return swapped_topics(some, in_use)

    def to_arviz(self, n_words: int = 10) -> Any:
        """Return a sampler's draws as an `xarray.DataTree`, the container that ArviZ 1 reads.

        The group `posterior` has `log_joint`, ln p(W, Z), at each chain's checks after burn-in,
        cut to the shortest chain's number. The group `topics` has the first chain's kept draws of
        `topic_size` and of `word_probability`, for each topic's `n_words` most probable words.
        """
        check_is_fitted(self)
        if not self.draws_:
            raise InputError('only a sampler has draws to export: use method="gibbs" or "blocked"')
        try:
            import xarray
        except ImportError:
            raise ImportError("to_arviz needs xarray: pip install 'bayestopics[arviz]'") from None

        kept = [_after_burn_in(history) for history in self._histories]
        n_checks = min(map(len, kept))
        log_joint = np.array([chain[len(chain) - n_checks :] for chain in kept])
        posterior = xarray.Dataset(
            {"log_joint": (("chain", "draw"), log_joint * self.doc_lengths_.sum())},
            {"chain": range(len(kept)), "draw": range(n_checks)},
        )
        top = top_words(self.topic_word_, settings.whole_number(n_words, "n_words"))
        sizes, probabilities = self._parameter_draws(top)
        topics = xarray.Dataset(
            {
                "topic_size": (("chain", "draw", "topic"), sizes[None]),
                "word_probability": (("chain", "draw", "topic", "rank"), probabilities[None]),
            },
            {
                "chain": [0],
                "draw": range(len(sizes)),
                "topic": range(len(top)),
                "rank": range(1, top.shape[1] + 1),
                "name": ("topic", self.topic_names_),
                "word": (("topic", "rank"), [[self.vocabulary_[v] for v in row] for row in top]),
            },
        )
        return xarray.DataTree.from_dict({"posterior": posterior, "topics": topics})

    def _parameter_draws(self, top: Integers) -> tuple[Floats, Floats]:
        """Draw the topics' sizes, and the probabilities of some words, given each kept state."""
        random, beta = np.random.default_rng(self.seed_), self._word_priors
        rows, shares = np.arange(len(top))[:, None], self.doc_lengths_ / self.doc_lengths_.sum()
        sizes, probabilities = [], []
        for docs, words in self.draws_ or ():
            shown = words[top, rows].toarray() + beta[top]
            rest = np.ravel(words.sum(axis=0)) + beta.sum() - shown.sum(axis=1)
            probabilities.append(_dirichlet(random, np.column_stack([shown, rest]))[:, :-1])
            if self.mixes_topics:
                theta = _dirichlet(random, docs.toarray() + self.doc_topic_prior_)
                sizes.append(np.einsum("d,dk->k", shares, theta))
            else:
                sizes.append(_dirichlet(random, docs.sum(axis=0).A + self.doc_topic_prior_)[0])
        return np.array(sizes), np.array(probabilities)


def _after_burn_in(history: History) -> list[float]:
    """Return the gauges, which are evenly spaced, from the end of burn-in on."""
    check_every = max(1, history.iteration // max(1, len(history.gauges)))
    return history.gauges[(history.burn_in or 0) // check_every :]


def _dirichlet(random: np.random.Generator, rows: Floats) -> Floats:
    """Draw from each row's Dirichlet, in logarithms, since tiny shapes underflow."""
    rows = np.maximum(rows, 1e-300)
    logs = np.log(random.gamma(rows + 1)) - random.exponential(size=rows.shape) / rows
    return np.asarray(softmax(logs, axis=1))
