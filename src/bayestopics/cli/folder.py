"""Reading a folder of results. `results.py` writes one."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bayestopics.cli.reading import Reading
from bayestopics.errors import InputError
from bayestopics.storage.ledger import recover

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

MODEL = "model.topics"
TOPICS = "topics.csv"
DOCUMENTS = "documents.csv"
REPORT = "report.html"
CORPUS = "data.corpus"


def model_file(place: Path) -> Path:
    """Return a model's file, given that or the folder that holds it."""
    file = place / MODEL if place.is_dir() else place
    recover(file.parent)
    if not file.exists():
        raise InputError(f"there is no model at {file}: `bayestopics fit` writes one")
    return file


def open_model(place: Path) -> "TopicModel":
    """Load a model from its file, or from the folder that holds it."""
    file = model_file(place)
    from bayestopics.models import load

    return load(file)


def open_knowing(place: Path) -> "TopicModel":
    """Load a model that knows its documents. An old one learns them from the corpus beside it."""
    model = open_model(place)
    if not model.result_.training.learned.lots:
        with suppress(InputError):  # A damaged corpus must not cost the command.
            if (own := open_corpus(place, (), None, model)) is not None:
                model.remember(own)
    return model


def open_corpus(
    place: Path, inputs: Sequence[str], reading: Reading | None, model: "TopicModel"
) -> "Corpus | None":
    """Read the given inputs for a model or, with none, the corpus that `fit` left beside it."""
    from bayestopics.reading import read

    if inputs:
        return (reading or Reading()).read(inputs, like=model)
    file = (place if place.is_dir() else place.parent) / CORPUS
    corpus = read(file) if file.exists() else None
    if corpus is None or not model.was_fitted_to(corpus):
        return None
    return read(corpus, where=reading.where) if reading and reading.where else corpus


def corpus_with_columns(
    place: Path, inputs: Sequence[str], reading: Reading | None, model: "TopicModel"
) -> "Corpus":
    """Like `open_corpus`, for a command that can't do without the documents."""
    corpus = open_corpus(place, inputs, reading, model)
    if corpus is None:
        raise InputError("a model file holds no columns of its documents: name their file after it")
    return corpus
