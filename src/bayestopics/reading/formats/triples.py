"""Count files of (document, word, count) lines: UCI Bag of Words and Matrix Market."""

import io
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array, Floats
from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import not_counts, require_room, why_not_a_count
from bayestopics.errors import InputError
from bayestopics.reading.source import Source

Lines = Iterator[tuple[int, str]]
_BLOCK_LINES = 100_000


def read_uci(source: Source, words: list[str] | None) -> Corpus:
    """Read three lines of sizes, then one line per non-zero count."""
    lines = content_lines(source)
    sizes = [_sizes(source, lines, what)[0] for what in ("DOCUMENTS", "WORDS", "ENTRIES")]
    return numbered(source.name, _entries(source, lines, *sizes, width=3), words)


def read_matrix_market(source: Source, words: list[str] | None) -> Corpus:
    """Read a matrix with a row per document."""
    banner = next((line for line in source.first_lines if line.strip()), "").lower().split()
    if len(banner) != 5 or banner[0] != "%%matrixmarket" or banner[3] == "complex":
        raise InputError(f"{source.name}, line 1: expected a Matrix Market header, of real numbers")
    lines = content_lines(source)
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


def numbered(name: str, matrix: Array, words: list[str] | None, first: int = 1) -> Corpus:
    """Return the corpus of a count file, whose ids are the file's own document numbers."""
    if words is not None and matrix.ndim == 2 and len(words) != matrix.shape[1]:
        turned = len(words) == matrix.shape[0]
        raise InputError(
            f"{name} has {matrix.shape[1]:,} words, and the vocabulary has {len(words):,}"
            + (": documents must be the rows, so transpose the matrix" if turned else "")
        )
    try:
        return Corpus(matrix, words, range(first, first + matrix.shape[0]))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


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


def content_lines(source: Source) -> Lines:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    for number, line in enumerate(source.lines(), 1):
        if line.lstrip()[:1] not in "%#":
            yield number, line


def malformed(source: Source, number: int, line: str, expected: str) -> InputError:
    """The error for a line that is not as its format has it."""
    return InputError(
        f"{source.name}, line {number}: expected {expected}, found {line.strip()[:60]!r}"
    )


def _sizes(source: Source, lines: Lines, expected: str) -> list[int]:
    number, line = next(lines, (0, ""))
    if not number:
        raise InputError(f"{source.name} is truncated: it ends before its header gives {expected}")
    fields = line.split()
    if len(fields) != len(expected.split()) or not all(
        field.isdecimal() and len(field) < 19 for field in fields
    ):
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
