"""The table of formats. A new one is a file in this folder, and a row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from bayestopics.corpus.exports import SUFFIXES as EXPORTED
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats import (
    bibtex,
    delimited,
    json_records,
    lines,
    mail,
    matrices,
    medline,
    ms_word,
    pairs,
    parquet,
    pdf,
    ris,
    statistical,
    subtitles,
    triples,
    web_of_science,
    workbooks,
)
from bayestopics.reading.source import Source

Holds = Literal["records", "counts", "document"]
Reader = Callable[[Source, FileOptions, list[str]], Any]
Test = Callable[[Source], bool]


@dataclass(frozen=True)
class Format:
    """How to know a kind of file, and how to read it.

    `read` returns what the file `holds`: a `Table` of records, a `Corpus` of counts, or the text
    of one document. It may add notes for the summary. A file that `is_marked` is of this format
    whatever its name. Then the `suffixes` decide, and last `is_likely`, in the table's order.
    """

    name: str
    holds: Holds
    read: Reader
    suffixes: tuple[str, ...] = ()
    is_marked: Test = lambda source: False
    is_likely: Callable[[Source, FileOptions], bool] = lambda source, options: False
    is_binary: bool = False


def _binary(name: str, holds: Holds, read: Reader, is_marked: Test, *suffixes: str) -> Format:
    return Format(name, holds, read, suffixes, is_marked, is_binary=True)


_ROWS = [
    _binary("xlsx", "records", workbooks.read, workbooks.is_marked, *workbooks.SUFFIXES),
    _binary("parquet", "records", parquet.read, parquet.is_marked, ".parquet", ".pq"),
    _binary("spss", "records", statistical.read_spss, statistical.is_spss, ".sav", ".zsav", ".por"),
    _binary("stata", "records", statistical.read_stata, statistical.is_stata, ".dta"),
    _binary("sas", "records", statistical.read_sas, statistical.is_sas, ".sas7bdat", ".xpt"),
    _binary("npz", "counts", matrices.read_npz, matrices.is_npz, ".npz"),
    _binary("mat", "counts", matrices.read_mat, matrices.is_mat, ".mat"),
    _binary("pdf", "document", pdf.read, pdf.is_marked, ".pdf"),
    _binary("docx", "document", ms_word.read, ms_word.is_marked, ".docx", ".doc"),
    Format("subtitles", "document", subtitles.read, subtitles.SUFFIXES, subtitles.is_marked),
    Format("email", "document", mail.read_message, (".eml",), mail.is_message),
    Format("mbox", "records", mail.read_mbox, (".mbox", ".mbx"), mail.is_mbox),
    Format("ris", "records", ris.read, (".ris",), ris.is_marked),
    Format("bibtex", "records", bibtex.read, (".bib", ".bibtex"), bibtex.is_marked),
    Format("medline", "records", medline.read, (".nbib", ".medline"), medline.is_marked),
    Format("wos", "records", web_of_science.read, (".ciw", ".isi"), web_of_science.is_marked),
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
