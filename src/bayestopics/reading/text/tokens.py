"""A batch of texts as numbered words. This is the costly step, and workers run it."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus.lexicon.recipe import Recipe
from bayestopics.corpus.lexicon.tokens import Tokens, numbered
from bayestopics.corpus.lexicon.words import (
    END,
    PAUSE,
    PUNCTUATION,
    SENTENCE_END,
    find_words,
    mark_for,
    punctuated,
    uncut,
)

# With no digit, dot or colon there is no number or link, and a far quicker pattern will do.
_SIMPLE_PIECE = re.compile(r"""[-A-Za-z'"/,;!?()*&_]*""")
_SIMPLE_WORD = re.compile("([A-Za-z]+(?:'[A-Za-z]+)*)")
_PIECE = re.compile(r"\S+", re.ASCII)
# Below this, starting the compiled code takes longer than doing without it.
_FEW_CHARACTERS = 3000
# What the punctuation on either side of a piece can come to.
_SIDES = ((), (PAUSE,), (END,))


def tokenize(texts: Sequence[str] | Sequence[list[str]], recipe: Recipe) -> Tokens:
    """Break texts into words as they are spelled, or take token lists as they are."""
    if recipe.tokenized:
        return Tokens.from_lists(texts)
    prepared = [recipe.prepare(str(text)) for text in texts]
    cut: Callable[[str], Iterable[str]] = recipe.cutter.cut
    if recipe.cutter.is_split:
        prepared, cut = list(map(recipe.cutter.spaced, prepared)), uncut
    # Version 1 left the punctuation on where it joined phrases, and "U.K'" is then two words.
    outer = "" if recipe.version == 1 and recipe.phrases else PUNCTUATION
    if sum(map(len, prepared)) < _FEW_CHARACTERS:
        return Tokens.from_lists([_break_one(text, cut, outer) for text in prepared])
    return Tokens.opened(*_break(prepared, cut, outer))


def _break_one(text: str, cut: Callable[[str], Iterable[str]], outer: str) -> list[str]:
    """Do what `_break` does, the plain way."""
    tokens: list[str | None] = []
    for piece in _PIECE.findall(text):
        rest = piece.lstrip(outer)
        core = rest.rstrip(outer)
        words = (core,) if core.isascii() and core.isalpha() else _words(core, cut)
        tokens += [mark_for(piece.removesuffix(rest)), *words, mark_for(rest[len(core) :])]
    return [*filter(None, tokens)]


def _break(
    texts: list[str], cut: Callable[[str], Iterable[str]], outer: str
) -> tuple[Integers, Integers, list[str]]:
    """Split at spaces in compiled code, so that Python sees each distinct piece only once."""
    import pyarrow as pa
    import pyarrow.compute as pc

    split = pc.ascii_split_whitespace(pa.array(texts, pa.large_string()))
    pieces = split.flatten().dictionary_encode()
    # A piece is a core with punctuation on either side. There are far fewer cores than pieces.
    rest = pc.ascii_ltrim(pieces.dictionary, outer)
    cores = pc.ascii_rtrim(rest, outer).dictionary_encode()
    left, right = (
        _side(pieces.dictionary, pc.ascii_ltrim, outer),
        _side(rest, pc.ascii_rtrim, outer),
    )
    parts = np.column_stack([left, cores.indices.to_numpy() + len(_SIDES), right])

    is_word = pc.ascii_is_alpha(cores.dictionary).to_numpy(False).tolist()
    distinct = zip(cores.dictionary.to_pylist(), is_word, strict=True)
    lists = [*_SIDES, *((core,) if plain else _words(core, cut) for core, plain in distinct)]
    numbers, firsts, words = numbered(lists)
    numbers, firsts = _expanded(parts.ravel(), numbers, firsts)
    numbers, firsts = _expanded(pieces.indices.to_numpy(), numbers, firsts[::3])
    return numbers, firsts[split.offsets.to_numpy()], words


def _side(pieces: Any, trim: Callable[[Any, str], Any], outer: str) -> Integers:
    """Return which of `_SIDES` each piece has, on the side that `trim` takes off."""
    import pyarrow.compute as pc

    whole, to_end, bare = (
        pc.binary_length(trim(pieces, characters)).to_numpy()
        for characters in ("", SENTENCE_END.sub("", outer), outer)
    )
    return np.where(bare < to_end, 2, bare < whole)


def _expanded(lists: Integers, items: Integers, firsts: Integers) -> tuple[Integers, Integers]:
    """Return the items of these lists in a row, and where each starts. `firsts` bounds them."""
    sizes = np.diff(firsts).astype(np.int32)[lists]
    starts = np.zeros(len(lists) + 1, np.int32)
    np.cumsum(sizes, out=starts[1:])
    positions = np.repeat(firsts.astype(np.int32)[lists] - starts[:-1], sizes)
    positions += np.arange(starts[-1], dtype=np.int32)
    return items[positions], starts


def _words(core: str, cut: Callable[[str], Iterable[str]]) -> Sequence[str]:
    if _SIMPLE_PIECE.fullmatch(core):
        parts: list[Any] = _SIMPLE_WORD.split(core)
        parts[::2] = map(mark_for, parts[::2])
        return [*filter(None, parts)]
    return [word for *_, word in punctuated(core, find_words(core, cut))]
