"""Choosing the vocabulary by how many documents each word is in."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from bayestopics.errors import InputError
from bayestopics.reading.text.options import TextOptions
from bayestopics.reading.text.tally import tally
from bayestopics.wording import first_few

# With fewer documents, or fewer words, frequencies say too little to drop a word by default.
_FEW_DOCUMENTS = 50
_FEW_WORDS = 500
_MAX_RARE_SHARE = 0.1
_MAX_SHARE = 0.5
_MAX_WORDS = 100_000


@dataclass(frozen=True)
class Selection:
    """The vocabulary, the words too common for it, and the summary's wording of both limits."""

    vocabulary: list[str]
    common_words: frozenset[str]
    too_rare: str
    too_common: str


def default_min_documents(n_documents: int) -> int:
    """1 for a handful of documents, 3 for 2,000, 7 for 50,000 and 16 for a million."""
    return 1 if n_documents < _FEW_DOCUMENTS else max(2, round(n_documents**0.25 / 2))


def _lowered_minimum(counts: Mapping[str, int], usual: int) -> int:
    """Lower the usual minimum where it would cost much of the text, as it does with tweets."""
    frequencies = np.fromiter(counts.values(), np.int64)
    for minimum in range(usual, 1, -1):
        kept = frequencies[frequencies >= minimum]
        is_cheap = minimum == 2 or kept.sum() >= (1 - _MAX_RARE_SHARE) * frequencies.sum()
        if is_cheap and len(kept) >= _FEW_WORDS:
            return minimum
    return 1


def select_words(
    frequencies: Callable[[], Iterable[Mapping[str, int]]], n_documents: int, options: TextOptions
) -> Selection:
    """Apply the limits to batches of document frequencies. The vocabulary comes sorted."""
    counts, minimum = tally(frequencies, options.min_documents or 1)
    if options.min_documents is None:
        minimum = max(minimum, _lowered_minimum(counts, default_min_documents(n_documents)))
        counts = {word: n for word, n in counts.items() if n >= minimum}
    is_small = n_documents < _FEW_DOCUMENTS or len(counts) < _FEW_WORDS
    share = options.max_share or (1 if is_small else _MAX_SHARE)
    common = frozenset(word for word, n in counts.items() if n / n_documents > share)
    if options.max_share is None and len(common) > len(counts) / 50:
        # So many shared words are not filler: the documents are whole books, or near copies.
        common = frozenset()
    ranked = sorted(counts.keys() - common, key=lambda word: (-counts[word], word))
    too_rare = f"words in fewer than {minimum:,} documents (--min-documents)"
    too_common = f"words in over {share:.0%} of the documents (--max-share)"
    if not ranked:
        cause = too_common if common else too_rare
        raise InputError(f"no word is left after dropping {cause}: loosen that limit")
    max_words = options.max_words or _MAX_WORDS
    if len(ranked) > max_words:
        too_rare += f" or past the {max_words:,} commonest (--max-words)"
    if common:
        named = sorted(common, key=lambda word: (-counts[word], word))
        too_common += f": {first_few(named, 10)}"
    return Selection(sorted(ranked[:max_words]), common, too_rare, too_common)
