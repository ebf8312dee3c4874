"""Reading a count file of any format, with its list of words."""

from os import PathLike
from pathlib import Path

from bayestopics.corpus.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.reading.formats import matrices, pairs, triples
from bayestopics.reading.formats.options import FileOptions
from bayestopics.reading.source import Source, refuse_foreign

_READERS = {
    "uci": triples.read_uci,
    "mm": triples.read_matrix_market,
    "ldac": pairs.read_ldac,
    "svmlight": pairs.read_svmlight,
    "npz": matrices.read_npz,
}


def read_count_file(source: Source, format: str, options: FileOptions) -> Corpus:
    """Read counts. A model's words give their width to the formats that do not state one."""
    vocabulary, notes = options.vocabulary, []
    if vocabulary is None and (vocabulary := _word_list_beside(source)):
        notes.append(f"Words from {vocabulary}.")
    words: list[str] | None
    if isinstance(vocabulary, str | PathLike):
        words = _read_words(Path(vocabulary), options.encoding)
    else:
        words = None if vocabulary is None else list(map(str, vocabulary))
    if format == "mat":
        corpus = matrices.read_mat(source, words, options.table)
    else:
        is_open_ended = words is None and format in ("ldac", "svmlight")
        corpus = _READERS[format](source, options.model_words if is_open_ended else words)
    if not len(corpus):
        raise InputError(f"{source.name} has no document")
    if not corpus.has_words and options.model_words is None:
        notes.append("The counts came with no words: name their file with --vocabulary.")
    return corpus.replace(notes=[*corpus.notes, *notes])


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
