"""Count files of (document, word, count) lines: UCI Bag of Words and Matrix Market."""

import io
from collections.abc import Callable
from itertools import islice

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats
from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import not_counts, require_room, why_not_a_count
from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.count_files import (
    Lines,
    content_lines,
    malformed,
    numbered,
    words_for,
)
from bayestopics.reading.source import Source

_BLOCK_LINES = 100_000


def is_uci(source: Source, options: FileOptions) -> bool:
    """Detect three lines of sizes, or the name that the UCI archive gives."""
    lines = [line for line in source.filled_lines if not line.startswith("#")]
    is_sized = len(lines) > 2 and all(line.strip().isdecimal() for line in lines[:3])
    return is_sized or source.plain_name.startswith("docword.")


def is_mm(source: Source, options: FileOptions) -> bool:
    """Detect Matrix Market's banner."""
    return "".join(source.filled_lines[:1]).lower().startswith("%%matrixmarket")


def read_uci(source: Source, options: FileOptions, notes: list[str]) -> Corpus:
    """Read three lines of sizes, then one line per non-zero count."""
    lines, words = content_lines(source), words_for(source, options, notes)
    sizes = [_sizes(source, lines, what)[0] for what in ("DOCUMENTS", "WORDS", "ENTRIES")]
    return numbered(source.name, _entries(source, lines, *sizes, width=3), words)


def read_mm(source: Source, options: FileOptions, notes: list[str]) -> Corpus:
    """Read a matrix with a row per document."""
    banner = "".join(source.filled_lines[:1]).lower().split()
    if len(banner) != 5 or banner[0] != "%%matrixmarket" or banner[3] == "complex":
        raise InputError(f"{source.name}, line 1: expected a Matrix Market header, of real numbers")
    lines, words = content_lines(source), words_for(source, options, notes)
    if (banner[2], banner[4]) == ("coordinate", "general"):
        sizes = _sizes(source, lines, "DOCUMENTS WORDS ENTRIES")
        matrix = _entries(source, lines, *sizes, width=2 if banner[3] == "pattern" else 3)
        return numbered(source.name, matrix, words)
    from scipy.io import mmread

    try:
        matrix = mmread(io.StringIO("".join(source.lines()) + "\n"))
    except (ValueError, MemoryError, OverflowError) as error:
        raise InputError(f"{source.name} is truncated or malformed ({error})") from None
    return numbered(source.name, matrix, words)


def check_triples(triples: Floats, shape: tuple[float, float], place: Callable[[int], str]) -> None:
    """Refuse the first triple with an id, from 1, outside `shape`, or with a bad count."""
    ids = triples[:, :2]
    bad = np.column_stack([not_counts(ids) | (ids < 1) | (ids > shape), not_counts(triples[:, 2])])
    if not bad.any():
        return
    row, column = divmod(int(bad.argmax()), 3)
    value = triples[row, column]
    if column == 2:
        raise InputError(f"{place(row)}: {why_not_a_count(value, 'the count')}")
    what = ("document", "word")[column]
    raise InputError(
        f"{place(row)}: {what} id {value:.15g} is not a whole number from 1 to {shape[column]:.15g}"
    )


def _sizes(source: Source, lines: Lines, expected: str) -> list[int]:
    number, line = next(lines, (0, ""))
    if not number:
        raise InputError(f"{source.name} is truncated: it ends before its header gives {expected}")
    fields = line.split()
    are_sizes = all(field.isdecimal() and len(field) < 19 for field in fields)
    if len(fields) != len(expected.split()) or not are_sizes:
        raise malformed(source, number, line, f"the number of {expected}")
    return [int(field) for field in fields]


def _entries(source: Source, lines: Lines, *sizes: int, width: int) -> sparse.coo_matrix:
    shape, promised = (sizes[0], sizes[1]), sizes[2]
    require_room(shape, source.name)
    blocks = [np.empty((0, 3))]
    while block := list(islice(lines, _BLOCK_LINES)):
        blocks.append(_parse(source, block, shape, width))
    documents, words, counts = np.concatenate(blocks).T
    if len(counts) != promised:
        raise InputError(
            f"{source.name} is truncated or malformed: its header states {promised:,} entries, "
            f"and it has {len(counts):,}"
        )
    return sparse.coo_matrix((counts, (documents.astype(int) - 1, words.astype(int) - 1)), shape)


def _parse(
    source: Source, block: list[tuple[int, str]], shape: tuple[int, int], width: int
) -> Floats:
    triples = np.ones((len(block), 3))
    numbers = _numbers([line for _, line in block], width)
    if numbers is None:
        number, line = next(entry for entry in block if _numbers([entry[1]], width) is None)
        raise malformed(source, number, line, "DOCUMENT WORD COUNT")
    triples[:, :width] = numbers
    check_triples(triples, shape, lambda row: f"{source.name}, line {block[row][0]}")
    return triples


def _numbers(lines: list[str], width: int) -> Floats | None:
    try:
        numbers = np.loadtxt(lines, ndmin=2)
    except ValueError:
        return None
    return numbers if numbers.shape[1] == width else None
