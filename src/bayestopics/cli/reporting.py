"""The options for what results show, and how a folder remembers them."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from cyclopts import Group, Parameter

from bayestopics.cli.folder import CORPUS, MODEL, REPORT
from bayestopics.cli.terminal import plain
from bayestopics.errors import InputError
from bayestopics.storage.atomic import passing_path
from bayestopics.storage.ledger import Ledger, recover

if TYPE_CHECKING:
    from bayestopics.corpus import Corpus
    from bayestopics.models import TopicModel

_AS_GIVEN = ("title", "formula", "cluster")

Quotes = Annotated[
    bool | None,
    Parameter(help="Whether the documents' text may be shown. By default, as in the folder."),
]


@Parameter(name="*", group=Group("Report", sort_key=0.5))
@dataclass(frozen=True, kw_only=True)
class Reporting:
    """What the results show. A folder keeps these options until it is told otherwise.

    Parameters
    ----------
    quotes
        Quote typical documents (the default). With --no-quotes no result holds their text.
    by
        A column to show prevalence by; repeat it for several. By default, the obvious ones.
    groups
        Show prevalence by group (the default). With --no-groups the report holds no metadata.
    title
        The report's heading.
    formula
        Show the effects of these columns, as `effects` does. By default, the model's covariates.
    cluster
        For those effects: a column whose documents are alike, such as the speaker.
    """

    quotes: bool | None = None
    by: Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)] = ()
    groups: bool | None = None
    title: str | None = None
    formula: str | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        if (self.by or self.formula) and self.groups is False:
            raise InputError(f"give either --{'by' if self.by else 'formula'} or --no-groups")

    @classmethod
    def of(cls, place: Path) -> Self:
        """Return the options of a folder of results, or of the one that holds this file."""
        folder = place if place.is_dir() else place.parent
        recover(folder)
        if options := Ledger.of(folder).options:
            return cls.from_options(options)
        if not (folder / MODEL).exists():
            return cls()
        # A folder with no ledger, as 0.1.0 wrote them, shows its options in its files.
        found = cls.of_page(folder / REPORT)
        return replace(found, quotes=False) if _lost_its_text(folder / CORPUS) else found

    @classmethod
    def of_page(cls, page: Path) -> Self:
        """Return the options that a report was written with, if the file is one."""
        from bayestopics.report.page import options_of

        return cls.from_options((options_of(page) if page.is_file() else None) or {})

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Self:
        """Undo `options`."""
        by = options.get("by")
        return cls(
            quotes=False if options.get("quotes") is False else None,
            by=tuple(by or ()),
            groups=False if by == [] else None,
            **{name: options.get(name) for name in _AS_GIVEN},
        )

    def options(self) -> dict[str, Any]:
        """Return the options as `write_report` takes them."""
        by = [] if self.groups is False else list(self.by) or None
        return {"quotes": self.quotes is not False, "by": by} | {
            name: getattr(self, name) for name in _AS_GIVEN
        }

    def privacy(self) -> Self:
        """Return only the options that leave something out."""
        return type(self)(quotes=self.quotes, groups=self.groups)

    def over(self, *earlier: Self) -> Self:
        """Fill what was not given with the first of the earlier options that has it."""
        given = asdict(self)
        for options in earlier:
            if given["quotes"] is None:
                given["quotes"] = options.quotes
            if given["groups"] is None and not (given["by"] or given["formula"]):
                given |= {"groups": options.groups, "by": options.by}
            given |= {name: getattr(options, name) for name in _AS_GIVEN if given[name] is None}
        if given["groups"] is False:
            given["formula"] = None
        return type(self)(**given)

    def columns(self) -> list[str]:
        """Return the columns that these options name."""
        from bayestopics.covariates import Formula

        in_formula = Formula(self.formula).columns if self.formula else ()
        return [*self.by, *in_formula, *filter(None, [self.cluster])]

    def flags(self) -> list[str]:
        """Return the privacy options as they are typed."""
        return [f"--no-{name}" for name in ("quotes", "groups") if getattr(self, name) is False]

    @contextmanager
    def applied(self, corpus: "Corpus") -> Iterator["Corpus"]:
        """Yield the corpus as results may hold it: with --no-quotes, without any of its text."""
        from bayestopics.corpus import StoredCorpus
        from bayestopics.corpus.corpus import stack, write_pieces
        from bayestopics.corpus.privacy import Withheld
        from bayestopics.storage.scratch import scratch_folder

        if self.quotes is not False or not (withheld := Withheld.of(corpus, self.by)):
            yield corpus
            return
        print(plain(f"Left out for --no-quotes: {withheld}."), file=sys.stderr)
        if not isinstance(corpus, StoredCorpus):
            yield stack(withheld.chunks(corpus))
            return
        with passing_path(scratch_folder() / "private.corpus") as path:
            write_pieces(path, withheld.chunks(corpus))
            yield StoredCorpus(path)

    def within(self, corpus: "Corpus | None") -> Self:
        """Return the options without the columns that a corpus lacks, as remembered ones may be."""
        there = set() if corpus is None else set(next(corpus.chunks()).metadata.columns)
        if there.issuperset(self.columns()):
            return self
        by = tuple(name for name in self.by if name in there)
        groups = bool(by) if self.by else self.groups
        return replace(self, by=by, groups=groups, formula=None, cluster=None)

    def write(self, model: "TopicModel", path: Path, corpus: "Corpus | None", **more: Any) -> None:
        """Write the report."""
        from bayestopics.report import write_report

        write_report(model, path, corpus, **self.within(corpus).options(), **more)


def _lost_its_text(file: Path) -> bool:
    from bayestopics.corpus import StoredCorpus

    try:
        corpus = StoredCorpus(file)
        return corpus.recipe is not None and next(corpus.chunks()).excerpts is None
    except (InputError, OSError):
        return False
