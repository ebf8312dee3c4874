"""Per-document results as tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus


def document_tables(corpus: Corpus, doc_topic: Floats) -> Iterator[pd.DataFrame]:
    """Yield, in pieces, each document's id, own columns, tokens, top topic and proportions."""
    start = 0
    for chunk in corpus.chunks():
        rows = np.asarray(doc_topic[start : start + len(chunk)])
        start += len(chunk)
        results = pd.DataFrame(rows).add_prefix("topic_")
        top_topic = pd.Series(rows.argmax(axis=1), dtype="Int64").mask(chunk.lengths == 0)
        results.insert(0, "top_topic", top_topic)
        results.insert(0, "tokens", chunk.lengths)
        own = chunk.metadata.set_axis(_beside(chunk.metadata.columns, ["id", *results]), axis=1)
        yield pd.concat([pd.DataFrame({"id": chunk.ids}), own, results], axis=1)


def _beside(names: pd.Index, ours: list[str]) -> list[str]:
    """Mark the input's columns that have the same name as one of ours."""
    taken, result = {*ours, *map(str, names)}, []
    for name in map(str, names):
        if name in ours:
            while name in taken:
                name += "_input"
        result.append(name)
    return result
