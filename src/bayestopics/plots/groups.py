"""Topic prevalence by group or period."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayestopics import analysis
from bayestopics.analysis.captions import topic_captions
from bayestopics.analysis.timeline import times_of
from bayestopics.arrays import Floats
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.plots.lettering import as_written, shortened
from bayestopics.plots.style import COLORS, PALE, chosen_topics, panels

_MOST_LABELS = 40


def prevalence(
    model: TopicModel,
    corpus: Any,
    by: Any = None,
    *,
    topics: Sequence[int] | None = None,
    largest: int | None = None,
    axes: Sequence[Axes] | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw each topic's prevalence with its intervals: as dots by group, or as a line over time.

    Parameters
    ----------
    model : fitted model
    corpus : Corpus
        Or, with no `by`, the table that `bayestopics.analysis.prevalence` returned.
    by : str, or a value for each document
        A column of `corpus.metadata`.
    topics, largest, axes
        As in `top_words`.
    **options
        `level`, `period` and `bins`, for `bayestopics.analysis.prevalence`.
    """
    sizes = model.topic_sizes(None)["size"].to_numpy()
    shown = chosen_topics(len(sizes), sizes, topics, largest)
    table = corpus if by is None else analysis.prevalence(model, corpus, by, **options)
    if "prevalence" not in getattr(table, "columns", ()):
        raise InputError("name the column to group by, or give the table of analysis.prevalence")
    groups = [str(group) for group in table["group"].unique()]
    times, captions = times_of(groups), topic_captions(model, 3)
    height = 2.1 if times is not None else 0.9 + 0.22 * min(len(groups), _MOST_LABELS)
    drawn = panels(axes, len(shown), (6 if len(shown) == 1 else 3.3, height))
    for topic, ax in zip(shown, drawn, strict=True):
        rows = table[table["topic"] == topic]
        if times is None:
            _draw_groups(ax, groups, rows)
        else:
            _draw_periods(ax, groups, times, rows)
        axis = ax.xaxis if times is None else ax.yaxis
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axis.grid(color=PALE)
        ax.tick_params(labelsize="small")
        title = shortened(captions[topic], 32)
        ax.set_title(title, loc="left", fontsize="medium", **as_written([title]))
    return drawn


def _draw_groups(ax: Axes, groups: list[str], rows: pd.DataFrame) -> None:
    places = np.arange(len(groups))
    ax.hlines(places, rows["lower"], rows["upper"], color=COLORS[0])
    ax.plot(rows["prevalence"], places, "o", color=COLORS[0], markersize=4.5, clip_on=False)
    labelled = places[:: -(-len(places) // _MOST_LABELS)]
    ax.set_yticks(labelled, [shortened(groups[n], 20) for n in labelled], **as_written(groups))
    ax.set(xlim=(0, None), ylim=(len(groups) - 0.5, -0.5))


def _draw_periods(ax: Axes, groups: list[str], times: Floats, rows: pd.DataFrame) -> None:
    ax.fill_between(times, rows["lower"], rows["upper"], color=COLORS[0], alpha=0.2, linewidth=0)
    ax.plot(times, rows["prevalence"], color=COLORS[0], marker=".", markersize=4)
    labels = [group.partition("/")[0] for group in groups]  # A week goes by its first day.
    wanted = np.linspace(times[0], times[-1], 4 if len(labels[0]) < 8 else 3)
    nearest = np.unique(np.abs(times - wanted[:, None]).argmin(axis=1))
    ax.set_xticks(times[nearest], [labels[n] for n in nearest])
    ax.set_ylim(0, None)
