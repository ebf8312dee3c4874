"""Whether the text bears a keyword topic out, or only the prior holds it up.

The prior puts a keyword in its topic whatever the text says. So each keyword is blanked out of
documents that have it, and the words around it say which topic it belongs to. Rare keywords
may belong to a topic that is mostly about something else, so they must also be prominent in it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayestopics import arguments
from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus
from bayestopics.errors import InputError, warn
from bayestopics.posterior.rankings import top_columns
from bayestopics.results.fit import Fit
from bayestopics.results.keywords import Keyword, marks

# The documents that are looked at: for each keyword, and in all.
_DOCUMENTS, _IN_ALL = (10, 200), 10_000
_EM_STEPS = 30
_LEAST_SUPPORT, _LEAST_LIFT, _LAST_RANK, _FEWEST_TOKENS = 0.25, 2, 10, 5


def with_support(keywords: Sequence[Keyword], fit: Fit, corpus: Corpus) -> Fit:
    """Give a fit its keywords, with their tokens and the share of those that is their topic's."""
    random = np.random.default_rng(0)
    places = {word: column for column, word in enumerate(corpus.vocabulary)}
    columns = [[places[word] for word in keyword.words] for keyword in keywords]
    wanted = np.clip(_IN_ALL / len(keywords), *_DOCUMENTS)
    chances = [wanted / max(1, corpus.word_documents[own].sum()) for own in columns]
    samples: list[list[sparse.csr_matrix]] = [[] for _ in keywords]
    for batch in corpus.batches():
        by_word, uniforms = batch.counts.tocsc(), random.random(len(batch))
        for own, chance, sample in zip(columns, chances, samples, strict=True):
            rows = np.unique(by_word[:, own].indices)
            sample.append(batch.counts[rows[uniforms[rows] < chance]])
    sizes, measured = fit.sizes, []
    for keyword, own, sample in zip(keywords, columns, samples, strict=True):
        counts = sparse.vstack(sample, format="csr")
        counts.data[np.isin(counts.indices, own)] = 0
        counts.eliminate_zeros()
        theta = fit.family.proportions(fit.posterior, counts) if counts.nnz else sizes[None]
        support = float(_topic_shares(theta, sizes)[keyword.topic]) if own else None
        tokens = int(corpus.word_totals[own].sum())
        measured.append(keyword._replace(tokens=tokens, support=support))
    fit = replace(fit, keywords=measured)
    table = by_topic(fit, 1)
    if weak := table["name"][~table["is_supported"]].tolist():
        warn(
            f"the text does not bear out {', '.join(map(repr, weak))}: only the prior ties "
            "such a topic to its keywords, and it may be about something else"
        )
    return fit


def _topic_shares(theta: Floats, sizes: Floats) -> Floats:
    """Return the likeliest shares of a word's tokens by topic, given the documents that have it."""
    lifts, shares = theta / (sizes + 1e-12) + 1e-12, sizes + 1e-12
    for _ in range(_EM_STEPS):
        joint = lifts * shares
        shares = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0)
    return shares


def by_keyword(fit: Fit) -> pd.DataFrame:
    """Return the table of `TopicModel.keywords_`."""
    rows = [
        (one.topic, one.text, ", ".join(one.words), one.tokens, one.support, one.note)
        for one in fit.keywords
    ]
    table = pd.DataFrame(rows, columns=["topic", "keyword", "words", "tokens", "support", "note"])
    return fit.with_names(table.astype({"topic": int, "tokens": int, "support": float}))


def by_topic(fit: Fit, n_words: int) -> pd.DataFrame:
    """Return the table of `TopicModel.keyword_support`."""
    if not fit.keywords:
        raise InputError("the model has no keyword topic")
    n_words, keywords = arguments.whole_number(n_words, "n_words"), by_keyword(fit)
    sizes, rows = fit.sizes, []
    vocabulary, is_used = np.array(fit.training.vocabulary, object), ~fit.empty_topics
    is_keyword = marks(fit.keywords, fit.training.vocabulary, fit.n_topics).getnnz(axis=1) > 0
    for topic, own in keywords[keywords["tokens"] > 0].groupby("topic"):
        # A common keyword tells more than a rare one, but must not speak for all the others.
        support = np.average(own["support"], weights=np.sqrt(own["tokens"]))
        others = fit.posterior.word_counts([topic])[0] * ~is_keyword
        held = own["support"] @ own["tokens"]
        rank = int(np.sum(others > held)) + 1
        needed = np.clip(_LEAST_LIFT * sizes[topic], _LEAST_SUPPORT, (1 + sizes[topic]) / 2)
        is_supported = support >= needed and rank <= _LAST_RANK and held >= _FEWEST_TOKENS
        # A keyword should be mostly its topic's own.
        others *= others > np.maximum(1, fit.training.word_totals / 2)
        others *= 1 if fit.training.shown_words is None else fit.training.shown_words
        best = top_columns(others, n_words)
        words = ", ".join(vocabulary[best[others[best] > 0]])
        rows.append((topic, sizes[topic], support, rank, is_supported and is_used[topic], words))
    columns = ["topic", "size", "support", "rank", "is_supported", "suggestions"]
    return fit.with_names(pd.DataFrame(rows, columns=columns))
