"""What the formats of count files share: a list of words, numbered rows, and their errors."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from bayestopics.arrays import Array
from bayestopics.corpus.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.source import Source, refuse_foreign

Lines = Iterator[tuple[int, str]]


def numbered(name: str, matrix: Array, words: list[str] | None, first: int = 1) -> Corpus:
    """Return the corpus of a count file, whose ids are the file's own document numbers."""
    if words is not None and matrix.ndim == 2 and len(words) != matrix.shape[1]:
        turned = len(words) == matrix.shape[0]
        raise InputError(
            f"{name} has {matrix.shape[1]:,} words, and the vocabulary has {len(words):,}"
            + (": documents must be the rows, so transpose the matrix" if turned else "")
        )
    if not matrix.shape[0]:
        raise InputError(f"{name} has no document")
    try:
        return Corpus(matrix, words, range(first, first + matrix.shape[0]))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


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


def words_for(source: Source, options: FileOptions, notes: list[str]) -> list[str] | None:
    """Return the words that the user gives, or that lie beside the file."""
    vocabulary = options.vocabulary
    if vocabulary is None and (vocabulary := _word_list_beside(source)):
        notes.append(f"Words from {vocabulary}.")
    if isinstance(vocabulary, str | PathLike):
        return _read_words(Path(vocabulary), options.encoding)
    return None if vocabulary is None else list(map(str, vocabulary))


def _word_list_beside(source: Source) -> Path | None:
    """Return the word list that gensim's naming, or the UCI archive's, pairs with a file."""
    if source.path is None:
        return None
    name = source.plain_name
    names = [f"{source.path.name}.vocab", f"{name}.vocab"]
    if name.startswith("docword."):
        names.append(name.replace("docword.", "vocab.", 1))
    return next(filter(Path.is_file, map(source.path.with_name, names)), None)


def _read_words(path: Path, encoding: str | None) -> list[str]:
    if not path.is_file():
        raise InputError(f"the vocabulary {path} is not a file")
    source = Source.from_path(path, encoding)
    refuse_foreign(source.name, source.start)
    words = [line.strip() for line in source.lines()]
    while words and not words[-1]:
        words.pop()
    lines: dict[str, int] = {}
    for number, word in enumerate(words, 1):
        if not word:
            raise InputError(f"{path}, line {number} is blank, so the words after it are in doubt")
        if lines.setdefault(word, number) != number:
            raise InputError(f"{path}, line {number}: {word!r} is on line {lines[word]} too")
    return words
