"""`bayestopics topics` and `name`: the topics of a saved model, and their names."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bayestopics.cli.folder import CORPUS, DOCUMENTS, MODEL, REPORT, TOPICS, open_corpus, open_model
from bayestopics.cli.tables import PERCENT, Output, check_output, show, write
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError

if TYPE_CHECKING:
    from bayestopics.models import TopicModel

WORDS_IN_FILE = 20


def topics(
    model: Path,
    /,
    *,
    words: Annotated[int, Parameter(name=["--words", "-n"])] = 10,
    by: Literal["probability", "relevance", "lift", "frex"] = "probability",
    weight: float | None = None,
    unit: Literal["probability", "shannons"] | None = None,
    level: float | None = None,
    output: Output = None,
) -> None:
    """Print the topics of a saved model.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    words
        The number of words for each topic.
    by
        The ranking. The last three favour the words that set a topic apart.
    weight
        For relevance and frex, the weight on probability, from 0 to 1.
    unit
        Print a line for each word, with its probability in this unit.
    level
        Print a line for each word, with a credible interval at this level, such as 0.9.
    output
        A .csv or .parquet file to write a row for each word to.
    """
    check_output(output, [model])
    fitted = open_model(model)
    table = fitted.topics(words, by=by, weight=weight, unit=unit or "probability", level=level)
    if unit is None and level is None:
        show(fitted.overview(words, by=by, weight=weight), {"size": PERCENT})
    else:
        form = "{:.2f}" if unit == "shannons" else "{:.5f}"
        formats = dict.fromkeys((unit or "probability", "lower", "upper"), form)
        show(table, formats | {"frex": "{:.4f}"})
    write(table, output)


def print_topics(model: "TopicModel") -> None:
    """Print a line for each topic in use."""
    is_empty = model.empty_topics_
    show(model.overview()[~is_empty], {"size": PERCENT})
    if is_empty.any():
        print(f"Not shown, as they are empty: {is_empty.sum()} of the {len(is_empty)} topics.")


def name(model: Path, /, *names: Annotated[str, Parameter(name="TOPIC=NAME")]) -> None:
    """Name topics, as in: name out 0=Sport "3=Film awards". The folder's results are refreshed.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    names
        Each is a topic's number, "=" and its name. An empty name takes the old one away.
    """
    given = {}
    for entry in names:
        topic, equals, text = entry.partition("=")
        if not (equals and topic.strip().isdecimal()):
            raise InputError(f"write a name as 3=Sport, in quotes if it has spaces; got {entry!r}")
        given[int(topic)] = text
    fitted = open_model(model).name_topics(given)
    written = _rewrite(fitted, model / MODEL if model.is_dir() else model) if given else []
    print_topics(fitted)
    if written:
        print(plain(f"Wrote {', '.join(map(str, written))}"))


def _rewrite(model: "TopicModel", file: Path) -> list[Path]:
    """Save the model and, if it is that of a folder of results, those of them that are there."""
    from bayestopics.storage.atomic import replacing_together

    writers = {file: model.save} | (_writers_beside(model, file) if file.name == MODEL else {})
    with replacing_together(writers) as scratches:
        for scratch, writer in zip(scratches, writers.values(), strict=True):
            writer(scratch)
    return list(writers)


def _writers_beside(model: "TopicModel", file: Path) -> dict[Path, Callable[..., object]]:
    """Return how to write each of the results in a model's folder again."""
    from bayestopics.models.tables import document_tables
    from bayestopics.report.page import options_of, write_report
    from bayestopics.storage.tables import write_table

    corpus, documents = open_corpus(file, (), None, model), file.with_name(DOCUMENTS)
    topics, report = file.with_name(TOPICS), file.with_name(REPORT)
    writers: dict[Path, Callable[..., object]] = {}
    for path in filter(Path.exists, (topics, documents, documents.with_suffix(".parquet"), report)):
        if path == topics:
            writers[path] = partial(write_table, rows=model.topics(WORDS_IN_FILE))
        elif corpus is None:
            warnings.warn(f"{path} keeps its old names, as {CORPUS} is gone", stacklevel=1)
        elif path != report:
            rows = document_tables(corpus, model.doc_topic_, model.topic_names_)
            writers[path] = partial(write_table, rows=rows)
        elif options := options_of(path):  # What the report left out must stay out.
            writers[path] = partial(write_report, model, corpus=corpus, **options)
    return writers
