"""What the page says about documents that the model was not fitted to."""

from itertools import repeat
from typing import Any

import numpy as np

from bayestopics.analysis import new_themes
from bayestopics.arrays import Array, Floats
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import row_ids
from bayestopics.models import TopicModel
from bayestopics.report.figures import measure, percent
from bayestopics.report.quoting import Quoter

_MOST_LISTED = 20


def proportions_of(model: TopicModel, corpus: Corpus) -> tuple[Floats, Array]:
    """Return the proportions of documents that are not just the fit's, and which are new to it."""
    training = model.result_.training
    places = {id: row for row, id in enumerate(training.ids)}
    ids = corpus.ids if training.shown_words is None else row_ids(corpus.input_rows)
    rows = np.array([places.get(id, -1) for id in ids])
    are_named = len(places) == len(training.ids) and rows.min() >= 0
    is_part = are_named and np.array_equal(training.doc_lengths[rows], corpus.lengths)
    if is_part and training.learned.holds(corpus, any_repeat=True).all():
        return model.doc_topic_[rows], np.zeros(len(corpus), bool)
    return np.asarray(model.transform(corpus)), ~model.has_learned(corpus)


def described_new(
    model: TopicModel,
    corpus: Corpus,
    doc_topic: Floats,
    is_new: Array,
    training: Corpus | None,
    quoter: Quoter,
    quotes: bool,
) -> dict[str, Any]:
    """Return the topics' shares of the new documents, the most novel, and what those share."""
    weights = is_new * model.family.size_weights(corpus.lengths)
    shares = {"shares": list(map(percent, weights @ doc_topic / max(1, weights.sum())))}
    if not new_themes.can_judge_novelty(model, training):
        note = "Novelty is not assessed: that takes more of the model's own documents."
        return shares | {"note": note, "isTooMany": False, "words": [], "documents": []}
    table = new_themes.novelty(model, corpus, corpus=training).reset_index(drop=True)
    words = new_themes.novel_words(model, corpus, is_novel=table["is_novel"], quotes=quotes)
    worst = table[table["is_novel"]].nlargest(_MOST_LISTED, "novelty")
    entries = quoter.entries(worst["id"], worst.index, repeat(set(words["word"])))
    return shares | {
        "note": new_themes.novelty_note(table),
        "isTooMany": new_themes.is_too_many(table),
        "words": [
            (model.result_.training.shown(word), number)
            for word, number in zip(words["word"], words["documents"].tolist(), strict=True)
        ],
        "documents": [
            entry | {"novelty": measure(row.novelty), "unknown": percent(row.unknown)}
            for entry, row in zip(entries, worst.itertuples(), strict=True)
        ],
    }
