"""A codebook's entries, as a fit keeps them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Keyword(NamedTuple):
    """An entry of a codebook, and what became of it."""

    topic: int
    name: str  # Of its topic, in the codebook.
    text: str
    words: list[str]  # Of the vocabulary.
    note: str  # Why it has no words, or not the one that was meant.
    tokens: int = 0
    support: float | None = None  # See `keyword_support`.


def marks(
    keywords: Sequence[Keyword], vocabulary: Sequence[str], n_topics: int
) -> sparse.csr_matrix:
    """Return the V × K table with a 1 for each word that is a keyword of each topic."""
    columns = {word: column for column, word in enumerate(vocabulary)}
    cells = sorted({(columns[word], one.topic) for one in keywords for word in one.words})
    places = tuple(np.transpose(cells))
    return sparse.csr_matrix((np.ones(len(cells), np.int64), places), (len(columns), n_topics))


def codebook_of(keywords: Sequence[Keyword]) -> dict[str, list[str]] | None:
    """Return the setting that gives these keywords. Merged topics go under the first's name."""
    names: dict[int, str] = {}
    codebook: dict[str, dict[str, None]] = {}
    for keyword in sorted(keywords, key=lambda keyword: keyword.topic):
        name = names.setdefault(keyword.topic, keyword.name)
        codebook.setdefault(name, {})[keyword.text] = None
    return {name: list(texts) for name, texts in codebook.items()} or None
