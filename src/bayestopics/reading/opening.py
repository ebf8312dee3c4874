"""From a user's inputs to what they hold: counts, or documents still to be counted."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.corpus.corpus import Corpus, stack
from bayestopics.corpus.counts import is_pandas
from bayestopics.corpus.stored import StoredCorpus
from bayestopics.errors import InputError
from bayestopics.reading.collection import Collection, text_of_file
from bayestopics.reading.detection import container_of, format_of
from bayestopics.reading.file_options import FileOptions, require_one_of
from bayestopics.reading.formats.registry import FORMATS, Format
from bayestopics.reading.members import sources_of
from bayestopics.reading.raw import (
    Document,
    Documents,
    as_frame,
    as_text,
    encodable,
    from_python,
    in_batches,
)
from bayestopics.reading.source import Source
from bayestopics.reading.streams import peek
from bayestopics.reading.tabular import count_tables
from bayestopics.reading.tabular.margins import without_margins
from bayestopics.reading.tabular.records import Table, distinct_names
from bayestopics.reading.tabular.roles import (
    Sample,
    TextColumns,
    layout_of,
    long_columns,
    wide_columns,
)

_PATH = re.compile(r"-|(?!\w+://)[!-~]*(\*|\.[a-z]\w{1,6})")
_SAMPLE_CELLS = 20_000
_SAMPLE_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class Raw:
    """Documents to be counted, and what to do to each counted piece once all have been read."""

    batches: Iterable[Documents]
    finish: Callable[[Corpus], Corpus] = lambda piece: piece


def load(given: Any, options: FileOptions, scratch: ExitStack) -> Corpus | Raw:
    """Open whatever `read` was given."""
    require_one_of([*FORMATS, "files"], "format", options.format)
    if isinstance(given, Corpus | Raw):
        return given
    if isinstance(given, Iterator) and not hasattr(given, "read"):
        head = list(islice(given, 1))
        is_listable = head and isinstance(head[0], PathLike | dict)
        given = [*head, *given] if is_listable else chain(head, given)
    if isinstance(given, list) and given and all(isinstance(entry, dict) for entry in given):
        given = as_frame(given)
    if is_pandas(given, "DataFrame"):
        return _from_frame(given, options)
    is_one = isinstance(given, str | PathLike) or hasattr(given, "read")
    if not is_one and not _is_paths(given):
        return Raw(from_python(given))
    sources = sources_of([given] if is_one else given, options.encoding, scratch)
    first = sources[0]
    container = "several" if len(sources) > 1 or first.folder else container_of(first)
    if container == "corpus":
        if first.path is None or first.suffix != first.path.suffix.lower():
            raise InputError(f"{first.name}: a prepared corpus must be a plain file on disk")
        stored = StoredCorpus(first.path)
        stored.check()
        return stored
    if container is None and options.format != "files":
        format = format_of(first, options)
        if format.holds == "document" or (options.split and _is_wrapped(first, format, options)):
            advice = "" if options.split else " Use --split for passages."
            notes = [f"The file is one document.{advice}"]
            whole = Document(text_of_file(first, options, notes), first.plain_name)
            return Raw(in_batches([whole], first_id=1), lambda piece: _noted(piece, notes))
        return _from_files([first], options, list, is_several=False)
    collection = Collection(sources, options)
    if collection.holds_documents:
        return Raw(
            in_batches(collection.documents(), first_id=1),
            lambda piece: _noted(collection.labelled(piece), collection.notes()),
        )
    return _from_files(collection.files(), options, collection.notes, collection.is_several)


def _is_wrapped(source: Source, format: Format, options: FileOptions) -> bool:
    """Detect running text, whose lines end at a margin and in mid-sentence."""
    if format.name != "lines" or options.format or len(source.filled_lines) < 10:
        return False
    lines = sorted(map(str.rstrip, source.filled_lines), key=len)
    margin = len(lines[len(lines) * 9 // 10])
    n_cut = sum(len(line) > 0.75 * margin and line[-1] not in ".?!" for line in lines)
    return margin <= 130 and n_cut > len(lines) / 2


def _is_paths(given: Any) -> bool:
    """Tell a list of files from a list of texts, so that a mistyped name is not read as a text."""
    if not isinstance(given, list | tuple) or not given:
        return False
    if any(isinstance(entry, PathLike) for entry in given):
        return True
    is_strings = all(isinstance(entry, str) for entry in given)
    return is_strings and all(map(_could_be_path, given))


def _could_be_path(entry: str) -> bool:
    # Path.exists would raise for a text too long to be a name.
    return os.path.exists(entry) or _PATH.fullmatch(entry) is not None  # noqa: PTH110


def _noted(corpus: Corpus, notes: list[str]) -> Corpus:
    return corpus.replace(notes=list(dict.fromkeys([*notes, *corpus.notes])))


def _of_table(piece: Corpus, columns: TextColumns, notes: list[str]) -> Corpus:
    recipe = piece.recipe and replace(
        piece.recipe, columns=tuple(columns.text), id_column=columns.id, table=columns.table
    )
    return _noted(piece, notes).replace(recipe=recipe)


def _from_files(
    files: Iterable[Source],
    options: FileOptions,
    file_notes: Callable[[], list[str]],
    is_several: bool,
) -> Corpus | Raw:
    (first, format), known = peek(((f, format_of(f, options)) for f in files), "found no file")
    notes: list[str] = []
    contents = (_same_kind(format, *entry).read(entry[0], options, notes) for entry in known)
    if format.holds == "counts":
        pieces = list(contents)
        if any(piece.vocabulary != pieces[0].vocabulary for piece in pieces):
            raise InputError("the count files have different words: give them one --vocabulary")
        if not pieces[0].has_words and options.model_words is None:
            notes.append("The counts came with no words: name their file with --vocabulary.")
        whole = stack(pieces)
        return _noted(whole.replace(input_rows=np.arange(len(whole))), [*file_notes(), *notes])
    if options.vocabulary is not None:
        raise InputError(
            f"--vocabulary is for count files, and {first.name} looks like {format.name}: "
            "if it holds counts, name their format with --format"
        )
    if not format.is_binary and not first.codec.lower().startswith("utf"):
        notes.append(f"Encoding: {first.codec} (--encoding overrides).")
    filled = (entry for entry in map(_sampled, contents) if entry[1].columns)
    first_table, tables = peek(filled, f"{first.name} has no document")
    layout = layout_of(first_table[1], options)
    if layout != "text":
        read_counts = count_tables.read_long if layout == "long" else count_tables.read_wide
        return _noted(read_counts(tables, options, notes), [*file_notes(), *notes])
    columns = TextColumns.choose(first_table[1], options, notes)
    batches = in_batches(_documents(tables, columns, is_several, notes), first_id=1)
    return Raw(batches, lambda piece: _of_table(piece, columns, [*file_notes(), *notes]))


def table_in(source: Source, options: FileOptions) -> Table:
    """Return the records of a file that must be a table."""
    format = None if source.folder or container_of(source) else format_of(source, options)
    if format is None or format.holds != "records":
        raise InputError(f"{source.name} is no table, such as a CSV file or a workbook")
    table: Table = format.read(source, options, [])
    return table


def _same_kind(first: Format, file: Source, format: Format) -> Format:
    if format.holds == "document":
        raise InputError(f"{file.name} is one document, and has no columns")
    if format.holds != first.holds:
        raise InputError(f"{file.name} is {format.name}, and cannot be joined to the files before")
    return format


def _sampled(table: Table) -> tuple[Table, Sample]:
    """Look at the first records without using them up."""
    first, cells, characters = [], 0, 0
    for number, record in table.records:
        first.append((number, record))
        cells += len(record)
        characters += sum(len(cell) for cell in record.values() if isinstance(cell, str))
        if len(first) >= 20 and (cells > _SAMPLE_CELLS or characters > _SAMPLE_CHARACTERS):
            break
    sample = Sample.of(table, [record for _, record in first])
    return replace(table, records=chain(first, table.records)), sample


def _documents(
    tables: Iterable[tuple[Table, Sample]], columns: TextColumns, is_several: bool, notes: list[str]
) -> Iterator[Document]:
    for table, sample in tables:
        origin = {"file": encodable(table.name)} if is_several else {}
        own = columns.within(sample)
        yield from own.documents(origin | row for row in without_margins(table, own.text, notes))


def _from_frame(frame: pd.DataFrame, options: FileOptions) -> Corpus | Raw:
    """The index gives the ids, unless a column does, and the other columns keep their types."""
    table, sample = _sampled(_frame_table(frame))
    if not sample.columns:
        raise InputError("the DataFrame is empty")
    frame = frame.set_axis(list(sample.columns), axis="columns")
    notes: list[str] = []
    layout = layout_of(sample, options)
    if layout == "long":
        corpus = count_tables.read_long([(table, sample)], options, notes)
        documents = frame[long_columns(sample)[0]].drop_duplicates()
        labels = documents.to_frame().set_index(documents.name).index
        return _noted(corpus, notes).replace(index=labels if len(labels) == len(corpus) else None)
    if layout != "text":
        id, others = wide_columns(sample, options)
        counts = frame.drop(columns=[*others, *filter(None, [id])])
        corpus = Corpus(counts, ids=frame[id] if id else None, metadata=frame[others])
        corpus = count_tables.upright(corpus, id or frame.index.name, options, notes)
        return _noted(corpus, notes)
    columns = TextColumns.choose(sample, options, notes)
    texts = (document.text for document in columns.documents(row for _, row in table.records))
    ids = frame.index if columns.id is None else map(as_text, frame[columns.id])
    metadata = frame.drop(columns=[*columns.text, *filter(None, [columns.dropped_id])])
    return Raw(from_python(texts, ids, metadata), lambda piece: _of_table(piece, columns, notes))


def _frame_table(frame: pd.DataFrame) -> Table:
    """Return a DataFrame's rows as records."""
    names = distinct_names(map(str, frame.columns))
    rows = frame.itertuples(index=False, name=None)
    return Table("the DataFrame", "row", enumerate(dict(zip(names, r, strict=True)) for r in rows))
