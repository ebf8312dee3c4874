"""`bayestopics transform`: new documents' topic proportions, from a saved model."""

from pathlib import Path
from typing import Annotated

from bayestopics.cli.folder import open_with_learned
from bayestopics.cli.novelty import scores_if_possible
from bayestopics.cli.parameters import OUTPUT, Input, Jobs, Model, Quotes
from bayestopics.cli.reading import Reading
from bayestopics.cli.reporting import Reporting
from bayestopics.cli.resources import Memory, Scheduler, client_of
from bayestopics.cli.tables import check_output, write


def transform(
    model: Model,
    /,
    *inputs: Input,
    output: Annotated[Path, OUTPUT] = Path("transformed.csv"),
    quotes: Quotes = None,
    jobs: Jobs = -1,
    reading: Reading = Reading(),
    memory: Memory = Memory(),
    scheduler: Scheduler = None,
) -> None:
    """Write the topic proportions of new documents, treating their text as the model's was.

    Parameters
    ----------
    output
        A .csv, .parquet, .xlsx, .md or .tex file, or a folder for transformed.csv.
    """
    from bayestopics.analysis.new_themes import novelty_note
    from bayestopics.results.document_tables import document_tables

    if output.is_dir() or not output.suffix:
        output /= "transformed.csv"
    check_output(output, [model], inputs)
    privacy = Reporting(quotes=quotes).over(Reporting.of(model))
    with memory.applied(output.parent), client_of(scheduler) as client:
        fitted = open_with_learned(model).set_params(n_jobs=jobs)
        options = {"like": fitted, "n_jobs": jobs}
        with (
            memory.corpus(reading, inputs, client=client, **options) as read,
            privacy.applied(read, fitted) as corpus,
        ):
            novelty = scores_if_possible(model, fitted, corpus, client)
            runs = fitted.transform_in_runs(corpus, client)
            own = privacy.shown(corpus, fitted)
            write(document_tables(corpus, runs, fitted.result_, more=novelty, own=own), output)
    if novelty is not None:
        print(novelty_note(novelty))
