"""The recipe that bayestopics 0.1.0 would choose. Its checkpoints resume only on its counts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bayestopics.corpus.lexicon.languages import identify, table
from bayestopics.corpus.lexicon.recipe import Recipe
from bayestopics.corpus.lexicon.spelling import fold_case
from bayestopics.corpus.lexicon.words import find_words


def languages_of(samples: Sequence[str]) -> tuple[str, ...]:
    """Return the languages that 0.1.0 would detect."""
    return identify(samples, _stop_list, lambda word, _: fold_case(word))


def with_stop_words(recipe: Recipe, extra: Sequence[str], use_lists: bool) -> Recipe:
    """Return a recipe of version 1, which drops each word of a phrase everywhere."""
    pieces = (word for entry in extra for *_, word in find_words(entry))
    stop_words = {*(extra if recipe.tokenized else map(fold_case, pieces))}
    stop_words.update(fold_case(word) for entry in extra for word in entry.split())
    stop_words.update(*map(_stop_list, recipe.languages if use_lists else ()))
    return replace(recipe, stop_words=frozenset(stop_words))


@cache
def _stop_list(language: str) -> frozenset[str]:
    if own := table("version1").get(language):
        return frozenset(map(fold_case, own["words"].split()))
    import stopwordsiso  # Seldom needed.

    return frozenset(map(fold_case, stopwordsiso.stopwords(language)))
