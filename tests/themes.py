"""Documents on a few plain themes, and the fixtures that several folders build on them."""

import numpy as np
import pandas as pd
import pytest

import bayestopics as bt
from bayestopics.cli import main

THEMES = {
    "weather": "rain wind cloud storm winter forecast thunder frost",
    "sport": "goal team match coach season league player stadium",
    "food": "bread cheese soup garlic dinner waiter kitchen pepper",
    "film": "actor scene camera director plot cinema script award",
    "space": "rocket orbit planet comet astronaut galaxy launch telescope",
}
MODELS = {
    "gibbs": lambda k, **more: bt.LDA(k, **more),
    "blocked": lambda k, **more: bt.LDA(k, method="blocked", **more),
    "vb": lambda k, **more: bt.LDA(k, method="vb", **more),
    "online": lambda k, **more: bt.LDA(k, method="online", **more),
    "mixture": lambda k, **more: bt.Mixture(k, **more),
}


@pytest.fixture(scope="session")
def texts():
    """Make documents that take turns among the themes, with a few words from any of them."""

    def texts(themes, n, seed=0, length=20):
        random, themes = np.random.default_rng(seed), themes.split()
        stray = [word for theme in themes for word in THEMES[theme].split()]
        own = (random.choice(THEMES[themes[d % len(themes)]].split(), length) for d in range(n))
        return [" ".join([*words, *random.choice(stray, 2)]) for words in own]

    return texts


@pytest.fixture(scope="session", params=MODELS)
def make(request):
    """Make a quick model of each kind."""
    quick = {"max_iter": 20 if request.param == "online" else 120, "tol": 0, "n_jobs": 1}
    return lambda k, **more: MODELS[request.param](k, **quick | {"random_state": 0} | more)


@pytest.fixture(scope="session")
def themes_of():
    """Name the theme of each topic's top word."""
    theme = {word: name for name, words in THEMES.items() for word in words.split()}
    return lambda model: [theme[word] for word in model.topics(1)["word"]]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, texts):
    """Run commands beside old.csv, and new.csv in which every fourth document is on a new theme."""
    monkeypatch.chdir(tmp_path)
    for name, themes in {"old": "weather sport food", "new": "weather sport food space"}.items():
        table = pd.DataFrame({"text": texts(themes, 120, len(themes)), "desk": ["a", "b"] * 60})
        table.to_csv(f"{name}.csv", index=False)

    def run(line):
        main(line.replace("QUICK", "--max-iter 80 --tol 0 --chains 2 --jobs 1").split())
        return "".join(capsys.readouterr())

    return run
