"""Each tool's default fit of KOS on two threads: perplexity and agreement against time.

    BAYESTOPICS_DATA=path/to/data python benchmarks/headline.py docs/images/headline.png

It prints the medians over the seeds, and draws them. MALLET is included if it is on the path.
"""

import argparse
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import tools
from corpora import completion_perplexity, train_and_test
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter

from bayestopics.posterior.alignment import STABLE_FROM, best_matching, similarities

TOOLS = {
    "bayestopics": tools.ours,
    "ours, no search": partial(tools.ours, search=False),
    "topica": tools.topica,
    "topica ensemble": tools.topica_ensemble,
    **({"MALLET": tools.mallet} if tools.HAS_MALLET else {}),
    "tomotopy": tools.tomotopy,
    "scikit-learn": tools.scikit_learn,
    "gensim": tools.gensim,
}
# Where a label goes if not to the right of its point, in points, and how it is aligned.
LABELS = {
    "bayestopics": ((0, 9), "center"),
    "ours, no search": ((-7, -3), "right"),
    "topica": ((0, -13), "center"),
    "topica ensemble": ((0, 7), "center"),
    "tomotopy": ((-7, -3), "right"),
}


def measure(n_topics, seeds):
    train, test = train_and_test("kos")
    background, fits = np.ravel(train.sum(axis=0)) / train.sum(), {name: [] for name in TOOLS}
    for tools.repeat in seeds:
        for name, tool in TOOLS.items():
            fits[name].append(tool(train, n_topics, 2))

    def row(own):
        alike = (similarities(a.topic_word, b.topic_word, background) for a, b in pairs(own))
        scores = [completion_perplexity(fit.topic_word, fit.alpha, test) for fit in own]
        return {
            "seconds": np.median([fit.seconds for fit in own]),
            "perplexity": np.median(scores),
            "agreement": np.mean([best_matching(table)[1] >= STABLE_FROM for table in alike]),
        }

    pairs = partial(combinations, r=2)
    return pd.DataFrame({name: row(own) for name, own in fits.items()}).T


def draw(table, title):
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    figure.suptitle(title)
    labels = {
        "perplexity": "Held-out perplexity (lower is better)",
        "agreement": "Topics that another seed finds again",
    }
    for axes, (column, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for name, row in table.iterrows():
            is_ours = name.startswith(("bayestopics", "ours"))
            point, colour = (row["seconds"], row[column]), "#c2410c" if is_ours else "#475569"
            axes.scatter(*point, color=colour, s=70 if name == "bayestopics" else 30, zorder=2)
            offset, align = LABELS.get(name, ((7, -3), "left"))
            style = {"color": colour, "fontsize": 9, "ha": align, "textcoords": "offset points"}
            axes.annotate(name, point, offset, **style)
        axes.margins(y=0.1)
        axes.set(xscale="log", xlabel="Seconds on two threads", title=label)
        axes.set_xticks(ticks := [1, 3, 10, 30, 100], map(str, ticks))
        axes.set_xlim(table["seconds"].min() / 3, table["seconds"].max() * 4)
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    axes.set_ylim(-0.04, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=4, help="how many, from 0")
    options = parser.parse_args()
    table = measure(options.topics, range(options.seeds))
    print(table.round(3).to_csv())
    title = f"Default fits of {options.topics} topics to KOS blog posts, {options.seeds} seeds each"
    draw(table, title).savefig(options.picture, dpi=110)
