"""Finding the ids that name several documents, in eight bytes for each."""

from collections.abc import Iterable, Iterator

import numpy as np

from bayestopics.arrays import Integers
from bayestopics.corpus.corpus import Corpus
from bayestopics.reading.raw import Documents


class RepeatedIds:
    """Collects all the ids, and then adds a note to the first piece that has a repeated one."""

    def __init__(self, ids: Iterable[str] = ()) -> None:
        self._seen, self._repeated = [_hashes(ids)], _hashes(())

    def watching(self, batches: Iterable[Documents]) -> Iterator[Documents]:
        """Take in the ids of the batches as they pass."""
        for batch in batches:
            self._seen.append(_hashes(batch.ids))
            yield batch

    def noted(self, piece: Corpus) -> Corpus:
        """Return the piece, with the note if it is due."""
        if self._seen:
            hashes, self._seen = np.sort(np.concatenate(self._seen)), []
            self._repeated = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
        if not len(self._repeated):
            return piece
        rows = np.flatnonzero(np.isin(_hashes(piece.ids), self._repeated))
        names = list(dict.fromkeys(piece.ids[row].replace("\0", "/")[-60:] for row in rows))[:5]
        if not names:
            return piece
        n_ids, self._repeated = len(self._repeated), self._repeated[:0]
        listed = ", ".join(map(repr, names)) + ", ..." * (n_ids > len(names))
        note = f"Repeated ids ({n_ids:,}): {listed}. All are kept; --id names another column."
        return piece.replace(notes=[*piece.notes, note])


def _hashes(ids: Iterable[str]) -> Integers:
    return np.fromiter(map(hash, ids), np.int64)
