"""What the page says about documents that the model was not fitted to."""

from itertools import repeat
from typing import Any

from bayestopics.analysis import new_themes
from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus
from bayestopics.corpus.privacy import FEWEST_DOCUMENTS
from bayestopics.models import TopicModel
from bayestopics.report.documents import Quoter
from bayestopics.report.figures import measure, percent

_MOST_LISTED = 20


def described_new(
    model: TopicModel,
    corpus: Corpus,
    doc_topic: Floats,
    training: Corpus | None,
    quoter: Quoter,
    quotes: bool,
) -> dict[str, Any]:
    """Return the topics' shares of the documents, the most novel of them, and what those share."""
    weights = corpus.lengths if model.mixes_topics else corpus.lengths > 0
    shares = {"shares": list(map(percent, weights @ doc_topic / weights.sum()))}
    if not new_themes.can_judge_novelty(model, training):
        note = "Novelty is not assessed: that takes more of the model's own documents."
        return shares | {"note": note, "isTooMany": False, "words": [], "documents": []}
    table = new_themes.novelty(model, corpus, corpus=training).reset_index(drop=True)
    words = new_themes.novel_words(model, corpus, is_novel=table["is_novel"])
    worst = table[table["is_novel"]].nlargest(_MOST_LISTED, "novelty")
    entries = quoter.entries(worst["id"], worst.index, repeat(set(words["word"])))
    return shares | {
        "note": new_themes.novelty_note(table["is_novel"]),
        "isTooMany": new_themes.is_too_many(table["is_novel"]),
        "words": [
            (model.result_.training.shown(word), number)
            for word, number in zip(words["word"], words["documents"].tolist(), strict=True)
            if quotes or (number >= FEWEST_DOCUMENTS and "@" not in word)
        ],
        "documents": [
            entry | {"novelty": measure(row.novelty), "unknown": percent(row.unknown)}
            for entry, row in zip(entries, worst.itertuples(), strict=True)
        ],
    }
