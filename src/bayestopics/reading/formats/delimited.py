"""CSV and its kin, whatever their separator."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, takewhile
from typing import Any

from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.source import MAX_DOCUMENT_BYTES, Source
from bayestopics.reading.tabular.grids import TEXT_NAMES, Row, Table, column_key, from_grid

SUFFIXES = (".csv", ".tsv", ".tab")
_SAMPLE_CHARACTERS = 10_000
_NO_SEPARATOR = "\uffff"


def is_likely(source: Source, options: FileOptions) -> bool:
    """Tell rows of equal width, which have tabs or come under a row of short names."""
    if options.is_table_asked or options.text or options.id:
        return True
    settings = dialect(source, options)
    try:
        rows = [row for row in csv.reader(source.first_lines, **settings) if any(row)]
    except csv.Error:
        return False
    # A title may come first, and the sample may end in mid-row.
    rows = list(dropwhile(lambda row: len(row) < 2, rows[:5])) + rows[5:]
    widths = {len(row) for row in rows[: max(2, len(rows) - 1)]}
    if len(rows) < 2 or len(widths) > 1 or widths == {1}:
        return False
    has_names = all(len(cell.split()) < 4 and not cell.startswith(" ") for cell in rows[0])
    return has_names or (settings["delimiter"] == "\t" and bool(rows[0][0]))


def read(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read a table whose cells stay exactly as typed."""
    settings = dialect(source, options)
    rows = _rows(source, settings)
    if settings["delimiter"] == "\t" and options.quote is None:
        rows = map(partial(_unswallowed, source.name), rows)
    return from_grid(source.name, "line", rows, options, notes)


def _unswallowed(name: str, row: Row) -> Row:
    """Refuse whole rows inside one cell: two stray quotes, far into a file that quotes nothing."""
    number, cells = row
    text = "\t".join(cells)
    if "\n" in text and {line.count("\t") for line in text.split("\n")} == {len(cells) - 1} != {0}:
        raise InputError(
            f"{name}, line {number}: a quoted cell holds what look like whole rows. "
            "Use --quote none if they are rows, or --quote '\"' if they are not"
        )
    return row


def dialect(source: Source, options: FileOptions) -> dict[str, Any]:
    """Return the arguments of `csv.reader` for this file."""
    from clevercsv import Sniffer

    lines = [line for line in source.first_lines if line.strip()]
    # Excel's own way to state the separator.
    stated = re.fullmatch(r'"?sep=(.)"?\r?\n?', lines[0]) if lines else None
    given = options.delimiter or (stated and stated[1])
    candidates = given or ",;\t|"
    sample = _shape("".join(lines[bool(stated) :]), candidates)
    sniffed = Sniffer().sniff(sample, delimiters=list(candidates))
    usual = "\t" if source.suffix == ".tsv" else ","
    delimiter = given or (sniffed and sniffed.delimiter) or usual
    if not given and _is_one_column(lines, delimiter, options):
        delimiter = _NO_SEPARATOR
    # Files separated by tabs often use no quoting, so that a quote in them is only a quote.
    is_unquoted = delimiter == "\t" and '"' in sample and not (sniffed and sniffed.quotechar == '"')
    quote = options.quote or ("none" if is_unquoted else '"')
    header = next((line for line in source.first_lines if delimiter in line), "")
    return {
        "delimiter": delimiter,
        "quotechar": None if quote == "none" else quote,
        "quoting": csv.QUOTE_NONE if quote == "none" else csv.QUOTE_MINIMAL,
        "escapechar": "\\" if sniffed and sniffed.escapechar == "\\" and '\\"' in sample else None,
        "skipinitialspace": header.count(f"{delimiter} ") == header.count(delimiter) > 0,
    }


def _shape(text: str, separators: str) -> str:
    """Keep only the punctuation that a dialect is made of: a long URL would stall the sniffer."""
    content = f"[^{re.escape(separators)}\"'\\\\\r\n]+"
    shape = re.sub(content, lambda run: "1" if run[0].isdecimal() else "x", text[: 2**20])
    return shape[:_SAMPLE_CHARACTERS]


def _is_one_column(lines: list[str], delimiter: str, options: FileOptions) -> bool:
    """Tell texts under a lone name, which people type without quoting their commas."""
    if not lines or delimiter in lines[0]:
        return False
    if column_key(lines[0].strip().strip('"')) in map(
        column_key, options.text_columns or TEXT_NAMES
    ):
        return True
    # Under a title instead, the next lines would be a header and rows, all with the separator.
    below = list(takewhile(lambda line: not line.count('"') % 2, lines[5:]))
    return sum(delimiter not in line for line in below) > max(1, len(below) / 4)


def _rows(source: Source, dialect: dict[str, Any]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    # Without `strict`, a quote left open would swallow the documents after it.
    reader = csv.reader(source.lines(), strict=True, **dialect)
    number = 1
    try:
        for cells in reader:
            if number > 1 or not (cells and cells[0].startswith("sep=")):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {number}: a quote is left open or misplaced ({error}). "
            "If the file is whole and does not quote its cells, use --quote none"
        ) from None
