"""Merging and dropping a fit's topics."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Batch
from bayestopics.errors import InputError
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import State
from bayestopics.models import settings
from bayestopics.models.keywords import codebook_of
from bayestopics.models.result import Edit, Fit, Unedited
from bayestopics.posterior.predictive import Predictive
from bayestopics.posterior.rankings import top_words
from bayestopics.posterior.regrouping import (
    members,
    membership,
    most_alike,
    regrouped,
    regrouped_shares,
)

_WORDS_IN_LABEL = 3


def merging(fit: Fit, sets: Any) -> tuple[Integers, Edit, dict[int, str]]:
    """Check the sets of topics to merge. Return each topic's new number, the record, and names."""
    if not _is_list(sets) or not (sets := list(sets)) or not all(map(_is_list, sets)):
        raise InputError("give a list for each set of topics to merge, such as [[3, 7]]")
    sets, first = [_numbers(fit, topics) for topics in sets], np.arange(fit.n_topics)
    if min(map(len, sets)) < 2:
        raise InputError("a merge needs at least two different topics")
    listed = [topic for topics in sets for topic in topics]
    if twice := [topic for topic in listed if listed.count(topic) > 1]:
        raise InputError(f"topic {twice[0]} is in two merges: list all that belong together in one")
    for topics in sets:
        first[topics] = min(topics)
    groups = np.unique(first, return_inverse=True)[1]
    names, parts = {}, []
    for topics in sets:
        new = int(groups[topics[0]])
        names[new] = name = next(filter(None, (fit.names[k] for k in topics)), "")
        parts.append(f"{labels(fit, topics)} into topic {new}" + f" ({name})" * bool(name))
    text = f"Merged {'; '.join(parts)}."
    return groups, Edit("merge", text, f"merge_topics({sets})", fit.n_topics), names


def dropping(fit: Fit, topics: Any) -> tuple[Integers, Edit]:
    """Check the topics to drop. Return each topic's new number or -1, and the record."""
    topics = _numbers(fit, topics if _is_list(topics) else [topics])
    if not 0 < len(topics) < fit.n_topics:
        raise InputError(f"drop at least one of the {fit.n_topics} topics, and keep at least one")
    is_kept = ~np.isin(range(fit.n_topics), topics)
    edit = Edit("drop", f"Dropped {labels(fit, topics)}.", f"drop_topics({topics})", fit.n_topics)
    return np.where(is_kept, np.cumsum(is_kept) - 1, -1), edit


def edited(fit: Fit, given: State, groups: Integers, edit: Edit) -> tuple[Fit, State]:
    """Return the fit with its topics regrouped, and the settings that have to follow them."""
    before = fit.unedited or Unedited.of(fit.posterior, np.arange(fit.n_topics))
    if before.sizes is not None:
        before = before._replace(sizes=regrouped_shares(before.sizes, groups))
    moved = (keyword._replace(topic=int(groups[keyword.topic])) for keyword in fit.keywords)
    keywords = [keyword for keyword in moved if keyword.topic >= 0]
    changes: State = {"n_components": int(groups.max()) + 1, "warm_start": False}
    changes |= {name: None for name in given if name.endswith("_init")}
    if fit.keywords:
        changes["keywords"] = codebook_of(keywords)
    if np.ndim(given.get("doc_topic_prior", 1)):
        changes["doc_topic_prior"] = np.asarray(given["doc_topic_prior"]) @ membership(groups)
    return replace(
        fit,
        posterior=regrouped(fit.posterior, groups, fit.training.word_frequencies),
        names=[fit.names[parts[0]] for parts in members(groups)],
        unedited=before._replace(groups=np.append(groups, -1)[before.groups]),
        keywords=keywords,
        edits=[*fit.edits, edit._replace(settings={name: given[name] for name in changes})],
        snapshots=[],
    ), changes


def with_heirs(before: Fit, after: Fit, groups: Integers) -> Fit:
    """Give the dropped classes' sizes to the classes that their documents went to."""
    into, dropped = membership(groups), np.flatnonzero(groups < 0)
    gained = np.maximum(after.class_members - before.class_members @ into, 0)
    # Those from before an update go the same way, or if none is left to the most similar class.
    heirs = most_alike(before.posterior.topic_word[dropped], after.posterior.topic_word)
    np.add.at(gained, heirs, before.sizes[dropped] / 100)
    sizes = before.sizes @ into + before.sizes[dropped].sum() * gained / gained.sum()
    return replace(after, unedited=after.unedited and after.unedited._replace(sizes=sizes))


def proportions(
    unedited: Predictive, groups: Integers, own: Predictive, batch: Batch, threads: Threads
) -> Floats:
    """Return the rows of `transform`, by the same sums as gave those of the training documents."""
    rows = regrouped_shares(unedited.proportions(batch, threads), groups)
    if len(lost := np.flatnonzero(~rows.any(axis=1))):
        rows[lost] = own.proportions(batch[lost], threads)
    return rows


def labels(fit: Fit, topics: list[int]) -> str:
    """Describe topics by number, with each one's name or else its top words."""
    top, words = top_words(fit.posterior.topic_word[topics], _WORDS_IN_LABEL), fit.training
    *others, last = (
        f"{topic} ({fit.names[topic] or ', '.join(words.shown(words.vocabulary[w]) for w in row)})"
        for topic, row in zip(topics, top, strict=True)
    )
    return f"topics {', '.join(others)} and {last}" if others else f"topic {last}"


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _numbers(fit: Fit, topics: Iterable[Any]) -> list[int]:
    """Return the distinct topics that are given by number or by name."""
    numbers = []
    for topic in topics:
        if isinstance(topic, str):
            if (n_named := fit.names.count(topic.strip())) != 1:
                raise InputError(f"{n_named or 'no'} topics are named {topic!r}: give a number")
            topic = fit.names.index(topic.strip())
        numbers.append(settings.whole_number(topic, "a topic", 0, fit.n_topics - 1))
    return list(dict.fromkeys(numbers))
