"""`bayestopics transform`: new documents' topic proportions, from a saved model."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bayestopics.cli.folder import open_model, protect_inputs
from bayestopics.cli.reading import Reading
from bayestopics.cli.resources import Memory, Scheduler, client_of
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError


def transform(
    model: Path,
    /,
    *inputs: str,
    output: Annotated[Path, Parameter(name=["--output", "-o"])] = Path("transformed.csv"),
    jobs: int = -1,
    reading: Reading | None = None,
    memory: Memory | None = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the topic proportions of new documents, treating their text as the model's was.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    inputs
        Files, folders, archives or patterns; - for standard input.
    output
        A .csv or .parquet file, or a folder for transformed.csv.
    jobs
        The cores to use; -1 is all.
    """
    from bayestopics.models.tables import document_tables
    from bayestopics.storage.tables import write_table

    memory = memory or Memory()
    if output.is_dir() or not output.suffix:
        output /= "transformed.csv"
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"cannot write {output}: its name must end in .csv or .parquet")
    protect_inputs([model, *inputs], [output])
    with memory.applied(output.parent), client_of(scheduler) as client:
        fitted = open_model(model).set_params(n_jobs=jobs)
        options = {"like": fitted, "n_jobs": jobs}
        with memory.corpus(reading, inputs, shared=bool(scheduler), **options) as corpus:
            output.parent.mkdir(parents=True, exist_ok=True)
            runs = fitted.transform_in_runs(corpus, client)
            write_table(output, document_tables(corpus, runs, fitted.topic_names_))
    print(plain(f"Wrote {output}"))
