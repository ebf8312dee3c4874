"""`bayestopics merge`, `drop` and `apply`: a saved model with fewer topics."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bayestopics.cli.folder import MODEL, model_file, open_corpus, open_model
from bayestopics.cli.outputs import safely
from bayestopics.cli.results import Results
from bayestopics.cli.terminal import plain
from bayestopics.cli.topics import print_topics, save_names
from bayestopics.errors import InputError

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

Destination = Annotated[
    Path | None,
    Parameter(
        name=["--output", "-o"],
        help="The folder for the results. By default the model's, whose earlier results are kept.",
    ),
]
Topics = Annotated[str, Parameter(name="TOPICS")]


def merge(model: Path, /, *topics: Topics, output: Destination = None) -> None:
    """Merge topics, as in: merge out 3,7 4,9. The later topics move up.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    topics
        Each set to merge, as numbers or names with commas. One set can do without the commas.
    """
    fitted = open_model(model)
    sets = [_topics(entry, fitted) for entry in topics]
    if max(map(len, sets), default=0) <= 1:
        sets = [[topic for one in sets for topic in one]]
    _edit(model, output, fitted, lambda corpus: fitted.merge_topics(sets))


def drop(model: Path, /, *topics: Topics, output: Destination = None) -> None:
    """Drop topics, as in: drop out 5 12. Each document's other topics share what they held.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    topics
        The topics to drop, by number or name.
    """
    fitted = open_model(model)
    listed = [topic for entry in topics for topic in _topics(entry, fitted)]
    _edit(model, output, fitted, lambda corpus: fitted.drop_topics(listed, corpus=corpus))


def apply(model: Path, edits: Path, /, *, output: Destination = None) -> None:
    """Apply the names, merges and drops that were made in the report.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    edits
        The file that the report's Edits tab downloads.
    """
    from bayestopics.report.edits import Edits

    fitted = open_model(model)
    wanted = Edits.read(edits, fitted)
    if wanted.merge or wanted.drop or output is not None:
        _edit(model, output, fitted, lambda corpus: wanted.applied(fitted, corpus))
        return
    written = save_names(wanted.applied(fitted), model)
    print_topics(fitted)
    print(written)


def _topics(entry: str, model: "TopicModel") -> list[int | str]:
    if entry in model.topic_names_ and not entry.isdecimal():  # A name may hold a comma.
        return [entry]
    parts = filter(None, map(str.strip, entry.replace("+", ",").split(",")))
    return [int(part) if part.isdecimal() else part for part in parts]


def _edit(
    place: Path,
    output: Path | None,
    model: "TopicModel",
    change: Callable[["Corpus | None"], "TopicModel"],
) -> None:
    own = open_corpus(place, (), None, model)
    edited, folder = change(own), destination(place, output)
    if folder.suffix == Path(MODEL).suffix:
        with safely(folder) as scratch:
            edited.save(scratch)
        written = plain(f"Wrote {folder}")
    else:
        results = Results(folder, source=place)
        with nullcontext() if own is None else results.admitting(own) as corpus:
            results.write(edited, corpus, edited=True)
        written = str(results)
    print_topics(edited)
    print(plain("\n".join(["", *edited.edits_[len(model.edits_) :]])))
    print(written)


def destination(place: Path, output: Path | None) -> Path:
    """Return where a changed model goes: by default, to the folder that it is the model of."""
    file = model_file(place)
    if output is not None and output.resolve() != file.resolve():
        return output
    if file.name != MODEL:
        raise InputError(f"{file} stays as it is: say with -o where the new model goes")
    return file.parent
