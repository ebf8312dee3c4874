"""`bayestopics documents`, `cluster` and `prevalence`: what a model says about its documents."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bayestopics.cli.folder import open_corpus, open_model
from bayestopics.cli.reading import Reading
from bayestopics.cli.reporting import Quotes, Reporting
from bayestopics.cli.tables import PERCENT, Output, check_output, show, write
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

_WORDS_SHOWN = 4


def documents(
    model: Path,
    /,
    *,
    like: str | None = None,
    topic: int | None = None,
    number: Annotated[int, Parameter(name=["--number", "-n"])] = 5,
    quotes: Quotes = None,
    output: Output = None,
) -> None:
    """Print each topic's most typical documents, or those most like a given one.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    like
        The id of a document: print those whose topic proportions are nearest to its own.
    topic
        Print the typical documents of this topic only.
    number
        The number of documents to print, for each topic.
    """
    from bayestopics.models.settings import whole_number

    if like is not None and topic is not None:
        raise InputError("give --like or --topic, not both")
    check_output(output, [model])
    fitted = open_model(model)
    corpus = open_corpus(model, (), None, fitted)
    if like is not None:
        table = fitted.similar_documents(like, number, corpus=corpus)
    else:
        table = fitted.typical_documents(number)
    if topic is not None:
        table = table[
            table["topic"] == whole_number(topic, "--topic", 0, len(fitted.topic_word_) - 1)
        ]
    may_quote = Reporting(quotes=quotes).over(Reporting.of(model)).quotes is not False
    if corpus is not None and len(table) and may_quote:
        positions = sorted(set(table["position"]))
        excerpts = corpus.take(positions).excerpts
        if excerpts:
            table = table.assign(
                text=table["position"].map(dict(zip(positions, excerpts, strict=True)))
            )
    show(table.drop(columns="position"), {"text": "{:.70}"})
    write(table, output)


def cluster(
    model: Path,
    /,
    *inputs: str,
    clusters: Annotated[int | None, Parameter(name=["--clusters", "-n"])] = None,
    labels: str | None = None,
    seed: int = 0,
    output: Output = None,
    reading: Reading | None = None,
) -> None:
    """Cluster the training documents by their topic proportions.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    inputs
        The training documents, for --labels. By default, those that fit kept in the folder.
    clusters
        The number of clusters. By default, the one with the best mean silhouette.
    labels
        A column of known classes to measure agreement with.
    seed
        The seed.
    output
        A .csv or .parquet file to write each document's cluster to.
    """
    import pandas as pd

    from bayestopics import analysis
    from bayestopics.analysis.groups import column_of

    check_output(output, [model], inputs)
    fitted, known = open_model(model), None
    if labels is not None or inputs:
        corpus = _corpus_with_columns(model, inputs, reading, fitted)
        if not fitted.was_fitted_to(corpus):
            raise InputError("these are not the documents that the model was fitted to")
        known = None if labels is None else column_of(corpus, labels, len(corpus))
    result = analysis.cluster(fitted, clusters, known, random_state=seed)

    main = result.centres.argmax(axis=1)
    table = pd.DataFrame({"cluster": range(len(main)), "documents": result.sizes})
    if result.crosstab is not None:
        table["main_label"] = result.crosstab.idxmax(axis=1).astype(str)
        table["purity"] = result.crosstab.max(axis=1) / result.crosstab.sum(axis=1)
    table = fitted.with_names(table.assign(topic=main, share=result.centres.max(axis=1)))
    table["words"] = fitted.overview(_WORDS_SHOWN)["words"].to_numpy()[main]
    show(table.rename(columns={"topic": "main_topic"}), dict.fromkeys(("share", "purity"), PERCENT))
    print(f"\n{result}")
    found = pd.Series(result.labels, dtype="Int64").mask(result.labels < 0)
    write(pd.DataFrame({"id": fitted.ids_, "cluster": found}), output)


def prevalence(
    model: Path,
    /,
    *inputs: str,
    by: str,
    period: Literal["day", "week", "month", "quarter", "year"] | None = None,
    bins: int | None = None,
    level: float = 0.95,
    differences: Annotated[bool, Parameter(negative=())] = False,
    reference: str | None = None,
    output: Output = None,
    reading: Reading | None = None,
) -> None:
    """Print each topic's share of each group or period, with intervals.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    inputs
        The documents. By default, those that fit kept in the folder.
    by
        The column that holds each document's group, date or number.
    period
        For dates. By default, the shortest that gives at most 40 groups.
    bins
        For numbers: cut them into this many ranges of equal size.
    level
        The level of the intervals.
    differences
        Print the differences between every two groups instead.
    reference
        Print each group's difference from this one instead.
    """
    from bayestopics import analysis

    check_output(output, [model], inputs)
    fitted = open_model(model)
    corpus = _corpus_with_columns(model, inputs, reading, fitted)
    table = analysis.prevalence(fitted, corpus, by, level=level, period=period, bins=bins)
    n_used = table.drop_duplicates("group")["documents"].sum()
    form, notes = PERCENT, [f"The intervals are {100 * level:g}%, given the topics."]
    if differences or reference is not None:
        table, form = analysis.differences(table, reference), "{:+.1%}"
        notes.append("A * marks one that excludes zero; of many, some will by chance.")
    shown = table[~fitted.empty_topics_[table["topic"]]].sort_values("topic", kind="stable")
    if "difference" in shown:
        shown[""] = ((shown["lower"] > 0) | (shown["upper"] < 0)).map({True: "*", False: ""})
    words = fitted.overview(_WORDS_SHOWN)["words"]
    shown["words"] = shown["topic"].map(words).mask(shown["topic"].duplicated())
    shown.insert(0, "topic", shown.pop("topic"))
    shown["group"] = shown["group"].astype(str)
    show(shown, dict.fromkeys(("prevalence", "difference", "lower", "upper"), form))
    if n_used < len(corpus):
        notes.append(
            f"Left out, as empty or with no {by}: {len(corpus) - n_used:,} of the documents."
        )
    print(plain("\n" + "\n".join(notes)))
    write(table, output)


def _corpus_with_columns(
    place: Path, inputs: Sequence[str], reading: Reading | None, model: "TopicModel"
) -> "Corpus":
    corpus = open_corpus(place, inputs, reading, model)
    if corpus is None:
        raise InputError("a model file holds no columns of its documents: name their file after it")
    return corpus
