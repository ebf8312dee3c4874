"""The data files of SPSS, Stata and SAS, with their value labels and codes for missing."""

import re
import subprocess
import sys
from collections.abc import Iterator

from bayestopics.errors import as_input_error
from bayestopics.reading.extras import imported
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.variables import cells_of, date_options
from bayestopics.reading.source import Source, starts_like
from bayestopics.reading.tabular.records import Record, Table
from bayestopics.storage.memory import require_memory

_BYTES_PER_CELL = 64
_HEADER_BYTES = 2**25
_PROBE = """import io, sys, pyreadstat
getattr(pyreadstat, sys.argv[1])(io.BytesIO(sys.stdin.buffer.read()), True, output_format="dict")"""
_SAS_MARK = bytes(12) + bytes.fromhex("c2ea8160b31411cf")
_TRANSPORT_MARK = b"HEADER RECORD*******LIB"
is_spss = starts_like(rb"\$FL[23]")  # A system file, compressed or not.
is_stata = starts_like(b"<stata_dta>")  # Before Stata 13 there was no mark.
is_sas = starts_like(b"|".join(map(re.escape, (_SAS_MARK, _TRANSPORT_MARK))))


def read_spss(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read a system file, or a portable one."""
    is_portable = source.suffix == ".por" and not is_spss(source)
    return _read(source, options, notes, "SPSS", "read_por" if is_portable else "read_sav")


def read_stata(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read a data set."""
    return _read(source, options, notes, "Stata", "read_dta")


def read_sas(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read a data set, whose value labels lie in a catalogue beside it, or a transport file."""
    if source.start.startswith(_TRANSPORT_MARK):
        return _read(source, options, notes, "SAS", "read_xport")
    path = source.path
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    catalogue = next((str(file) for file in beside if file.is_file()), None)
    if catalogue:
        notes.append(f"Value labels from {catalogue}.")
    return _read(source, options, notes, "SAS", "read_sas7bdat", catalogue)


def _read(
    source: Source,
    options: FileOptions,
    notes: list[str],
    maker: str,
    reader: str,
    catalogue: str | None = None,
) -> Table:
    library = imported("pyreadstat", "surveys", f"{source.name}, a file of {maker},")
    read = getattr(library, reader)
    given = {"encoding": options.encoding} if options.encoding and reader != "read_por" else {}
    with as_input_error(
        f"{source.name} is damaged, locked, not a file of {maker}, or in another --encoding",
        *(library.ReadstatError, library.PyreadstatError, ValueError, OverflowError),
    ):
        with source.open_seekable() as file:
            _probe(reader, file.read(_HEADER_BYTES))
            file.seek(0)
            _, about = read(file, metadataonly=True, output_format="dict", **given)
            needed = _BYTES_PER_CELL * (about.number_rows or 0) * about.number_columns
            require_memory(needed, f"loading {source.name}", "save only the columns that you need")
            file.seek(0)
            forms = about.original_variable_types
            dates = date_options(maker, forms)
            columns, about = read(file, output_format="dict", **given, **dates)
        labels = about.variable_value_labels
        if catalogue:
            _, formats = library.read_sas7bcat(catalogue)
            named = about.variable_to_label
            labels = {name: formats.value_labels.get(form, {}) for name, form in named.items()}
        cells = [cells_of(n, v, forms[n], labels.get(n, {}), notes) for n, v in columns.items()]
    rows = zip(*cells, strict=True)
    records: Iterator[Record] = (dict(zip(columns, row, strict=True)) for row in rows)
    questions = {label: name for name, label in about.column_names_to_labels.items() if label}
    return Table(source.name, "row", enumerate(records, 1), aliases=questions)


def _probe(reader: str, start: bytes) -> None:
    """Try the header in another process first: some kinds of damage crash the library."""
    command = [sys.executable, "-P", "-c", _PROBE, reader]
    if subprocess.run(command, input=start, capture_output=True).returncode not in (0, 1):
        raise ValueError("its header cannot be read")
