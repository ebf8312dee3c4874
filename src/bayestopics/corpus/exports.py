"""Writing counts for other tools: UCI Bag of Words, LDA-C and Matrix Market."""

import bz2
import gzip
import lzma
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from bayestopics.corpus.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.storage.atomic import StrPath, replacing_together

SUFFIXES = {"uci": (".uci",), "ldac": (".ldac", ".lda-c", ".blei"), "mm": (".mm", ".mtx")}
_OPENERS: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def export_format(path: StrPath) -> str | None:
    """Return the format that a file's name asks for, if it is one that we export."""
    name = Path(path)
    name = name.with_suffix("") if name.suffix.lower() in _OPENERS else name
    if name.name.startswith("docword."):
        return "uci"
    return next((f for f, ends in SUFFIXES.items() if name.suffix.lower() in ends), None)


def export(corpus: Corpus, path: StrPath, format: str | None) -> None:
    """Write the counts, and the words and ids beside them: all three files or none."""
    format = format or export_format(path)
    if format not in SUFFIXES:
        raise InputError(f"cannot export {path}: the formats are {', '.join(SUFFIXES)}")
    lists = {".ids": corpus.ids} | ({".vocab": corpus.vocabulary} if corpus.has_words else {})
    paths = [path, *(f"{path}{suffix}" for suffix in lists)]
    with replacing_together(paths) as (scratch, *beside):
        opener = _OPENERS.get(scratch.suffix, open)
        with opener(scratch, "wt", encoding="utf-8", newline="\n") as file:
            file.writelines(_ldac(corpus) if format == "ldac" else _triples(corpus, format))
        for list_file, names in zip(beside, lists.values(), strict=True):
            lines = "".join(" ".join(name.splitlines()) + "\n" for name in names)
            list_file.write_bytes(lines.encode())


def _triples(corpus: Corpus, format: str) -> Iterator[str]:
    sizes = (*corpus.shape, sum(chunk.counts.nnz for chunk in corpus.chunks()))
    banner = "%%MatrixMarket matrix coordinate integer general\n"
    yield ("{}\n{}\n{}\n" if format == "uci" else banner + "{} {} {}\n").format(*sizes)
    first = 1
    for chunk in corpus.chunks():
        entries = chunk.counts.tocoo()
        columns = (entries.row.astype(int) + first, entries.col + 1, entries.data)
        yield "".join(map("{} {} {}\n".format, *(column.tolist() for column in columns)))
        first += len(chunk)


def _ldac(corpus: Corpus) -> Iterator[str]:
    for chunk in corpus.chunks():
        counts = chunk.counts
        pairs = list(map(" {}:{}".format, counts.indices.tolist(), counts.data.tolist()))
        for start, stop in pairwise(counts.indptr.tolist()):
            yield f"{stop - start}{''.join(pairs[start:stop])}\n"
