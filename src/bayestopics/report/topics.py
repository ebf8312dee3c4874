"""Each topic's measures, its place on the map, and what there is to say about it."""

from typing import Any

import numpy as np
import pandas as pd

from bayestopics.analysis.topic_map import topic_circles
from bayestopics.analysis.topics import coherence, originals, topic_distances
from bayestopics.arrays import Integers
from bayestopics.corpus import Corpus
from bayestopics.models import TopicModel
from bayestopics.posterior.alignment import STABLE_FROM
from bayestopics.posterior.rankings import top_columns
from bayestopics.report.figures import measure, percent

_NEIGHBOURS = 5


def described_topics(
    model: TopicModel, sample: Corpus | None, sizes: pd.DataFrame, detailed: Integers
) -> list[dict[str, Any]]:
    """Return an entry for each topic. Only the `detailed` ones are set against each other."""
    stability = model.stability()["stability"]
    npmi = np.full(len(sizes), np.nan) if sample is None else coherence(model, sample)["npmi"]
    topics: list[dict[str, Any]] = [
        {name: percent(size[name]) for name in ("size", "lower", "upper")}
        | {"name": name, "stability": measure(stable), "coherence": measure(coherent)}
        | {"flags": ["empty"] if is_empty else ["unstable"] * bool(stable < STABLE_FROM)}
        | {"tags": [], "notes": [], "neighbours": [], "circle": None, "isBrief": not is_empty}
        for size, name, stable, coherent, is_empty in zip(
            sizes.to_dict("records"),
            model.topic_names_,
            stability,
            npmi,
            model.empty_topics_,
            strict=True,
        )
    ]
    _relate(model, topics, sizes["size"].iloc[np.sort(detailed)])
    return topics


def _relate(model: TopicModel, topics: list[dict[str, Any]], sizes: pd.Series) -> None:
    """Give these topics their circles and neighbours, and flag the near copies among them."""
    numbers = sizes.index.to_numpy()
    distances = topic_distances(model.topic_word_[numbers])
    circles = np.transpose(topic_circles(distances, sizes.to_numpy())).round(4).tolist()
    for place, number in enumerate(numbers):
        nearest = top_columns(-distances[place], _NEIGHBOURS + 1)
        nearest = nearest[nearest != place][:_NEIGHBOURS]
        overlaps = map(measure, 1 - distances[place, nearest])
        topics[number] |= {
            "circle": circles[place],
            "neighbours": list(zip(numbers[nearest].tolist(), overlaps, strict=True)),
            "isBrief": False,
        }
    for number, original in originals(model, sizes).dropna().items():
        topics[number]["flags"].append(f"much like topic {original}")
