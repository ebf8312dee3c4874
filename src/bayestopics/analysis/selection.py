"""Choosing the number of topics by held-out perplexity."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from bayestopics.analysis.topics import quality
from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.execution.cluster.chunks import counts_alone
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.threads import Threads
from bayestopics.models import LDA, TopicModel, settings
from bayestopics.models.placement import fits_workers
from bayestopics.models.progress import say
from bayestopics.reading import as_corpus

_MOST_HELD_OUT = 5000
_FEWEST_HELD_OUT = 2
_STANDARD_ERRORS = 2
_NEGLIGIBLE_GAP = 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Selection:
    """The fits of several numbers of topics, and the one to choose. Print it for the reasons.

    Attributes
    ----------
    table : DataFrame
        For each `n_components`: held-out `perplexity` and `perplexity_se`; its `gap`, in nats per
        token, from the best, and the paired `gap_se`; the mean NPMI `coherence` and `stability`
        of the topics in use; their number, `in_use`; and whether the fit `converged`.
    recommended : int
        The smallest K whose gap is at most two paired standard errors, or at most 0.001.
    at_edge : bool
        Whether that is the largest K tried, or the smallest and above 1.
    """

    table: pd.DataFrame
    recommended: int

    @property
    def at_edge(self) -> bool:
        tried = self.table["n_components"]
        return bool(self.recommended == tried.max() or 1 < self.recommended == tried.min())

    @property
    def advice(self) -> str:
        """The recommendation in plain words."""
        lines = [
            f"Recommended: K = {self.recommended}, the smallest whose held-out perplexity is "
            f"within two paired standard errors, or {_NEGLIGIBLE_GAP:.1%}, of the best."
        ]
        if self.recommended == self.table["n_components"].max():
            lines.append(
                "That is the edge of the range: a larger K may predict better still. "
                "For topics to read, weigh coherence and stability too."
            )
        elif self.at_edge:
            lines.append("That is the edge of the range: a smaller K may do as well.")
        unsettled = self.table["n_components"][~self.table["converged"]]
        if len(unsettled):
            lines.append(
                f"Not converged, and so judged unfairly: K = {', '.join(map(str, unsettled))}."
            )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self.table.round(3).to_string(index=False)}\n{self.advice}"


def select(
    corpus: Any,
    n_components: Iterable[int] = (5, 10, 20, 40),
    model: TopicModel | None = None,
    *,
    test_size: float | None = None,
    n_chains: int | None = None,
    random_state: Any = None,
    client: Any = None,
) -> Selection:
    """Fit each number of topics to most of the documents, score the rest, and recommend one.

    Parameters
    ----------
    corpus : Corpus, or anything that `fit` takes
    n_components : list of int
        The numbers to try.
    model : LDA or Mixture, optional
        The settings for every fit; by default `LDA()`. It is left as it is.
    test_size : float or int, optional
        The share or the number of documents to hold out: by default a fifth, and at most 5,000.
    n_chains : int, optional
        By default the model's, or 2 if it has one, so that stability can be assessed.
    random_state : int, optional
        The seed of the split and the fits: by default the model's, or 0.
    client : dask.distributed.Client, optional
        A cluster to run the fits on.
    """
    models = _candidates(LDA() if model is None else model, n_components, n_chains, random_state)
    corpus = as_corpus(corpus, Threads(models[0].n_jobs).count)
    train, test = _split(corpus, test_size, models[0].random_state)
    log_likelihoods, measures = zip(*_run_trials(models, train, test, client), strict=True)

    lengths, best = test.lengths, max(log_likelihoods, key=np.sum)
    loss, loss_se = np.transpose([_per_token(-scores, lengths) for scores in log_likelihoods])
    gap, gap_se = np.transpose([_per_token(best - scores, lengths) for scores in log_likelihoods])
    table = pd.DataFrame(
        {
            "n_components": [model.n_components for model in models],
            "perplexity": np.exp(loss),
            "perplexity_se": np.exp(loss) * loss_se,
            "gap": gap,
            "gap_se": gap_se,
        }
    ).join(pd.DataFrame(measures))
    will_do = gap <= np.maximum(_STANDARD_ERRORS * gap_se, _NEGLIGIBLE_GAP)
    return Selection(table, int(table["n_components"][will_do].min()))


def _candidates(model: Any, numbers: Any, n_chains: int | None, seed: Any) -> list[TopicModel]:
    """Return an unfitted model for each number, from the smallest, with its settings checked."""
    if not isinstance(model, TopicModel) or "n_components" not in model.get_params():
        raise InputError(f"model must be an LDA or a Mixture, such as Mixture(); got {model!r}")
    listed = list(numbers) if isinstance(numbers, Iterable) else [numbers]
    ordered = sorted({settings.whole_number(k, "a number of topics") for k in listed})
    if len(ordered) < 2:
        raise InputError(f"give at least two numbers of topics to choose from; got {numbers!r}")
    seed = next(value for value in (seed, model.random_state, 0) if value is not None)
    common = {
        "random_state": settings.seed(seed),
        "n_chains": max(2, model.n_chains) if n_chains is None else n_chains,
    }
    models = [clone(model).set_params(n_components=number, **common) for number in ordered]
    for candidate in models:
        candidate.check_settings()
    return models


def _split(corpus: Corpus, test_size: float | None, seed: int) -> tuple[Corpus, Corpus]:
    filled = corpus if corpus.lengths.all() else corpus.take(corpus.lengths > 0)
    default = min(len(filled) // 5, _MOST_HELD_OUT)
    train, test = filled.split((default or 1) if test_size is None else test_size, seed)
    if len(test) < _FEWEST_HELD_OUT:
        raise InputError(f"{len(filled)} documents are too few to hold out two: raise test_size")
    return train, test


def _run_trials(
    models: list[TopicModel], train: Corpus, test: Corpus, client: Any
) -> Iterator[tuple[Floats, dict[str, Any]]]:
    """Yield each model's trial, in order. No trial depends on another."""
    cluster, largest = None if client is None else Cluster(client), models[-1]
    footprint = largest.fitting_method().footprint
    if cluster and fits_workers(footprint, train, largest.n_components, cluster):
        with cluster:
            yield from cluster.map(_whole_trial, (counts_alone(train), counts_alone(test)), models)
    else:  # On a cluster, each fit is then spread over the workers.
        yield from (_trial(model, train, test, client) for model in models)


def _whole_trial(data: tuple[Corpus, Corpus], model: TopicModel) -> tuple[Floats, dict[str, Any]]:
    """Run a trial on one thread of a worker."""
    return _trial(model.set_params(n_jobs=1, verbose=False), *data)


def _trial(
    settings: TopicModel, train: Corpus, test: Corpus, client: Any = None
) -> tuple[Floats, dict[str, Any]]:
    """Fit a copy of a model, and keep only ln p of the held-out documents and a few measures."""
    if settings.verbose:
        say(f"Trying K = {settings.n_components}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The table says so.
        model = clone(settings).fit(train, client=client)
    topics = quality(model, train)
    return model.score_samples(test), {
        "coherence": topics["npmi"].mean(),
        "stability": topics["stability"].mean(),
        "in_use": int((~topics["empty"]).sum()),
        "converged": model.convergence().converged,
    }


def _per_token(totals: Floats, lengths: Integers) -> tuple[float, float]:
    """Return Σ totals / Σ lengths, and its standard error over documents."""
    ratio = totals.sum() / lengths.sum()
    return ratio, np.std(totals - ratio * lengths, ddof=1) / np.sqrt(len(totals)) / lengths.mean()
