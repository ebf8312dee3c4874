"""`bayestopics fit`: from documents to a folder of results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from bayestopics.cli.folder import open_model
from bayestopics.cli.modelling import Modelling
from bayestopics.cli.reading import Reading
from bayestopics.cli.reporting import Reporting
from bayestopics.cli.resources import Memory, Scheduler, client_of
from bayestopics.cli.results import Results
from bayestopics.cli.topics import print_topics
from bayestopics.errors import InputError
from bayestopics.wording import with_options

if TYPE_CHECKING:
    from bayestopics.models import TopicModel


def fit(
    *inputs: str,
    topics: Annotated[int, Parameter(name=["--topics", "-k"])] = 20,
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("out"),
    documents: Literal["csv", "parquet"] = "csv",
    report: bool = True,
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
    report
        Write report.html.
    go_on
        Take the finished fit in the output folder on to a higher --max-iter.
    """
    from bayestopics.inference.checkpoint import Checkpoint

    modelling, memory = modelling or Modelling(), memory or Memory()
    model = modelling.build(topics)
    if go_on:
        model = _continuing(open_model(output), model)
    results = Results(
        output,
        reporting,
        inputs=inputs,
        source=output if go_on else None,
        documents=documents,
        report=report,
    )
    with (
        memory.applied(output),
        client_of(scheduler) as client,
        memory.corpus(reading, inputs, shared=bool(scheduler), n_jobs=modelling.jobs) as read,
        results.admitting(read) as corpus,
    ):
        if "n_chains" in model.get_params():
            model.set_params(n_chains=modelling.chains_for(corpus))
        checkpoint = Checkpoint(output)
        model.fit(corpus, checkpoint=checkpoint, client=client)
        results.write(model, corpus)
        checkpoint.clear()
    print_topics(model)
    print(with_options(f"\n{model.convergence()}"))
    print(results)


def _continuing(fitted: "TopicModel", wanted: "TopicModel") -> "TopicModel":
    """Return the fitted model, set to run on to the wanted number of iterations."""
    settings = wanted.get_params()
    if type(fitted) is not type(wanted) or "warm_start" not in settings:
        raise InputError("--continue needs the same --model as before, lda or mixture")
    if (settings["max_iter"] or 0) <= fitted.n_iter_:
        raise InputError(f"--continue needs a --max-iter above the {fitted.n_iter_:,} already done")
    fitted.set_params(**settings | {"warm_start": True})
    return fitted
