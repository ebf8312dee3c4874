"""`bayestopics report`: the page for a saved model, and the options that `fit` shares."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from bayestopics.cli.folder import CORPUS, MODEL, REPORT, open_corpus, open_model, protect_inputs
from bayestopics.cli.reading import Reading
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel


@Parameter(name="*", group=Group("Report", sort_key=0.5))
@dataclass(frozen=True, kw_only=True)
class Reporting:
    """What the report shows.

    Parameters
    ----------
    quotes
        Quote the start of typical documents. With --no-quotes no result holds their text.
    by
        A column to show prevalence by; repeat it for several. By default, the obvious ones.
    groups
        Show prevalence by group. With --no-groups the report holds no metadata.
    title
        The report's heading.
    """

    quotes: bool = True
    by: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = ()
    groups: bool = True
    title: str | None = None

    def check(self, corpus: "Corpus") -> None:
        """Raise now for a column that the report could not use once the fit is done."""
        from bayestopics.report.groupings import check_columns

        check_columns(corpus, self._columns() or ())

    def write(self, model: "TopicModel", path: Path, corpus: "Corpus | None") -> None:
        """Write the report."""
        from bayestopics.report import write_report

        write_report(model, path, corpus, quotes=self.quotes, by=self._columns(), title=self.title)

    def _columns(self) -> tuple[str, ...] | None:
        if self.by and not self.groups:
            raise InputError("give either --by or --no-groups")
        return (self.by or None) if self.groups else ()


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
        The documents that it was fitted to. By default, the corpus that fit left beside it.
    output
        The file, or a folder for report.html. By default, the model's folder.
    """
    folder = model if model.is_dir() else model.parent
    output = output or folder
    if output.is_dir() or not output.suffix:
        output /= REPORT
    protect_inputs([model, folder / MODEL, folder / CORPUS, *inputs], [output])
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page: end {output} in .html")
    fitted = open_model(model)
    corpus = open_corpus(model, inputs, reading, fitted)
    output.parent.mkdir(parents=True, exist_ok=True)
    (reporting or Reporting()).write(fitted, output, corpus)
    lacks = ", without the documents: no quotations, coherence or groups" * (corpus is None)
    print(plain(f"Wrote {output}{lacks}"))
