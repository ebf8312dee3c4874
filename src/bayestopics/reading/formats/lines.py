"""Text files with a document on each line: bare, or after an id and a label as MALLET has it."""

import re
from collections.abc import Iterator

from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.count_files import malformed
from bayestopics.reading.source import Source
from bayestopics.reading.tabular.grids import Record, Table


def read_lines(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read every line. A blank one is an empty document, so that ids are line numbers."""

    def records() -> Iterator[tuple[int, Record]]:
        last = 0
        for number, line in enumerate(source.lines(), 1):
            if line.strip():
                yield from ((blank, {"text": ""}) for blank in range(last + 1, number))
                yield number, {"text": line.rstrip("\r\n")}
                last = number

    notes.append("Each line is one document.")
    return Table(source.name, "line", records())


def read_mallet(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read lines of an id, a label and a text."""

    def records() -> Iterator[tuple[int, Record]]:
        for number, line in enumerate(source.lines(), 1):
            if line.strip():
                fields = _fields(line)
                if len(fields) < 2:
                    raise malformed(source, number, line, "ID LABEL TEXT")
                yield number, dict(zip(("id", "label", "text"), [*fields, ""], strict=False))

    notes.append("Each line is an id, a label and a text, as in MALLET.")
    return Table(source.name, "line", records())


def _fields(line: str) -> list[str]:
    line = line.strip("\r\n")
    return line.split("\t", 2) if line.count("\t") > 1 else line.split(None, 2)


def is_mallet(source: Source, options: FileOptions) -> bool:
    """Tell lines with no header that start with an id, and then a label that recurs."""
    wants_own_names = not {*options.text_columns, options.id or "id"} <= {"id", "label", "text"}
    if options.is_table_asked or wants_own_names:
        return False
    lines = source.filled_lines
    rows = [_fields(line) for line in lines]
    if len(rows) < 2 or min(map(len, rows)) < 2 or len(rows[0]) < 3:
        return False
    ids, labels = {row[0] for row in rows}, [row[1] for row in rows]
    if any(" " in name.strip() or '"' in name or name.endswith((".", ")", ":")) for name in ids):
        return False
    is_numbered = all(re.search(r"\d", name) for name in ids)
    tabs = [line.count("\t") for line in lines]
    if min(tabs) > 1:
        is_headless = " " in rows[0][2].strip() and (is_numbered or labels[0] in labels[1:])
        return min(tabs) == 2 and is_headless
    are_ids = is_numbered and len(ids) == len(rows) and not re.search("[,;]", "".join(ids))
    return are_ids and not any(tabs) and len(set(labels)) <= len(rows) / 3
