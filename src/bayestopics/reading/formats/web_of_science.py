"""The two text exports of Web of Science: tab-delimited, and tagged ("plain text")."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.delimited import rows_of
from bayestopics.reading.formats.dialects import Dialect
from bayestopics.reading.formats.references import Entry, references, tagged
from bayestopics.reading.source import Source, starts_like
from bayestopics.reading.tabular.headers import from_grid
from bayestopics.reading.tabular.records import Table

_TAGS = {
    "id": ("UT",),
    "title": ("TI",),
    "abstract": ("AB",),
    "year": ("PY", "EA", "EY"),  # An article in early access has no PY.
    "journal": ("SO",),
    "authors": ("AF", "AU"),
    "keywords": ("DE",),
    "keywords plus": ("ID",),
    "doi": ("DI",),
    "type": ("DT",),
}
_TAG_LINE = re.compile(r"([A-Z][A-Z\d])(?: |\s*$)")
_TAGGED = r"\s*+(FN .*\n\s*VR \d|PT [A-Z] *\n\s*[A-Z][A-Z\d] )"
_DELIMITED = r"\s*+(?=.*\bTI\b)(?=.*\b(PT|UT)\b)[A-Z\d]{2}(\t[A-Z\d]{2,5})+\t* *\n"
is_marked = starts_like(f"{_TAGGED}|{_DELIMITED}")


def read(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read either export."""
    if "".join(source.filled_lines[:1]).count("\t") > 1:
        return references(source, _rows(source, options, notes), _TAGS, notes)
    entries = tagged(source, _TAG_LINE, "PT", "ER", lists=("AU", "AF", "BA", "BE", "C1", "CR"))
    return references(source, entries, _TAGS, notes)


def _rows(source: Source, options: FileOptions, notes: list[str]) -> Iterator[Entry]:
    """No cell is in quotes, though a title may start with one."""
    rows = rows_of(source.name, source.lines(), Dialect("\t", quote=None))
    table = from_grid(source.name, "line", rows, replace(options, header=True), notes)
    for number, record in table.records:
        yield number, {tag: [cell.strip()] for tag, cell in record.items()}
