"""The posterior after an update, from the earlier one and from a run on the new documents.

That run had the earlier counts in its prior, rounded. They are taken out again, and the
unrounded ones go in. LDA then resettles them all.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Floats
from bayestopics.posterior.alignment import aligned
from bayestopics.posterior.draws import Draws, Nonzeros
from bayestopics.posterior.posterior import Posterior
from bayestopics.posterior.resettling import Lot, resettled, with_totals

_LEAST_COUNT = 0.3


def enlarged(table: Array, shape: tuple[int, int]) -> Array:
    """Return a table with zeros for the topics and the words that it lacks."""
    return np.pad(table, [(0, new - old) for new, old in zip(shape, table.shape, strict=True)])


def as_prior(counts: Floats) -> sparse.csr_matrix:
    """Return K × V expected counts as a V × K table of whole numbers.

    Rounding at random would give weight to traces of a word, and rounding to the nearest would lose
    a rare word that a few topics share.
    """
    return _whole(row + 1 - _LEAST_COUNT for row in counts)


def _whole(rows: Iterable[Floats]) -> sparse.csr_matrix:
    return sparse.vstack([sparse.csr_matrix(row.astype(np.int64)) for row in rows]).T.tocsr()


def updated(
    before: Posterior, run: Posterior, kept: sparse.csr_matrix | None, random: np.random.Generator
) -> Posterior:
    """Return the new posterior, whose prior has only the `kept` pseudo-counts."""
    words = replace(run.priors.words, pseudo=kept)
    prior = words.rows + (0 if kept is None else kept.T.toarray())
    topic_word, history = _counts(before, run, prior, random)
    topic_word += prior
    concentration = topic_word.sum(axis=1)
    topic_word /= concentration[:, None]
    change = history - run.priors.words.pseudo
    rivals = _rivals(before, run, topic_word)
    return replace(
        run,
        topic_word=topic_word,
        concentration=concentration,
        priors=replace(run.priors, words=words),
        draws=run.draws and _shifted(run.draws, change if kept is None else change + kept),
        rivals=rivals,
        usual_match=min(before.usual_match, run.usual_match),
        agreement=_agreement(before, run),
        support=_support(before, run) if rivals else None,
    )


def _counts(
    before: Posterior, run: Posterior, prior: Floats, random: np.random.Generator
) -> tuple[Floats, sparse.csr_matrix]:
    """Return the expected counts of all the documents, and whole ones of the earlier ones."""
    old, new = enlarged(before.word_counts(), run.topic_word.shape), run.word_counts()
    if run.mixes_topics:
        alpha = np.pad(before.priors.docs.alpha, (0, len(new) - len(before.topic_word)))
        lots = Lot(old, old + prior, alpha), Lot(new, run.components, run.priors.docs.alpha)
        counts = resettled(lots, prior)
    else:  # A token cannot leave its document's class.
        counts = old + new
    earlier = with_totals(np.maximum(counts - new, 0), old.sum(axis=0))
    return counts, _whole(row + random.random(len(row)) for row in earlier)


def _shifted(draws: Draws, change: sparse.csr_matrix) -> Draws:
    """Return the draws with a table added to their counts by word."""
    result = Draws(draws.n_topics, np.arange(len(draws.word_rows)), draws.spacing)
    for docs, words in zip(draws.doc_tables(), draws.word_tables(), strict=True):
        result.keep(map(Nonzeros.of, docs), [Nonzeros.of(words + change)])
    return result


def _rivals(before: Posterior, run: Posterior, topics: Floats) -> list[Array]:
    """Let each rival differ from the topics as one did before, and as one did in the new run.

    The new run's rivals alone would all agree on what the prior told them. The earlier doubt
    does not fade, since the earlier topics also decided where the new tokens went.
    """
    background = before.concentration @ before.topic_word
    earlier, rivals = aligned(before.topic_word, before.rivals, background / background.sum()), []
    centre, n_old = run.topic_word.copy(), len(before.topic_word)
    if run.rival_sizes is not None:  # Pilots are all smoothed otherwise, which would add up.
        centre[:n_old] = sum(rival[:n_old] for rival in run.rivals) / len(run.rivals)
    for number in range(len(run.rivals) or len(before.rivals)):
        rival = topics.copy()
        if run.rivals:
            rival += run.rivals[number] - centre
        if earlier:
            apart = earlier[number % len(earlier)] - before.topic_word
            rival += enlarged(apart, topics.shape)
        np.maximum(rival, topics / 100, out=rival)
        rivals.append((rival / rival.sum(axis=1, keepdims=True)).astype(np.float32))
    return rivals


def _agreement(before: Posterior, run: Posterior) -> Floats | None:
    if before.agreement is None:
        return run.agreement
    own = np.ones(len(run.topic_word)) if run.agreement is None else run.agreement
    return np.minimum(own, np.append(before.agreement, own[len(before.agreement) :]))


def _support(before: Posterior, run: Posterior) -> Floats:
    """Either lot of documents may bear a topic out. One that had no rival stays unassessed."""
    n_old = len(before.topic_word)
    support = np.full(len(run.topic_word), np.nan) if run.support is None else run.support.copy()
    earlier = np.ones(n_old) if before.support is None else before.support
    is_assessed = bool(before.rivals) & ~np.isnan(earlier)
    support[:n_old] = np.where(is_assessed, np.fmax(earlier, support[:n_old]), np.nan)
    return support
