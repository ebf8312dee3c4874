"""The table of formats. A new one is a file in this folder, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from bayestopics.corpus.exports import SUFFIXES as EXPORTED
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats import (
    delimited,
    json_records,
    lines,
    matrices,
    pairs,
    parquet,
    triples,
    workbooks,
)
from bayestopics.reading.source import Source


@dataclass(frozen=True)
class Format:
    """How to know a kind of file, and how to read it.

    `read` returns what the file `holds`: a `Table` of records, or a `Corpus` of counts. It may add
    notes for the summary. A file that `is_marked` is of this format whatever its name. Then the
    `suffixes` decide, and last `is_likely`, which is asked of each format in the table's order.
    """

    name: str
    holds: Literal["records", "counts"]
    read: Callable[[Source, FileOptions, list[str]], Any]
    suffixes: tuple[str, ...] = ()
    is_marked: Callable[[Source], bool] = lambda source: False
    is_likely: Callable[[Source, FileOptions], bool] = lambda source, options: False
    is_binary: bool = False


_ROWS = [
    Format(
        "xlsx", "records", workbooks.read, workbooks.SUFFIXES, workbooks.is_marked, is_binary=True
    ),
    Format(
        "parquet", "records", parquet.read, (".parquet", ".pq"), parquet.is_marked, is_binary=True
    ),
    Format("npz", "counts", matrices.read_npz, (".npz",), matrices.is_npz, is_binary=True),
    Format("mat", "counts", matrices.read_mat, (".mat",), matrices.is_mat, is_binary=True),
    Format("mm", "counts", triples.read_mm, EXPORTED["mm"], is_likely=triples.is_mm),
    Format("uci", "counts", triples.read_uci, EXPORTED["uci"], is_likely=triples.is_uci),
    Format("ldac", "counts", pairs.read_ldac, EXPORTED["ldac"], is_likely=pairs.is_ldac),
    Format("svmlight", "counts", pairs.read_svmlight, pairs.SUFFIXES, is_likely=pairs.has_pairs),
    Format("mallet", "records", lines.read_mallet, (".mallet",), is_likely=lines.is_mallet),
    Format("json", "records", json_records.read, (".json",), is_likely=json_records.is_likely),
    Format("jsonl", "records", json_records.read, (".jsonl", ".ndjson")),
    Format("csv", "records", delimited.read, delimited.SUFFIXES, is_likely=delimited.is_likely),
    Format("lines", "records", lines.read_lines),
]
FORMATS = {format.name: format for format in _ROWS}
FORMAT_OF_SUFFIX = {suffix: format for format in _ROWS for suffix in format.suffixes}
