"""PubMed's own format, also known as MEDLINE and as NBIB."""

import re

from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.references import references, tagged
from bayestopics.reading.source import Source, starts_like
from bayestopics.reading.tabular.records import Table

_TAGS = {
    "id": ("PMID",),
    "title": ("TI", "BTI", "TT"),
    "abstract": ("AB", "OAB"),
    "year": ("DP",),
    "journal": ("JT", "TA"),
    "authors": ("FAU", "AU", "CN"),
    "keywords": ("OT", "MH"),
    "doi": ("LID", "AID"),
    "type": ("PT",),
}
_TAG_LINE = re.compile(r"(?=.{4}-(?:\s|$))([A-Z]{2,4}) *-")
# The records of PubMed Central start with its own number.
_START = re.compile(r"\s*+(PMID(?=- *\d+\s*\n)|PMC(?= - PMC\d))")
is_marked = starts_like(_START)


def read(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read records whose tags are padded to four letters."""
    start = _START.match(source.head)
    entries = tagged(source, _TAG_LINE, start[1] if start else "PMID", None, lists=())
    return references(source, entries, _TAGS, notes)
