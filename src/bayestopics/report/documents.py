"""The documents that the page reads: the typical ones, and a sample to measure on."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus import Corpus, Recipe
from bayestopics.corpus.corpus import stack
from bayestopics.models import TopicModel
from bayestopics.reading.text.building import EXCERPT_LENGTH
from bayestopics.report.figures import figure

# Coherence and prevalence are measured on all the documents up to these, and beyond on a sample.
MOST_DOCUMENTS, MOST_TOKENS = 50_000, 10_000_000
_LONGEST_ID = 200


def read_some(corpus: Corpus, typical: Integers) -> tuple[Corpus, dict[int, str]]:
    """Return, from one pass, a sample in memory and the excerpts of the typical documents."""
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
    return stack(pieces), excerpts


def listed_documents(
    model: TopicModel,
    typical: Iterable[Any],
    most: int,
    excerpts: Mapping[int, str],
    marked: Collection[str],
    is_private: bool,
) -> list[dict[str, Any]]:
    """Return the first of one topic's typical documents, less those that repeat an earlier one."""
    listed: list[dict[str, Any]] = []
    quoted = set()
    for row in typical:
        excerpt = excerpts.get(row.position)
        if len(listed) == most or (excerpt and excerpt in quoted):
            continue
        quoted.add(excerpt)
        name = f"Document {row.position + 1:,}" if is_private else row.id
        entry = {
            "id": name if len(name) <= _LONGEST_ID else f"{name[:_LONGEST_ID]}…",
            "proportion": figure(row.proportion),
            "tokens": int(model.doc_lengths_[row.position]),
            "quote": _pieces(excerpt, model.recipe_ or Recipe(), marked) if excerpt else None,
        }
        listed.append(entry)
    return listed


def _pieces(excerpt: str, recipe: Recipe, marked: Collection[str]) -> list[str]:
    """Cut a text into pieces that are plain and marked by turns."""
    spans, ending = recipe.spans(excerpt), ""
    if len(excerpt) == EXCERPT_LENGTH:
        # The text goes on, and its last word may be cut in two.
        spans = [span for span in spans if span[1] < len(excerpt)]
        last_space = excerpt.rfind(" ", max([EXCERPT_LENGTH - 30, *(s[1] for s in spans[-1:])]))
        excerpt, ending = excerpt[: last_space if last_space > 0 else None], " …"
    cuts = [0, *(cut for start, end, word in spans if word in marked for cut in (start, end))]
    pieces = [excerpt[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
    return [*pieces[:-1], pieces[-1] + ending]
