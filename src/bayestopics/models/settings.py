"""Checks of an estimator's parameters."""

import math
import secrets
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayestopics.arrays import Floats
from bayestopics.corpus.counts import is_pandas
from bayestopics.errors import InputError
from bayestopics.execution.layout import MAX_BLOCKS
from bayestopics.posterior.arguments import prior_of

MAX_TOPICS = 50_000
MAX_CHAINS = 1000


def check(given: dict[str, Any]) -> None:
    """Check the settings that do not depend on the corpus."""
    from bayestopics.reading.codebook import as_codebook  # With it come all the readers.

    n_topics = given.get("n_components", 1)
    whole_number(n_topics, "the number of topics (n_components)", highest=MAX_TOPICS)
    prior(given.get("doc_topic_prior"), "doc_topic_prior", n_topics, "topic")
    beta = given.get("topic_word_prior")
    if isinstance(beta, Real) and beta != 0:  # Only the unigram takes 0, and it is checked later.
        prior(beta, "topic_word_prior", 1, "word")
    for name, highest in {
        "max_iter": 10**9,
        "evaluate_every": 10**9,
        "n_blocks": MAX_BLOCKS,
        "n_chains": MAX_CHAINS,
    }.items():
        if given.get(name) is not None:
            whole_number(given[name], name, highest=highest)
    if (
        given.get("keywords") is not None
        and (n_named := len(as_codebook(given["keywords"]))) > n_topics
    ):
        raise InputError(
            f"the keywords name {n_named} topics, so n_components must be at least that; "
            "a few more leave room for what the codebook lacks"
        )
    tol = given.get("tol")
    if tol is not None and not (isinstance(tol, Real) and float(tol) >= 0):
        raise InputError(f"tol must be a number, 0 or more; got {tol!r}")
    seed(given.get("random_state") if isinstance(given.get("random_state"), Real) else 0)


def whole_number(value: Any, name: str, lowest: int = 1, highest: float = math.inf) -> int:
    """Check a count."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) <= highest
    ):
        bounds = f"at least {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
        raise InputError(f"{name} must be a whole number, {bounds}; got {value!r}")
    return int(value)


def number(value: Any, name: str, lowest: float, highest: float) -> float:
    """Check a real number."""
    if not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise InputError(f"{name} must be a number from {lowest:g} to {highest:g}; got {value!r}")
    return float(value)


def dirichlets(values: Any, name: str, shape: tuple[int, int]) -> Floats:
    """Check a table with a Dirichlet's parameters in each row."""
    if np.shape(values) != shape:
        raise InputError(f"{name} must have the shape {shape}; got {np.shape(values)}")
    return prior_of(np.ravel(values), name, math.prod(shape), "cell").reshape(shape)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """Check the name of one of several options."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}")
    return value


def prior(value: Any, name: str, size: int, per: str) -> float | Floats | None:
    """Check a prior: None, one number, or `size` numbers."""
    if value is None:
        return None
    numbers = prior_of(value, name, size, per)
    return numbers if np.ndim(value) else float(numbers[0])


def seed(random_state: Any) -> int:
    """Return the seed that was given, or draw one."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return whole_number(random_state, "the seed (random_state)", lowest=0)


def by_word(value: Any, vocabulary: list[str], name: str) -> Any:
    """Return a Series that is indexed by words in the vocabulary's order, and all else as it is."""
    if not (is_pandas(value, "Series") and all(isinstance(word, str) for word in value.index)):
        return value
    if lacking := [word for word in vocabulary if word not in value.index]:
        raise InputError(f"{name} is matched by word, and its index lacks {lacking[0]!r}")
    return value.loc[vocabulary].to_numpy()
