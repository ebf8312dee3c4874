"""Telling a file's format: by its first bytes, then by its name, then by its first lines."""

import csv
import re
import zipfile
from itertools import dropwhile, takewhile

from bayestopics.corpus.shards import HEADER
from bayestopics.reading.formats.delimited import dialect
from bayestopics.reading.formats.lines import looks_like_mallet
from bayestopics.reading.formats.options import FileOptions
from bayestopics.reading.source import NotTextError, Source, refuse_foreign

FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "xlsx"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".ldac", ".lda-c", ".blei"], "ldac"),
    **dict.fromkeys([".svmlight", ".libsvm", ".svm"], "svmlight"),
    **dict.fromkeys([".mm", ".mtx"], "mm"),
    **{f".{name}": name for name in ("json", "mallet", "uci", "npz", "mat")},
}
_PAIRS = re.compile(r"\s*([-+.,\d]+)((?:\s+(?:qid|\d+):\S+)*+)\s*(?:#.*)?", re.DOTALL)
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{"\[])')


def container_of(source: Source) -> str | None:
    """Return "zip", "tar" or "corpus" for a file that holds others, or a binary format, or None."""
    if source.start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with source.open_seekable() as file:
            return _zip_format(source, zipfile.ZipFile(file).namelist())
    if source.start[257:262] == b"ustar" or source.suffix in (".tar", ".tgz"):
        return "tar"
    if source.start.startswith(b"PAR1\x15"):
        return "parquet"
    return "mat" if re.match(rb"MATLAB \d\.\d MAT-file", source.start) else None


def _zip_format(source: Source, names: list[str]) -> str:
    if any(name.startswith("xl/workbook.") for name in names) or source.suffix == ".ods":
        return "xlsx"
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise NotTextError(source.name, "a Word, PowerPoint or e-book file")
    if any(name.endswith(".npy") for name in names):
        if HEADER in names:
            return "corpus"
        if all(name.endswith(".npy") for name in names):
            return "npz"
    return "zip"


def format_of(source: Source, options: FileOptions) -> str:
    """Return the format of a file that is not an archive."""
    named = options.format or container_of(source) or FORMAT_OF_SUFFIX.get(source.suffix)
    # Web sites hand out text files named .xls.
    if named in ("parquet", "npz", "mat") or (named == "xlsx" and b"\0" in source.start):
        return named
    refuse_foreign(source.name, source.start)
    if options.format:
        return options.format
    lines = [line for line in source.first_lines if line.strip()]
    is_table_asked = options.separator or options.layout or options.header is not None
    wants_own_names = not {*options.text_columns, options.id or "id"} <= {"id", "label", "text"}
    could_be_mallet = named is None or source.suffix in (".tsv", ".tab")
    if named is None and (found := _count_format(source, lines)):
        return found
    if could_be_mallet and not (is_table_asked or wants_own_names) and looks_like_mallet(lines):
        return "mallet"
    if named:
        return "csv" if named == "xlsx" else named
    if _JSON.match("".join(lines[:3])):
        return "json"
    if is_table_asked or options.text or options.id or _looks_like_table(source, options):
        return "csv"
    return "lines"


def _count_format(source: Source, lines: list[str]) -> str | None:
    if lines and lines[0].lower().startswith("%%matrixmarket"):
        return "mm"
    lines = [line for line in lines if not line.startswith("#")]
    is_sized = len(lines) > 2 and all(line.strip().isdecimal() for line in lines[:3])
    if is_sized or source.plain_name.startswith("docword."):
        return "uci"
    # Only the first lines are asked, so that a broken one further on gets its format's message.
    matches = [_PAIRS.fullmatch(line) for line in lines]
    good = list(takewhile(bool, matches))
    if not any(match and match[2] for match in good):
        return None
    is_counted = [match[1] == str(len(match[2].split())) for match in good if match]
    # A label would seldom be the number of pairs, and the last line may have been cut short.
    is_ldac = is_counted[0] and sum(is_counted) >= 0.9 * (len(is_counted) - 1)
    return "ldac" if is_ldac else "svmlight"


def _looks_like_table(source: Source, options: FileOptions) -> bool:
    """Tell rows of equal width, which have tabs or come under a row of short names."""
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
