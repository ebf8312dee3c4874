"""The folder of results that `fit` writes and the other commands read."""

from collections.abc import Iterable, Sequence
from glob import glob
from pathlib import Path
from typing import TYPE_CHECKING

from bayestopics.cli.reading import Reading
from bayestopics.errors import InputError

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

MODEL = "model.topics"
TOPICS = "topics.csv"
DOCUMENTS = "documents.csv"
REPORT = "report.html"
CORPUS = "data.corpus"


def open_model(place: Path) -> "TopicModel":
    """Load a model from its file, or from the folder that holds it."""
    file = place / MODEL if place.is_dir() else place
    if not file.exists():
        raise InputError(f"there is no model at {file}: `bayestopics fit` writes one")
    from bayestopics.models import load

    return load(file)


def open_corpus(
    place: Path, inputs: Sequence[str], reading: Reading | None, model: "TopicModel"
) -> "Corpus | None":
    """Read the given inputs for a model or, with none, the corpus that `fit` left beside it."""
    from bayestopics.reading import read

    if inputs:
        return (reading or Reading()).read(inputs, like=model)
    file = (place if place.is_dir() else place.parent) / CORPUS
    corpus = read(file) if file.exists() else None
    return corpus if corpus is not None and model.was_fitted_to(corpus) else None


def protect_inputs(inputs: Iterable[str | Path], outputs: Iterable[Path]) -> None:
    """Refuse to write over a file that is being read."""
    names = list(map(str, inputs))
    named = [Path(name) for name in names if Path(name).exists()]
    matched = [Path(path) for name in names for path in glob(name, recursive=True)]  # noqa: PTH207
    for output in filter(Path.exists, outputs):
        # A folder or a pattern passes over the results of an earlier fit, but not a user's table.
        is_table = output.suffix in (".csv", ".parquet") and not output.with_name(MODEL).exists()
        places = [*named, *matched] if is_table else named
        reached = [output, output.parent] if is_table else [output]
        if any(path.samefile(place) for path in reached for place in places if place.exists()):
            raise InputError(f"{output} is also an input, and would be lost: name another output")
