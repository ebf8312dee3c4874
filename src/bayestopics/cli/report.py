"""`bayestopics report`: the page for a saved model."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from bayestopics.cli.folder import CORPUS, MODEL, REPORT, open_corpus, open_model
from bayestopics.cli.outputs import protect_inputs, safely
from bayestopics.cli.reading import Reading
from bayestopics.cli.reporting import Reporting
from bayestopics.cli.results import Results
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError


def report(
    model: Path,
    /,
    *inputs: str,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    reporting: Reporting | None = None,
    reading: Reading | None = None,
) -> None:
    """Write the report of a saved model: one HTML file that needs no server.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    inputs
        Its own documents, or new ones. By default, the corpus that fit left beside it.
    output
        The file, or a folder for report.html. By default, the model's folder.
    """
    from bayestopics.report.groupings import check_columns

    folder = model if model.is_dir() else model.parent
    output = output or folder
    if output.is_dir() or not output.suffix:
        output /= REPORT
    protect_inputs([model, folder / MODEL, folder / CORPUS, *inputs], [output])
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page: end {output} in .html")
    fitted = open_model(model)
    corpus = open_corpus(model, inputs, reading, fitted)
    given = reporting or Reporting()
    if given.columns() and corpus is None:
        raise InputError("columns need the documents: name their file after the model")
    if corpus is not None:
        check_columns(corpus, given.columns())
    is_old = inputs and fitted.result_.baseline is None
    training = open_corpus(model, (), None, fitted) if is_old else None
    lacks = ", without the documents: no quotations, coherence or groups" * (corpus is None)
    is_own = model.is_dir() or model.name == MODEL
    if is_own and output.parent.resolve() / output.name == folder.resolve() / REPORT:
        results = Results(folder, given, source=folder)
        results.write_report(fitted, corpus, training=training)
        print(f"{results}{lacks}")
        if given.quotes is False and corpus is not None and next(corpus.chunks()).excerpts:
            print("Pass on the page alone: the other results hold text until `fit --no-quotes`.")
        return
    own = Reporting.of(model)
    options = given.over(Reporting.of_page(output).privacy(), own if is_own else own.privacy())
    with safely(output) as scratch:
        options.write(fitted, scratch, corpus, training=training)
    print(plain(f"Wrote {output}{lacks}"))
