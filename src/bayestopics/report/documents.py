"""The documents that the page reads: the typical ones, and a sample to measure on."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus import Corpus, Recipe
from bayestopics.corpus.corpus import stack
from bayestopics.reading.text.building import EXCERPT_LENGTH

# Coherence and prevalence are measured on all the documents up to these, and beyond on a sample.
MOST_DOCUMENTS, MOST_TOKENS = 50_000, 10_000_000
_LONGEST_ID = 200
_BETWEEN = " . "

Span = tuple[int, int, str]


def read_some(corpus: Corpus, typical: Integers) -> tuple[Corpus, Integers, dict[int, str]]:
    """Return, from one pass, a sample in memory, its rows, and the typical documents' excerpts."""
    share = min(1, MOST_DOCUMENTS / len(corpus), MOST_TOKENS / corpus.lengths.sum())
    is_sampled = np.ones(len(corpus), bool)
    if share < 1:
        filled = np.flatnonzero(corpus.lengths)
        n_left_out = max(0, len(filled) - max(round(share * len(corpus)), 1))
        is_sampled = corpus.lengths > 0
        is_sampled[np.random.default_rng(0).permutation(filled)[:n_left_out]] = False
    start, pieces, excerpts = 0, [], dict[int, str]()
    for chunk in corpus.chunks():
        stop = start + len(chunk)
        if chunk.excerpts is not None:
            own = typical[(start <= typical) & (typical < stop)].tolist()
            excerpts |= {position: chunk.excerpts[position - start] for position in own}
        pieces.append(chunk.replace(excerpts=None, leftover=None).take(is_sampled[start:stop]))
        start = stop
    return stack(pieces), np.flatnonzero(is_sampled), excerpts


class Quoter:
    """Documents as the page lists them. Those at the positions `to_mark` can have words marked."""

    def __init__(
        self,
        recipe: Recipe | None,
        excerpts: Mapping[int, str],
        to_mark: Iterable[int],
        is_private: bool,
    ) -> None:
        self._excerpts, self._is_private = excerpts, is_private
        texts = {position: excerpts[position] for position in to_mark if position in excerpts}
        self._spans = dict(
            zip(texts, _spans(recipe or Recipe(), list(texts.values())), strict=True)
        )

    def entry(self, id: str, position: int, marked: Collection[str]) -> dict[str, Any]:
        """Return a document's `id`, and its `quote` in pieces, plain and marked by turns."""
        name = f"Document {position + 1:,}" if self._is_private else id
        excerpt, spans = self._excerpts.get(position), self._spans.get(position, [])
        return {
            "id": name if len(name) <= _LONGEST_ID else f"{name[:_LONGEST_ID]}…",
            "quote": _pieces(excerpt, spans, marked) if excerpt else None,
        }


def _spans(recipe: Recipe, texts: list[str]) -> list[list[Span]]:
    """Find the words of many texts in one reading, which is far quicker than one for each."""
    starts = [0, *accumulate(len(text) + len(_BETWEEN) for text in texts)]
    found: list[list[Span]] = [[] for _ in texts]
    for start, end, word in recipe.spans(_BETWEEN.join(map(recipe.prepare, texts))):
        n = bisect_right(starts, start) - 1
        if end - starts[n] <= len(texts[n]):
            found[n].append((start - starts[n], end - starts[n], word))
    return found


def _pieces(excerpt: str, spans: list[Span], marked: Collection[str]) -> list[str]:
    ending = ""
    if len(excerpt) == EXCERPT_LENGTH:
        # The text goes on, and its last word may be cut in two.
        spans = [span for span in spans if span[1] < len(excerpt)]
        last_space = excerpt.rfind(" ", max([EXCERPT_LENGTH - 30, *(s[1] for s in spans[-1:])]))
        excerpt, ending = excerpt[: last_space if last_space > 0 else None], " …"
    cuts = [0, *(cut for start, end, word in spans if word in marked for cut in (start, end))]
    pieces = [excerpt[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
    return [*pieces[:-1], pieces[-1] + ending]
