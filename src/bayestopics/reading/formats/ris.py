"""RIS, as Scopus, Ovid, EBSCO, ProQuest, EndNote and Zotero export it."""

import re

from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.references import Entry, references, tagged
from bayestopics.reading.source import Source, starts_like
from bayestopics.reading.tabular.records import Table

# The format's two editions have different tags, and exports mix them.
_TAGS = {
    "id": ("ID",),
    "title": ("TI", "T1", "CT"),
    "abstract": ("AB", "N2"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("JF", "T2", "JO", "JA", "J2", "BT"),
    "authors": ("AU", "A1"),
    "keywords": ("KW",),
    "doi": ("DO",),
    "type": ("TY",),
}
# A few lines on the provider may come first.
_START = re.compile(r"(?:.{0,300}\n){0,12}?\s*+TY( {1,2})- ?\w[\w ]*\n\s*[A-Z][A-Z\d] {1,2}-")
is_marked = starts_like(_START)


def read(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read the records from TY to ER."""
    start = _START.match(source.head)
    gap = " {1,2}" if start and start[1] == " " else "  "
    tag_line = re.compile(rf"\s*([A-Z][A-Z\d])(?:{gap}-|(?<=ER) *-?\s*$)")
    entries = tagged(source, tag_line, "TY", "ER", lists=("KW", "AU", "A1"))
    return references(source, map(_titled, entries), _TAGS, notes)


def _titled(entry: Entry) -> Entry:
    """BT is the title of a whole book or an unpublished work, and else that of the book around."""
    _, fields = entry
    is_whole = fields.get("TY", [""])[0].upper() in ("BOOK", "EBOOK", "EDBOOK", "UNPB")
    if is_whole and "BT" in fields and fields.keys().isdisjoint(_TAGS["title"]):
        fields["TI"] = fields.pop("BT")
    return entry
