"""A mixture's assignments and class weights by sweep, in bounded memory."""

import numpy as np

from bayestopics.arrays import Array, Floats

MOST_BYTES = 16_000_000
_FEWEST_ROWS = 8


class Record:
    """A row for every sweep. Whenever it is full, every other row goes and the spacing doubles."""

    def __init__(self, n_docs: int, n_classes: int) -> None:
        label = np.dtype(np.int16 if n_classes < 2**15 else np.int32)
        n_rows = max(_FEWEST_ROWS, MOST_BYTES // (label.itemsize * n_docs + 8 * n_classes))
        self._assignments = np.empty((n_rows, n_docs), label)
        self._weights = np.empty((n_rows, n_classes))
        self._spacing, self._filled = 1, 0

    def add(self, sweep: int, assignments: Array, weights: Floats) -> None:
        """Take the state after a sweep, if a row is due."""
        if sweep % self._spacing == 0 and self._filled == len(self._weights):
            self._spacing, self._filled = 2 * self._spacing, self._filled // 2
            for table in (self._assignments, self._weights):
                table[: self._filled] = table[1::2]
        if sweep % self._spacing == 0:
            self._assignments[self._filled], self._weights[self._filled] = assignments, weights
            self._filled += 1

    def state(self) -> dict[str, Array]:
        """Return the rows, and the sweeps that they follow."""
        return {
            "sweeps": np.arange(1, self._filled + 1) * self._spacing,
            "assignments": self._assignments[: self._filled],
            "weights": self._weights[: self._filled],
        }

    def restore(self, state: dict[str, Array]) -> None:
        """Take the rows that `state` returned."""
        sweeps = np.asarray(state["sweeps"])
        self._spacing, self._filled = int(sweeps[0]), len(sweeps)
        self._assignments[: self._filled] = state["assignments"]
        self._weights[: self._filled] = state["weights"]
