"""`bayestopics fit`: from documents to a folder of results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bayestopics.cli.folder import (
    CORPUS,
    DOCUMENTS,
    MODEL,
    REPORT,
    TOPICS,
    open_model,
    protect_inputs,
)
from bayestopics.cli.modelling import Modelling
from bayestopics.cli.reading import Reading
from bayestopics.cli.report import Reporting
from bayestopics.cli.resources import Memory, Scheduler, client_of
from bayestopics.cli.terminal import plain
from bayestopics.cli.topics import WORDS_IN_FILE, print_topics
from bayestopics.errors import InputError
from bayestopics.wording import with_options

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

_RESULTS = (MODEL, TOPICS, DOCUMENTS, REPORT, CORPUS)


def fit(
    *inputs: str,
    topics: Annotated[int, Parameter(name=["--topics", "-k"])] = 20,
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("out"),
    documents: Literal["csv", "parquet"] = "csv",
    go_on: Annotated[bool, Parameter(name="--continue", negative=(), show_default=False)] = False,
    modelling: Modelling | None = None,
    reading: Reading | None = None,
    reporting: Reporting | None = None,
    memory: Memory | None = None,
    scheduler: Scheduler = None,
) -> None:
    """Fit a topic model, print its topics, and write the results to a folder.

    An interrupted fit goes on from its checkpoint when the same command is run again.

    Parameters
    ----------
    inputs
        Files, folders, archives or patterns; - for standard input; example:scipy for a trial.
    topics
        The number of topics.
    output
        The folder for the results.
    documents
        The format of the table with a row for each document.
    go_on
        Take the finished fit in the output folder on to a higher --max-iter.
    """
    from bayestopics.inference.checkpoint import Checkpoint
    from bayestopics.storage.atomic import check_writable

    modelling, memory = modelling or Modelling(), memory or Memory()
    reporting = reporting or Reporting()
    table = Path(DOCUMENTS).with_suffix(f".{documents}").name
    names = {name: table if name == DOCUMENTS else name for name in _RESULTS}
    model = modelling.build(topics)
    if go_on:
        model = _continuing(open_model(output), model)
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file, and the results need a folder")
    protect_inputs(inputs, [output / name for name in names.values() if name != CORPUS])
    with (
        memory.applied(output),
        client_of(scheduler) as client,
        memory.corpus(reading, inputs, shared=bool(scheduler), n_jobs=modelling.jobs) as corpus,
    ):
        reporting.check(corpus)
        output.mkdir(parents=True, exist_ok=True)
        for name in names.values():
            check_writable(output / name)

        if "n_chains" in model.get_params():
            model.set_params(n_chains=modelling.chains_for(corpus))
        checkpoint = Checkpoint(output)
        model.fit(corpus, checkpoint=checkpoint, client=client)
        paths = {role: output / name for role, name in names.items()}
        _write_results(model, corpus, paths, reporting)
        checkpoint.clear()
    print_topics(model)
    print(with_options(f"\n{model.convergence()}"))
    print(plain(f"Wrote {', '.join(names.values())} in {output}"))


def _continuing(fitted: "TopicModel", wanted: "TopicModel") -> "TopicModel":
    """Return the fitted model, set to run on to the wanted number of iterations."""
    settings = wanted.get_params()
    if type(fitted) is not type(wanted) or "warm_start" not in settings:
        raise InputError("--continue needs the same --model as before, lda or mixture")
    if (settings["max_iter"] or 0) <= fitted.n_iter_:
        raise InputError(f"--continue needs a --max-iter above the {fitted.n_iter_:,} already done")
    fitted.set_params(**settings | {"warm_start": True, "tol": settings["tol"] or 0})
    return fitted


def _write_results(
    model: "TopicModel", corpus: "Corpus", paths: dict[str, Path], reporting: Reporting
) -> None:
    """Replace the earlier results only once all the new ones are written."""
    from bayestopics.models.tables import document_tables
    from bayestopics.storage.atomic import replacing_together
    from bayestopics.storage.tables import write_table

    with replacing_together(paths.values()) as scratches:
        scratch = dict(zip(paths, scratches, strict=True))
        model.save(scratch[MODEL])
        corpus.save(scratch[CORPUS], excerpts=reporting.quotes)
        reporting.write(model, scratch[REPORT], corpus)
        write_table(scratch[TOPICS], model.topics(WORDS_IN_FILE))
        write_table(scratch[DOCUMENTS], document_tables(corpus, model.doc_topic_))
