"""Gathering all that the page shows."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.analysis.captions import objective_name
from bayestopics.analysis.inputs import fitted, in_columns_of
from bayestopics.analysis.topic_map import topic_circles
from bayestopics.analysis.topics import quality, topic_distances
from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_DOCUMENTS
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.posterior.alignment import STABLE_FROM
from bayestopics.posterior.rankings import top_columns
from bayestopics.report.documents import listed_documents, read_some
from bayestopics.report.figures import figure, figures
from bayestopics.report.groupings import grouping, named_groups, obvious_groups
from bayestopics.report.provenance import provenance
from bayestopics.report.words import (
    MOST_SEARCHABLE,
    SLIDER_STEPS,
    reachable_words,
    shown_words,
    word_tables,
    words_to_mark,
)
from bayestopics.wording import with_options

LEVEL = 0.9
_SHOWN_DIGITS = 10  # So that the page, which rounds again, agrees with the terminal.
_OVERVIEW_WORDS, _NEIGHBOURS, _MOST_TRACE_POINTS = 8, 5, 1000
_MANY_TOPICS = 150  # Beyond this each topic gets less, so that the page can still be mailed.


def gather(
    model: TopicModel, documents: Any, quotes: bool, by: Sequence[str] | None
) -> dict[str, Any]:
    """Return the template's variables. The scripts get `data`."""
    corpus = _training_corpus(fitted(model), documents, by)
    n_topics = len(model.topic_word_)
    n_words, n_documents = (20, 5) if n_topics <= _MANY_TOPICS else (15, 3)
    # Twice as many as are shown, since corpora often hold copies.
    typical = model.typical_documents(2 * n_documents)
    sample, excerpts = None, dict[int, str]()
    if corpus is not None:
        wanted = typical["position"].to_numpy()
        sample, excerpts = read_some(corpus, wanted if quotes else wanted[:0])
    groupings = [] if sample is None else _groupings(model, sample, by)

    topics = _topics(model, sample)
    # Ids and the names of files often tell who wrote a document, and its group.
    is_private = not quotes or by == []
    shown = shown_words(model, corpus, quotes)
    reachable = reachable_words(model, n_words, shown)
    word_lists, index = word_tables(model, reachable, shown, LEVEL)
    rows = {topic: list(own) for topic, own in groupby(typical.itertuples(), attrgetter("topic"))}
    for number, topic in enumerate(topics):
        marked = words_to_mark(model, number, reachable[number]) if excerpts else set()
        topic["words"] = word_lists[number]
        topic["documents"] = listed_documents(
            model, rows.get(number, ()), n_documents, excerpts, marked, is_private
        )

    convergence = model.convergence()
    languages = model.recipe_.languages if model.recipe_ else ()
    return provenance(model, is_private) | {
        "data": {
            "topics": topics,
            "bySize": np.argsort(
                -model.topic_sizes(None)["size"].to_numpy(), kind="stable"
            ).tolist(),
            "words": index,
            "groupings": groupings,
            "chains": _chains(model),
            "language": languages[0] if len(languages) == 1 else "",
            "proportionIs": "from this topic" if model.mixes_topics else "likely in this class",
            "overviewWords": _OVERVIEW_WORDS if n_topics > 1 else n_words,
            "topicWords": n_words,
        },
        "convergence": convergence,
        "verdict": _verdict(with_options(str(convergence))),
        "objective": objective_name(model),
        "n_documents": len(model.ids_),
        "n_tokens": int(model.doc_lengths_.sum()),
        "n_words": len(model.vocabulary_),
        "n_sampled": len(sample) if sample is not None and len(sample) < len(model.ids_) else None,
        "n_searchable": MOST_SEARCHABLE if len(model.vocabulary_) > MOST_SEARCHABLE else None,
        "has_quotes": any(excerpts.values()),
        "is_private": is_private,
        "fewest_documents": None if quotes else FEWEST_DOCUMENTS,
        "mixes_topics": model.mixes_topics,
        "level": LEVEL,
        "stable_from": STABLE_FROM,
        "slider_steps": SLIDER_STEPS,
    }


def _training_corpus(model: TopicModel, documents: Any, by: Sequence[str] | None) -> Corpus | None:
    if documents is None:
        if by:
            raise InputError(f"the column {by[0]!r} needs the corpus: a model holds no metadata")
        return None
    corpus = in_columns_of(model, documents)
    if not model.was_fitted_to(corpus):
        raise InputError(
            f"these {len(corpus):,} documents are not the {len(model.ids_):,} that the model was "
            "fitted to, in the same order and read in the same way: give those, or none"
        )
    return corpus


def _groupings(model: TopicModel, sample: Corpus, by: Sequence[str] | None) -> list[dict[str, Any]]:
    n_topics = np.count_nonzero(~model.empty_topics_)
    if by is None and n_topics < 2:
        return []
    columns = obvious_groups(sample, int(n_topics)) if by is None else named_groups(sample, by)
    return [grouping(model, sample, name, groups, LEVEL) for name, groups in columns.items()]


def _topics(model: TopicModel, sample: Corpus | None) -> list[dict[str, Any]]:
    """Return each topic's measures, its circle on the map, and its neighbours."""
    measures, sizes = quality(model, sample), model.topic_sizes(LEVEL)
    distances, names = topic_distances(model), model.topic_names_
    circles = np.transpose(topic_circles(distances, sizes["size"].to_numpy())).round(4)
    in_use = ~model.empty_topics_
    return [
        {name: figure(size[name], _SHOWN_DIGITS) for name in ("size", "lower", "upper")}
        | dict(zip(("x", "y", "radius"), circles[topic].tolist(), strict=True))
        | {
            "name": names[topic],
            "stability": figure(row["stability"], _SHOWN_DIGITS),
            "coherence": figure(row["npmi"], _SHOWN_DIGITS),
            "flag": _flag(row),
            "neighbours": _neighbours(topic, 1 - distances[topic], in_use),
        }
        for topic, (row, size) in enumerate(
            zip(measures.to_dict("records"), sizes.to_dict("records"), strict=True)
        )
    ]


def _flag(measures: dict[str, Any]) -> str:
    if measures["empty"]:
        return "empty"
    if not pd.isna(measures["duplicate_of"]):
        return f"much like topic {measures['duplicate_of']}"
    return "unstable" if measures["stability"] < STABLE_FROM else ""


def _neighbours(topic: int, overlaps: Floats, in_use: Any) -> list[tuple[int, float]]:
    others = np.flatnonzero(in_use & (np.arange(len(in_use)) != topic))
    if not (in_use[topic] and len(others)):
        return []
    nearest = others[top_columns(overlaps[others], _NEIGHBOURS)]
    return list(zip(nearest.tolist(), overlaps[nearest].round(3).tolist(), strict=True))


def _verdict(text: str) -> dict[str, Any]:
    """Cut the verdict into its first phrase, the reasons for that, and its other lines."""
    first, *others = text.splitlines()
    lead = re.split("(?<=[.:]) ", first, maxsplit=1)[0]
    return {"lead": lead, "reasons": first.removeprefix(lead), "others": others}


def _chains(model: TopicModel) -> list[dict[str, Any]]:
    """Return each chain's trace, thinned to what a screen can show."""
    chains, burn_ins = [], model.chains_["burn_in"]
    most = max(50, _MOST_TRACE_POINTS // len(burn_ins))
    for chain, rows in model.trace_.groupby("chain"):
        kept = rows.iloc[np.unique(np.linspace(0, len(rows) - 1, most).round().astype(int))]
        chains.append(
            {
                "burnIn": int(burn_ins[chain]),
                "iteration": kept["iteration"].tolist(),
                "objective": figures(kept["objective"], 10),
            }
        )
    return chains
