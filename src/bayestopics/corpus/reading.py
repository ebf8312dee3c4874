"""`read`: any supported input as a corpus."""

from pathlib import Path

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.formats import matrices, pairs, triples
from bayestopics.corpus.source import Source
from bayestopics.storage.atomic import StrPath


def read(path: StrPath, *, vocabulary: StrPath | None = None, table: str | None = None) -> Corpus:
    """Read a file of counts."""
    source = Source.from_path(Path(path))
    words = None
    if vocabulary is not None:
        words = [line.strip() for line in Source.from_path(Path(vocabulary)).lines()]
    if source.suffix == ".mat":
        return matrices.read_mat(source, words, table)
    reader = {
        ".npz": matrices.read_npz,
        ".mm": triples.read_matrix_market,
        ".mtx": triples.read_matrix_market,
        ".blei": pairs.read_ldac,
        ".ldac": pairs.read_ldac,
        ".svmlight": pairs.read_svmlight,
    }.get(source.suffix, triples.read_uci)
    return reader(source, words)
