"""CSV and its kin, whatever their separator."""

import csv
from collections.abc import Iterator
from typing import Any

from bayestopics.corpus.formats.grids import Row, Table, from_grid
from bayestopics.corpus.formats.options import FileOptions
from bayestopics.corpus.source import MAX_DOCUMENT_BYTES, Source
from bayestopics.errors import InputError

_SAMPLE_CHARACTERS = 30_000


def read_delimited(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read a table whose cells stay exactly as typed."""
    return from_grid(source.name, "line", _rows(source, dialect(source, options)), options, notes)


def dialect(source: Source, options: FileOptions) -> dict[str, Any]:
    """Return the arguments of `csv.reader` for this file."""
    from clevercsv import Sniffer

    sample = "".join(source.first_lines)[:_SAMPLE_CHARACTERS]
    sniffed = Sniffer().sniff(sample, delimiters=list(options.delimiter or ",;\t|"))
    usual = "\t" if source.suffix == ".tsv" else ","
    delimiter = options.delimiter or (sniffed and sniffed.delimiter) or usual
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


def _rows(source: Source, dialect: dict[str, Any]) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_DOCUMENT_BYTES))
    # Without `strict`, a quote left open would swallow the documents after it.
    reader = csv.reader(source.lines(), strict=True, **dialect)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {number}: a quote is left open or misplaced ({error}). "
            "If the file is whole and does not quote its cells, use --quote none"
        ) from None
