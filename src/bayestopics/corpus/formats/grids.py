"""From rows of cells to records: finding the header of a table as people really save it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from bayestopics.corpus.formats.options import FileOptions
from bayestopics.corpus.text.words import fold
from bayestopics.errors import InputError

Row = tuple[int, list[str]]
Record = dict[str, Any]
TEXT_NAMES = ("text", "body", "content", "review", "comment", "abstract", "message", "tweet")
_FIRST_ROWS = 200
_MAX_TITLE_ROWS = 20
_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?\s*")


@dataclass(frozen=True)
class Table:
    """Records, each with its line or row number. A record may lack its blank cells."""

    name: str
    unit: str
    records: Iterator[tuple[int, Record]]

    def place(self, number: int) -> str:
        """Name a record in a message."""
        return f"{self.name}, {self.unit} {number}"


def column_key(name: str) -> str:
    """Return a column's name as it is compared: whatever its case and its spaces."""
    return " ".join(fold(name).replace("_", " ").split())


def is_numeral(cell: str) -> bool:
    """Tell a cell that holds a number."""
    return len(cell) < 40 and _NUMBER.fullmatch(cell) is not None


def distinct_names(header: Iterable[str]) -> list[str]:
    """Name the unnamed columns by their place, and number a name's later uses."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = cell.strip() or f"column{place}"
        while name in names:
            name = f"{name}.{place}"
        names[name] = None
    return list(names)


def from_grid(
    name: str, unit: str, rows: Iterable[Row], options: FileOptions, notes: list[str]
) -> Table:
    """Return the records below the header. A wholly blank row is not a record."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    first = list(islice(filled, _FIRST_ROWS))
    if not first:
        raise InputError(f"{name} is empty")
    at = 0 if options.header is False else _header_position(first, options)
    if at:
        notes.append(f"{name}: skipped the title above {unit} {first[at][0]}.")
    number, header = first[at]
    if _is_header(f"{name}, {unit} {number},", header, first[at + 1 :], options):
        at += 1
    else:
        notes.append(f"{name} has no header: its columns are column1, column2 and so on.")
        header = [""] * max(len(cells) for _, cells in first)
    return Table(name, unit, _records(f"{name}, {unit}", header, chain(first[at:], filled)))


def _records(where: str, header: list[str], rows: Iterable[Row]) -> Iterator[tuple[int, Record]]:
    names = distinct_names(header)
    unnamed = [name for name, cell in zip(names, header, strict=True) if not cell.strip()]
    for number, cells in rows:
        if cells == header:  # Where files were joined end to end.
            continue
        if any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{where} {number}: the row has {len(cells)} cells and the header has "
                f"{len(names)}. Text that holds the separator must be in quotes; name the "
                "separator with --separator, or use --format lines for a document per line"
            )
        record = dict(zip(names, chain(cells, [""] * (len(names) - len(cells))), strict=False))
        for name in unnamed:
            if not record[name].strip():
                del record[name]
        yield number, record


def _filled(cells: list[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if cell.strip()]


def _header_position(rows: list[Row], options: FileOptions) -> int:
    """Return the row that names the text, or else the first that does not stop short as a title."""
    ends = sorted(_filled(cells)[-1] for _, cells in rows)
    # A few broken rows do not set the table's width.
    last = ends[len(ends) * 3 // 4]
    top = [cells for _, cells in rows[:_MAX_TITLE_ROWS]]
    wanted = set(map(column_key, options.text_columns)) or {"text", "word"}
    for at, cells in enumerate(top):
        if not wanted.isdisjoint(map(column_key, cells)):
            return at
        # Without a name to go by, only a row with gaps, or a lone cell, can be above the header.
        if not options.text_columns and (at > 4 or len(_filled(cells)) > max(1, last)):
            break
    for at, filled in enumerate(map(_filled, top)):
        if filled[-1] >= last or len(filled) > (last + 1) / 2:
            return at
    return 0


def _is_header(place: str, header: list[str], below: list[Row], options: FileOptions) -> bool:
    """Tell names from a first document, which must not be lost as a header."""
    if options.header is not None:
        return options.header
    names = {*map(column_key, options.text_columns), *TEXT_NAMES}
    if not names.isdisjoint(map(column_key, header)):
        return True
    columns = [[row[at] for _, row in below if at < len(row)] for at in range(len(header))]
    pairs = [(cell, column) for cell, column in zip(header, columns, strict=True) if cell.strip()]
    numeric = [
        is_numeral(cell) for cell, column in pairs if column and all(map(is_numeral, column))
    ]
    if numeric:
        return not all(numeric)
    # Every cell of a column of dates or ids has a digit, and its name has none.
    if any(
        column and all(map(_DIGIT.search, column)) and not _DIGIT.search(cell)
        for cell, column in pairs
    ):
        return True
    is_repeated = any(row == header for _, row in below)
    if not is_repeated and any(column.count(cell) > 1 for cell, column in pairs):
        return False
    # A survey's questions are long too, but they end as questions do.
    prose = [cell for cell, _ in pairs if _is_prose(cell) and cell.strip()[-1] not in "?:？"]
    if prose:
        raise InputError(
            f"{place} could be a header or a document ({prose[0][:60]!r}): "
            "say which with --header or --no-header"
        )
    return True


def _is_prose(cell: str) -> bool:
    return len(cell.split()) > 4 or len(cell.encode()) > 50
