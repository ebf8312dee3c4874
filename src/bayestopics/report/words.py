"""The words in the page: those that the slider can reach, and those that can be searched."""

import warnings
from typing import Any

import numpy as np

from bayestopics.arrays import Array, Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_DOCUMENTS
from bayestopics.models import TopicModel
from bayestopics.posterior.rankings import top_columns
from bayestopics.report.figures import figures

SLIDER_STEPS = 20
MOST_SEARCHABLE = 30_000
_MOST_USERS, _LEAST_SHARE = 8, 0.02
_TELLING_LIFT = 3
_WORDS_AT_ONCE = 4096


def shown_words(model: TopicModel, corpus: Corpus | None, quotes: bool) -> Array:
    """Tell the words that the page may hold. With no quotations, none that may point to someone."""
    if quotes:
        return np.asarray(model.word_totals_ > 0)
    if corpus is not None:
        n_words = len(model.vocabulary_)
        found = (np.bincount(c.counts.indices, minlength=n_words) for c in corpus.chunks())
        is_common = sum(found) >= FEWEST_DOCUMENTS
    else:
        warnings.warn(
            f"the page leaves out every word that may be in under {FEWEST_DOCUMENTS} documents: "
            "give the documents too, and it can show more",
            stacklevel=4,
        )
        is_common = model.word_totals_ > np.sort(model.doc_lengths_)[1 - FEWEST_DOCUMENTS :].sum()
    return np.asarray(is_common & np.array(["@" not in word for word in model.vocabulary_]))


def reachable_words(model: TopicModel, n_words: int, shown: Array) -> list[Integers]:
    """Return, most probable first, the words that are among a topic's best at any slider step."""
    seen = np.flatnonzero(shown)
    log_overall = np.log(model.word_frequencies_[seen])
    return [
        seen[:0]
        if is_empty or not len(seen)
        else seen[_best_at_any_weight(row[seen], log_overall, n_words)]
        for row, is_empty in zip(model.topic_word_, model.empty_topics_, strict=True)
    ]


def _best_at_any_weight(probabilities: Floats, log_overall: Floats, n: int) -> Integers:
    logs = np.log(np.maximum(probabilities, 1e-300))
    lifts = logs - log_overall
    # A word that loses to all the n most probable in lift too loses to them at every weight.
    contenders = np.flatnonzero(lifts >= lifts[top_columns(logs, n)].min())
    logs, lifts = logs[contenders], lifts[contenders]
    weights = np.linspace(0, 1, SLIDER_STEPS + 1)
    best = np.unique([top_columns(w * logs + (1 - w) * lifts, n) for w in weights])
    return np.asarray(contenders[best[np.argsort(-logs[best], kind="stable")]])


def words_to_mark(model: TopicModel, topic: int, reachable: Integers) -> set[str]:
    """Return the words that the slider can reach, and those that are mostly this topic's own."""
    tokens = (
        model.topic_word_[topic] * model.result_.posterior.concentration[topic]
        - model.result_.posterior.priors.words.rows
    )
    is_own = (tokens > model.word_totals_ / 2) & (
        model.topic_word_[topic] > _TELLING_LIFT * model.word_frequencies_
    )
    return {model.vocabulary_[column] for column in (*reachable, *np.flatnonzero(is_own))}


def word_tables(
    model: TopicModel, reachable: list[Integers], shown: Array, level: float
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return each topic's words with their figures, and the index that their ids point into."""
    totals, overall = model.word_totals_, model.word_frequencies_
    commonest = top_columns(overall, MOST_SEARCHABLE)
    indexed = np.unique(np.concatenate([commonest[shown[commonest]], *reachable]))
    width = max(1, *map(len, reachable))
    padded = np.array([np.pad(columns, (0, width - len(columns))) for columns in reachable])
    lower, upper = model.topic_word_interval(level, padded)
    lists = [
        {
            "id": indexed.searchsorted(columns).tolist(),
            "probability": figures(model.topic_word_[topic, columns], 5),
            "lift": figures(model.topic_word_[topic, columns] / overall[columns], 5),
            "lower": figures(lower[topic, : len(columns)], 3),
            "upper": figures(upper[topic, : len(columns)], 3),
        }
        for topic, columns in enumerate(reachable)
    ]
    blocks = np.split(indexed, range(_WORDS_AT_ONCE, len(indexed), _WORDS_AT_ONCE))
    index = {
        "text": [model.vocabulary_[column] for column in indexed],
        "total": totals[indexed].tolist(),
        "topics": [users for block in blocks if len(block) for users in _users(model, block)],
    }
    return lists, index


def _users(model: TopicModel, columns: Integers) -> list[list[int]]:
    """Return, for each word, its main topics and their thousandths of its tokens, by turns."""
    parameters = model.topic_word_[:, columns].T * model.result_.posterior.concentration
    tokens = np.maximum(
        parameters - model.result_.posterior.priors.words.rows[columns, None], 1e-300
    )
    shares = tokens / tokens.sum(axis=1, keepdims=True)
    most = min(_MOST_USERS, shares.shape[1])
    main = np.argpartition(-shares, most - 1, axis=1)[:, :most]
    shares = np.take_along_axis(shares, main, axis=1)
    order = np.lexsort((main, -shares))
    pairs = np.stack([main, np.rint(1000 * shares).astype(np.int64)], axis=2)
    pairs = np.take_along_axis(pairs, order[:, :, None], axis=1).reshape(len(columns), -1)
    n_kept = np.maximum((shares >= _LEAST_SHARE).sum(axis=1), 1)
    return [row[: 2 * n] for row, n in zip(pairs.tolist(), n_kept.tolist(), strict=True)]
