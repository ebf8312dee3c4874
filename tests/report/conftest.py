import json
import re

import numpy as np
import pytest

import bayestopics as bt
from bayestopics.report import write_report

THEMES = {
    "weather": "rain wind cloud storm thunder frost Überschwemmung",
    "sport": "goal team match league coach striker penalty",
    "food": "bread cheese butter soup pepper garlic noodle",
}


@pytest.fixture(scope="package")
def corpus():
    """Three themes, with a word that they share, groups, dates, and columns to keep private."""
    rng = np.random.default_rng(0)
    themes = np.repeat(list(THEMES), [60, 40, 20])
    weights = np.arange(7, 0, -1) / 28
    texts = [
        f"Yesterday, but not so, the {' '.join(rng.choice(THEMES[theme].split(), 14, p=weights))}, "
        + "today " * 6
        for theme in themes
    ]
    metadata = {
        "desk": themes,
        "desk code": [len(theme) for theme in themes],
        "day": [f"{2001 + n % 6}-{1 + n // 10:02}-15" for n in range(len(texts))],
        "author": [f"Private Person {n}" for n in range(len(texts))],
        "mailbox": [f"desk{n % 2}@example.org" for n in range(len(texts))],
        "file": [f"/home/someone/batch{n % 3}.csv" for n in range(len(texts))],
    }
    return bt.Corpus.from_texts(texts, metadata=metadata, language="en", max_share=1.0)


@pytest.fixture(scope="package")
def model(corpus):
    settings = {"doc_topic_prior": 0.05, "topic_word_prior": 0.05, "max_iter": 100, "tol": 0}
    return bt.LDA(3, **settings, n_chains=2, search=False, random_state=0, n_jobs=1).fit(corpus)


@pytest.fixture(scope="package")
def new(corpus, model):
    """Twelve ordinary documents, and six on a theme that the model never saw."""
    texts = [
        *(f"{text} today" for text in corpus.excerpts[::10]),
        *(f"volcano lava ash rain {'Okonkwo' * (n < 2)} " * (3 + n) for n in range(6)),
    ]
    ids, metadata = [f"new-{n}" for n in range(18)], {"week": ["first"] * 12 + ["second"] * 6}
    return bt.Corpus.from_texts(texts, ids, metadata, like=model)


@pytest.fixture
def written(tmp_path):
    """Write a report, and return its text and the data in it."""

    def write(model, *corpus, **options):
        write_report(model, tmp_path / "report.html", *corpus, **options)
        text = (tmp_path / "report.html").read_text(encoding="utf-8")
        return text, json.loads(re.search('application/json">(.*?)</script>', text)[1])

    return write
