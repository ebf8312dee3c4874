"""Items kept for a later pass."""

import pickle
import tempfile
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")


class Backlog(Generic[Item]):
    """A list in memory or, given a folder, in a nameless file there that only we have written.

    In memory, items may be `packed` as they would be in the file: a word then takes a fraction of
    the room, and every pass makes a copy.
    """

    def __init__(
        self, folder: Path | None, items: Iterable[Item] = (), packed: bool = False
    ) -> None:
        self._is_packed = packed
        self._file = None if folder is None else tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        if self._file:
            weakref.finalize(self, self._file.close)
        self._entries: deque[Any] = deque()
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        """Keep one more."""
        if self._file is None:
            entry = pickle.dumps(item, pickle.HIGHEST_PROTOCOL) if self._is_packed else item
            self._entries.append(entry)
        else:
            self._entries.append(self._file.seek(0, 2))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def _load(self, entry: Any) -> Any:
        if self._file is None:
            return pickle.loads(entry) if self._is_packed else entry
        self._file.seek(entry)
        return pickle.load(self._file)

    def __iter__(self) -> Iterator[Item]:
        return map(self._load, self._entries)

    def drain(self) -> Iterator[Item]:
        """Make the last pass, letting go of each item, and then of the file."""
        while self._entries:
            yield self._load(self._entries.popleft())
        if self._file:
            self._file.close()
