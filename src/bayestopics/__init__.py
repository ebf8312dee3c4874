"""Bayesian topic models: exact, fast and reproducible."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayestopics.errors import InputError
from bayestopics.version import __version__ as __version__

if TYPE_CHECKING:
    from bayestopics import analysis, datasets, plots, report, simulate
    from bayestopics.analysis import evaluate, select
    from bayestopics.corpus import Corpus
    from bayestopics.models import LDA, Mixture, Unigram, load
    from bayestopics.reading import read
    from bayestopics.storage.memory import memory_budget
    from bayestopics.storage.tables import write_table

__all__ = [
    "LDA",
    "Corpus",
    "InputError",
    "Mixture",
    "Unigram",
    "analysis",
    "datasets",
    "evaluate",
    "load",
    "memory_budget",
    "plots",
    "read",
    "report",
    "select",
    "simulate",
    "write_table",
]

# Names load on first use, so that `bayestopics --help` waits for neither Numba nor scikit-learn.
_HOMES = {
    "Corpus": "corpus",
    "LDA": "models",
    "Mixture": "models",
    "Unigram": "models",
    "evaluate": "analysis",
    "load": "models",
    "memory_budget": "storage.memory",
    "read": "reading",
    "select": "analysis",
    "write_table": "storage.tables",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"bayestopics.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"bayestopics.{name}")
    raise AttributeError(f"module 'bayestopics' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
