"""What the corpus files of formats 1 and 2 mean today. They open without the layers above."""

from collections.abc import Iterable, Sequence

import numpy as np

from bayestopics.arrays import Array
from bayestopics.storage.codec import Tree


def header_from_2(old: Tree) -> Tree:
    """Return a header as format 3 has it. Format 1 had no named arrays."""
    recipe = old["recipe"] and recipe_from_2(old["recipe"])
    return {"arrays": {}, "encoder": None} | old | {"recipe": recipe}


def recipe_from_2(old: Tree) -> Tree:
    """Return a recipe as format 3 has it. That of format 1 has no version, and fewer parts."""
    new, rows = {"version": 1} | old, old.get("homographs", ())
    new["cutter"] = {name: new.pop(name) for name in ("dictionary", "is_split") if name in old}
    new["homographs"] = {
        "function_words": {language: words for language, words, _ in rows},
        "content_words": {language: words for language, _, words in rows},
    }
    return new


def parents_from_2(ids: Sequence[str], passages: Iterable[int]) -> Array | None:
    """Without quotes, 0.2.0 left out the column of parents. Ids such as "speech#3" still tell."""
    if not all(map(str.endswith, ids, map("#{}".format, passages))):
        return None
    names = np.array([id.rpartition("#")[0] for id in ids], object)
    return np.unique(names, return_inverse=True)[1]


def input_rows_from_2(sizes: Sequence[int], parents: Sequence[Array]) -> list[Array]:
    """Number the documents of each shard, as their rows were not kept. Passages share a number."""
    is_first = np.ones(sum(sizes), bool)
    if parents:
        names = np.concatenate(parents).astype(str)
        is_first[1:] = names[1:] != names[:-1]
    return np.split(is_first.cumsum() - 1, np.cumsum(sizes[:-1], dtype=int))
