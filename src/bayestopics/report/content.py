"""Gathering all that the page shows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bayestopics.analysis.captions import objective_name
from bayestopics.analysis.inputs import fitted, in_columns_of
from bayestopics.arrays import Array, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_DOCUMENTS
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.posterior.alignment import STABLE_FROM
from bayestopics.report.documents import Quoter, read_some
from bayestopics.report.edits import fit_mark
from bayestopics.report.figures import figures, percent, percent_text
from bayestopics.report.findings import CONFIDENCE, Groupings, regression
from bayestopics.report.groupings import chosen_groups
from bayestopics.report.lexicon import absences, reading_rules
from bayestopics.report.provenance import provenance
from bayestopics.report.topics import described_topics
from bayestopics.report.words import (
    SLIDER_STEPS,
    Ranking,
    indexed_words,
    shown_words,
    word_index,
    word_lists,
    words_to_mark,
)
from bayestopics.wording import with_options

CREDIBILITY = 0.9
_OVERVIEW_WORDS, _MOST_TRACE_POINTS = 8, 1000
_MANY_TOPICS = 150  # Beyond this each topic gets less, so that the page can still be mailed.
# The map, the slider and the marks in quotations are for this many of the largest topics. Their
# cost grows faster than a fit's does, and nobody reads a map of more.
MOST_DETAILED, _BRIEF_WORDS = 200, 10


def gather(
    model: TopicModel,
    documents: Any,
    quotes: bool,
    by: Sequence[str] | None,
    formula: str | None,
    cluster: str | None,
) -> dict[str, Any]:
    """Return the template's variables. The scripts get `data`."""
    corpus = _training_corpus(fitted(model), documents, by)
    if formula and corpus is None:
        raise InputError("a formula needs the corpus: a model holds no metadata")
    sizes = model.topic_sizes(CREDIBILITY)
    by_size = np.argsort(-sizes["size"].to_numpy(), kind="stable")
    detailed = by_size[~model.empty_topics_[by_size]][:MOST_DETAILED]
    n_words, n_documents = (20, 5) if len(sizes) <= _MANY_TOPICS else (15, 3)
    # Ids and the names of files often tell who wrote a document, and its group.
    is_private = not quotes or by == []

    typical = model.typical_documents(n_documents, corpus=corpus)
    typical = typical[typical["topic"].isin(detailed) | (typical["rank"] == 1)]
    sample, excerpts, by_group, effects = None, dict[int, str](), [], None
    if corpus is not None:
        wanted = typical["position"].to_numpy()
        sample, rows, excerpts = read_some(corpus, wanted if quotes else wanted[:0])
        columns = chosen_groups(sample, by, quotes) if by or len(detailed) > 1 else {}
        by_group = Groupings(model, sample, model.doc_topic_, rows).of(columns, bool(by))
        effects = regression(model, sample, formula, cluster) if formula else None

    shown = shown_words(model, corpus, quotes)
    rankings = _rankings(model, shown, detailed, n_words)
    indexed = indexed_words(model, rankings, shown)
    index = word_index(model, indexed)
    topics = described_topics(model, sample, sizes, detailed)
    for topic, words in zip(topics, word_lists(model, rankings, indexed, CREDIBILITY), strict=True):
        topic |= {"words": words, "documents": []}
    marked = {k: words_to_mark(model, k, rankings[k]) for k in detailed.tolist() if excerpts}
    to_mark = typical["position"][typical["topic"].isin(detailed)]
    quoter = Quoter(model.recipe_, excerpts, to_mark, is_private)
    lengths = model.doc_lengths_
    for row in typical.itertuples():
        topics[row.topic]["documents"].append(
            quoter.entry(row.id, row.position, marked.get(row.topic, ()))
            | {"proportion": percent(row.proportion)}
            | {"tokens": int(lengths[row.position])}
        )

    convergence = model.convergence()
    languages = model.recipe_.languages if model.recipe_ else ()
    n_first, n_tokens = _OVERVIEW_WORDS if len(topics) > 1 else n_words, model.doc_lengths_.sum()
    return provenance(model, is_private, quotes) | {
        "data": {
            "fit": fit_mark(model),
            "topics": topics,
            "bySize": by_size.tolist(),
            "words": index,
            "tokens": int(n_tokens),
            "reading": reading_rules(model.recipe_, index["text"], quotes),
            "groupings": by_group,
            "effects": effects,
            "fewDocuments": FEWEST_DOCUMENTS,
            "chains": _chains(model),
            "language": languages[0] if len(languages) == 1 else "",
            "proportionIs": "from this topic" if model.mixes_topics else "likely in this class",
            "overviewWords": n_first,
            "topicWords": n_words,
        },
        "rows": _overview(topics, by_size, sizes["size"].to_numpy(), index, n_first),
        "absences": absences(
            model.recipe_, model.result_.training.summary, len(model.vocabulary_), quotes
        ),
        "convergence": convergence,
        "verdict": _verdict(with_options(str(convergence))),
        "objective": objective_name(model),
        "n_documents": len(model.ids_),
        "n_words": len(model.vocabulary_),
        "n_sampled": len(sample) if sample is not None and len(sample) < len(model.ids_) else None,
        "n_detailed": MOST_DETAILED,
        "has_map": len(detailed) > 1,
        "has_quotes": any(excerpts.values()),
        "is_private": is_private,
        "fewest_documents": None if quotes else FEWEST_DOCUMENTS,
        "mixes_topics": model.mixes_topics,
        "levels": {"credible": CREDIBILITY, "confidence": CONFIDENCE},
        "stable_from": STABLE_FROM,
        "slider_steps": SLIDER_STEPS,
    }


def _overview(
    topics: list[dict[str, Any]], order: Integers, sizes: Array, index: dict[str, Any], n_words: int
) -> list[tuple[Any, ...]]:
    """Return the rows of the table of topics, which the page holds ready-made."""
    rows, widths = [], sizes / sizes.max()
    for number in order.tolist():
        topic = topics[number]
        words = (
            index["written"].get(id, index["text"][id]) for id in topic["words"]["id"][:n_words]
        )
        size = percent_text(sizes[number]), f"{widths[number]:.1%}"
        rows.append((number, topic, ", ".join(words), *size))
    return rows


def _rankings(model: TopicModel, shown: Array, detailed: Integers, n_words: int) -> list[Ranking]:
    seen, overall = np.flatnonzero(shown), model.word_frequencies_
    lengths = np.where(model.empty_topics_, 0, _BRIEF_WORDS)
    steps = np.zeros_like(lengths)
    lengths[detailed], steps[detailed] = n_words, SLIDER_STEPS
    return [
        Ranking.of(row, seen, overall, n, n_steps)
        for row, n, n_steps in zip(model.topic_word_, lengths, steps, strict=True)
    ]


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
