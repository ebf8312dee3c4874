"""`bayestopics update`: a saved model that has also learned from new documents."""

import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bayestopics.cli.editing import Destination, destination
from bayestopics.cli.folder import open_corpus, open_model
from bayestopics.cli.outputs import alone_at
from bayestopics.cli.reading import Reading
from bayestopics.cli.reporting import Reporting
from bayestopics.cli.resources import Memory
from bayestopics.cli.results import Results
from bayestopics.cli.tables import PERCENT, show
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError
from bayestopics.wording import with_options

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

_WORDS_SHOWN = 8
_USUAL_REPEATS = 0.1  # Of the tokens. Short texts recur by chance.


def update(
    model: Path,
    /,
    *inputs: str,
    new: Annotated[int, Parameter(name=["--new", "--n-new"])] = 0,
    output: Destination = None,
    jobs: int = -1,
    reading: Reading | None = None,
    reporting: Reporting | None = None,
    memory: Memory | None = None,
) -> None:
    """Teach a model new documents, without the earlier ones. Topics keep their numbers and names.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    inputs
        Files, folders, archives or patterns; - for standard input.
    new
        The number of topics to add, for new themes.
    jobs
        The cores to use; -1 is all.
    """
    from bayestopics.models import updating

    with alone_at(target := destination(model, output), waits=True):
        fitted, memory = open_model(model), memory or Memory()
        updating.check(fitted.result_, new)
        results = Results(target, reporting, inputs=inputs, source=model)
        with (
            memory.applied(results.folder),
            memory.corpus(reading, inputs, like=fitted, n_jobs=jobs) as read,
            # The vocabulary grows first, since --no-quotes leaves the unknown words out.
            results.admitting(updating.with_new_words(fitted.result_.training, read)) as corpus,
        ):
            if n_words := corpus.shape[1] - read.shape[1]:
                n_tokens = corpus.lengths.sum() - read.lengths.sum()
                print(
                    f"Taking in {n_words:,} of the unknown words ({n_tokens:,} tokens).",
                    file=sys.stderr,
                )
            updated = fitted.set_params(n_jobs=jobs, verbose=True).update(corpus, new)
            with suppress(InputError):  # A damaged corpus of last month must not cost the update.
                _warn_of_overlap(read, open_corpus(model, (), None, fitted))
            results.write(updated, corpus, edited=True)
    print_moves(updated)
    if updated.mixes_topics:
        print("The sizes, the tables and the report describe the new documents.")
    else:
        print("The tables and the report describe the new documents, and the sizes all so far.")
    print(with_options(f"\n{updated.convergence()}"))
    print(results)


def _warn_of_overlap(new: "Corpus", last: "Corpus | None") -> None:
    from bayestopics.corpus.copies import are_in

    if last is None:
        return
    repeated = new.lengths * are_in(new, last)
    if repeated.sum() > _USUAL_REPEATS * new.lengths.sum():
        warnings.warn(
            f"the model had just learned the same words as in {(repeated > 0).sum():,} of these "
            "documents, which now count twice. If the files overlap, update the earlier model "
            "again, and choose the new rows with --where",
            stacklevel=1,
        )


def print_moves(model: "TopicModel") -> None:
    """Print each topic, with its similarity to what it was before a refit or an update."""
    table, moves = model.overview(_WORDS_SHOWN, as_written=True), model.moves_
    table.insert(len(table.columns) - 1, "similarity", moves["similarity"])
    is_lost = moves["earlier_name"] != model.topic_names_[: len(moves)]
    table.insert(len(table.columns) - 1, "was", moves["earlier_name"].where(is_lost))
    show(table[~model.empty_topics_ | table["was"].fillna("").astype(bool)], {"size": PERCENT})
    print(plain(f"\n{model.edits_[-1]}"))
    print("Similarity is to the earlier topic of that number: 1 is unmoved, and below 0.7 another.")
    if n_unused := int(model.empty_topics_[len(moves) :].sum()):
        print(f"Not shown, as they stayed empty: {n_unused} of the new topics.")
