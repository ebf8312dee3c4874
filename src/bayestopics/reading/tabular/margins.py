"""The rows at the ends of a table of texts that are no documents: units, and totals."""

import re
from collections.abc import Iterator, Sequence

from bayestopics.reading.raw import as_text
from bayestopics.reading.tabular.records import TOTAL, Record, Table, is_numeral

_UNIT = re.compile(r"\(.{1,20}\)|\[.{1,20}\]|[-–%$€£]")


def without_margins(table: Table, text: Sequence[str], notes: list[str]) -> Iterator[Record]:
    """Yield the records, but for a first one of units and a last one of totals."""
    last: tuple[int, Record] | None = None
    for place, (number, record) in enumerate(table.records):
        if not place and _is_units(record, text):
            notes.append(f"{table.place(number)}: skipped a row of units.")
            continue
        if last:
            yield last[1]
        last = number, record
    if last and _is_totals(last[1]):
        notes.append(f"{table.place(last[0])}: skipped a row of totals.")
    elif last:
        yield last[1]


def _filled(record: Record) -> dict[str, str]:
    return {name: text for name, cell in record.items() if (text := as_text(cell).strip())}


def _is_units(record: Record, text: Sequence[str]) -> bool:
    cells = _filled(record)
    are_units = all(map(_UNIT.fullmatch, cells.values()))
    return bool(cells) and cells.keys().isdisjoint(text) and are_units


def _is_totals(record: Record) -> bool:
    label, *sums = _filled(record).values() or [""]
    return bool(TOTAL.fullmatch(label) and sums) and all(map(is_numeral, sums))
