"""BibTeX and BibLaTeX."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.references import Entry, references
from bayestopics.reading.source import Source
from bayestopics.reading.tabular.records import Table

_TAGS = {
    "id": ("@key",),
    "title": ("title",),
    "abstract": ("abstract",),
    "year": ("year", "date"),
    "journal": ("journal", "journaltitle", "booktitle"),
    "authors": ("author",),
    "keywords": ("author_keywords", "keywords"),
    "doi": ("doi",),
    "type": ("@type",),
}
# Comments may come first, and Scopus writes two bare lines.
_START = re.compile(
    r"(?:\s*+%.*\n)*+(?:\s*+[^@,\n]{1,60}\n){0,2}\s*+"
    r"@(?:(?i:comment|preamble|string)\s*[{(]|[A-Za-z]+\s*[{(][^,\n]*,\s*[\w-]+\s*=)"
)
_ACCENTED = (
    r"""\\(?:[`'^"~=.]|[Hbcdkrtuv](?![A-Za-z]))\s*(?:\{\\?[A-Za-z]?\s*\}|\\[ij]\b ?|[A-Za-z])"""
)
_MARKUP = re.compile(_ACCENTED + r"|\\[A-Za-z]+\s*|\\.|[{}$~]|--+|``|''")

logging.getLogger("bibtexparser").addHandler(logging.NullHandler())  # We raise what it logs.


def is_marked(source: Source) -> bool:
    """Tell a first entry."""
    return bool(_START.match(source.head))


def read(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read every entry, also one whose key is used twice."""
    return references(source, _entries(source), _TAGS, notes)


def _entries(source: Source) -> Iterator[Entry]:
    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string

    for block in parse_string(re.sub(r"\r\n?", "\n", source.whole_text())).blocks:
        number = (block.start_line or 0) + 1
        while isinstance(block, model.ParsingFailedBlock):
            if block.ignore_error_block is None:
                cause = getattr(block.error, "abort_reason", block.error)
                raise InputError(f"{source.name}, line {number}: not valid BibTeX: {cause}".strip())
            block = block.ignore_error_block
        if isinstance(block, model.Entry):
            fields = {field.key.lower(): [_plain(str(field.value))] for field in block.fields}
            yield number, fields | {"@key": [block.key.strip()], "@type": [block.entry_type]}


def _plain(latex: str) -> str:
    """Turn one command at a time: abstracts are seldom valid LaTeX, with their bare % and $."""
    text = _MARKUP.sub(lambda found: _character(found[0]), latex)
    return " ".join(unicodedata.normalize("NFC", text).split()).strip('"')


@cache
def _character(markup: str) -> str:
    """Return what a command stands for. One that formats its argument stands for nothing."""
    from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

    if markup in "{}$":
        return ""
    if markup[0] == "\\" and not re.fullmatch(_ACCENTED, markup):
        spec = get_default_latex_context_db().get_macro_spec(markup[1:].strip() or " ")
        symbol = spec and spec.simplify_repl
        return symbol if isinstance(symbol, str) and (symbol == "%" or "%" not in symbol) else ""
    return str(LatexNodes2Text().latex_to_text(markup))
