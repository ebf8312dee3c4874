"""The corpus file: a zip of a header and of shards, each a run of documents that stands alone.

    header.json                          sizes, vocabulary, recipe, summary and fingerprint
    N/counts/{data,indices,indptr}.npy   the CSR rows of shard N, not compressed
    N/ids.json, N/excerpts.json, N/metadata.parquet, N/unknown.npy
    N/index.npy                          a pandas index, as the bytes of a Parquet file (version 2)
    N/leftover/...                       the counts of words outside the vocabulary

Nothing is pickled, so opening a file never runs code.
"""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from bayestopics.arrays import Array
from bayestopics.corpus.corpus import Corpus, Leftover
from bayestopics.corpus.counts import Digest, narrowest
from bayestopics.corpus.indexes import packed, unpacked
from bayestopics.corpus.stacking import Account, blank_cells
from bayestopics.errors import InputError
from bayestopics.storage.archive import read_archive
from bayestopics.storage.atomic import StrPath, replacing
from bayestopics.storage.tables import to_arrow

if TYPE_CHECKING:
    import pandas as pd

HEADER = "header.json"
_KIND, _VERSION = "corpus", 2
_CSR_PARTS = ("data", "indices", "indptr")


def write_shards(path: StrPath, pieces: Iterable[Corpus]) -> None:
    """Write consecutive pieces of one corpus, atomically. Equal pieces give equal bytes."""
    digest, account, sizes = Digest(), Account(), list[int]()
    blanks: dict[str, str | None] = {}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        first = None
        for piece in pieces:
            first = piece if first is None else first
            if piece.vocabulary != first.vocabulary:
                raise InputError("the pieces of a corpus must have the same words, or columns")
            account.add(piece)
            blanks |= blank_cells(piece.metadata.rename(columns=str))
            for shard in piece.chunks():
                _write_shard(archive, len(sizes), shard)
                digest.add(shard.counts)
                sizes.append(len(shard))
        if first is None or not sizes:
            raise InputError("there is no document to save")
        fingerprint = digest.finish((sum(sizes), first.shape[1]))
        content = {
            "sizes": sizes,
            "vocabulary": first.vocabulary,
            "has_words": first.has_words,
            "recipe": first.recipe and first.recipe.to_json(),
            "blank_cells": blanks,
            "fingerprint": fingerprint,
            **account.parts(),
        }
        _write_json(archive, HEADER, {"kind": _KIND, "version": _VERSION, "content": content})


def read_header(path: StrPath) -> dict[str, Any]:
    """Return the header's content, once its kind and version are checked."""
    return read_archive(path, _KIND, _VERSION)


def _write_shard(archive: zipfile.ZipFile, number: int, shard: Corpus) -> None:
    _write_counts(archive, f"{number}/counts", shard.counts)
    _write_json(archive, f"{number}/ids.json", shard.ids)
    if shard.index is not None:
        _write_array(archive, f"{number}/index.npy", packed(shard.index))
    if shard.excerpts is not None:
        _write_json(archive, f"{number}/excerpts.json", shard.excerpts)
    if shard.unknown is not None:
        _write_array(archive, f"{number}/unknown.npy", shard.unknown)
    if shard.leftover is not None:
        used, indices = np.unique(shard.leftover.counts.indices, return_inverse=True)
        cells = (shard.leftover.counts.data, indices, shard.leftover.counts.indptr)
        _write_counts(
            archive, f"{number}/leftover", sparse.csr_matrix(cells, (len(shard), len(used)))
        )
        words = [shard.leftover.words[column] for column in used.tolist()]
        _write_json(archive, f"{number}/leftover/words.json", words)
    if len(shard.metadata.columns):
        import pyarrow.parquet as pq

        buffer = io.BytesIO()
        pq.write_table(to_arrow(shard.metadata), buffer)
        archive.writestr(zipfile.ZipInfo(f"{number}/metadata.parquet"), buffer.getvalue())


def _write_counts(archive: zipfile.ZipFile, folder: str, counts: sparse.csr_matrix) -> None:
    for part in _CSR_PARTS:
        _write_array(archive, f"{folder}/{part}.npy", getattr(counts, part))


def _write_array(archive: zipfile.ZipFile, name: str, array: Array) -> None:
    buffer = io.BytesIO()
    np.save(buffer, array.astype(np.min_scalar_type(array.max(initial=0))))
    archive.writestr(zipfile.ZipInfo(name), buffer.getvalue())


def _write_json(archive: zipfile.ZipFile, name: str, content: Any) -> None:
    archive.writestr(zipfile.ZipInfo(name), json.dumps(content), zipfile.ZIP_DEFLATED, 1)


class Shards:
    """An open corpus file."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._names = set(archive.namelist())
        # The header holds the fingerprint, so its checksum tells one corpus from another.
        self.stamp = archive.getinfo(HEADER).CRC

    def counts(self, number: int, width: int, folder: str = "counts") -> sparse.csr_matrix:
        """Return the rows of one shard."""
        data, indices, indptr = (self._array(f"{number}/{folder}/{p}.npy") for p in _CSR_PARTS)
        cells = (narrowest(data), indices.astype(np.int32), indptr.astype(np.int64))
        counts = sparse.csr_matrix(cells, shape=(len(indptr) - 1, width))
        # Compiled loops trust these indices.
        counts.check_format()
        return counts

    def ids(self, number: int) -> Any:
        """Return the ids of one shard."""
        return self._json(f"{number}/ids.json")

    def index(self, number: int) -> Any:
        """Return the pandas index of one shard, or None."""
        name = f"{number}/index.npy"
        return unpacked(self._array(name)) if name in self._names else None

    def excerpts(self, number: int) -> Any:
        """Return the excerpts of one shard, or None."""
        name = f"{number}/excerpts.json"
        return self._json(name) if name in self._names else None

    def unknown(self, number: int) -> Array | None:
        """Return the unknown tokens of one shard's documents, or None."""
        name = f"{number}/unknown.npy"
        return self._array(name).astype(np.int64) if name in self._names else None

    def leftover(self, number: int) -> Leftover | None:
        """Return one shard's counts of words outside the vocabulary, or None."""
        name = f"{number}/leftover/words.json"
        if name not in self._names:
            return None
        words = self._json(name)
        return Leftover(self.counts(number, len(words), "leftover"), words)

    def metadata(self, number: int, size: int) -> pd.DataFrame:
        """Return the other columns of one shard."""
        import pandas as pd
        import pyarrow.parquet as pq

        name = f"{number}/metadata.parquet"
        if name not in self._names:
            return pd.DataFrame(index=range(size))
        file = pq.ParquetFile(io.BytesIO(self._archive.read(name)))
        return file.read(use_threads=False).to_pandas(use_threads=False)

    def _array(self, name: str) -> Array:
        return np.asarray(np.load(io.BytesIO(self._archive.read(name)), allow_pickle=False))

    def _json(self, name: str) -> Any:
        return json.loads(self._archive.read(name))


@contextmanager
def open_shards(path: Path) -> Iterator[Shards]:
    """Open a corpus file. Each use opens it anew, so that threads and forks share no position."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield Shards(archive)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise InputError(f"{path} is truncated or damaged ({error})") from None
