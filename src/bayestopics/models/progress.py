"""Showing how a fit is getting on: a bar on a terminal, and sparse plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from bayestopics.posterior.history import History

Display = Callable[[History], None]

_FIRST_LINE_AFTER, _LONGEST_SILENCE = 2.0, 60.0  # Seconds.


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr, flush=True)


class _CompileNotice(event.Listener):
    def __init__(self) -> None:
        self._told = False

    def on_start(self, compilation: Any) -> None:
        if not self._told:
            say("Compiling for this processor. Later runs reuse the result.")
        self._told = True

    def on_end(self, compilation: Any) -> None:
        pass


_COMPILE_NOTICE = _CompileNotice()


def _status(history: History, max_iter: int) -> str:
    phase = {None: ", burn-in", 0: ""}.get(history.burn_in, ", averaging")
    level = f", {history.monitored[-1]:.3f} per token" if history.monitored else ""
    return f"iteration {history.iteration:,} of at most {max_iter:,}{phase}{level}"


class _Lines:
    """Lines at doubling intervals, so that a log stays short however long the fit."""

    def __init__(self, label: str, max_iter: int) -> None:
        self._label, self._max_iter = label, max_iter
        self._wait = _FIRST_LINE_AFTER
        self._due = time.monotonic() + self._wait

    def __call__(self, history: History) -> None:
        if time.monotonic() >= self._due:
            say(f"{self._label}: {_status(history, self._max_iter)}")
            self._wait = min(2 * self._wait, _LONGEST_SILENCE)
            self._due = time.monotonic() + self._wait


@contextmanager
def _bar(label: str, max_iter: int) -> Iterator[Display]:
    columns = (
        TextColumn(label),
        BarColumn(16),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("starting", total=None)

        def show(history: History) -> None:
            # Until burn-in ends, the length of the fit is anyone's guess, and the bar only pulses.
            earliest_end = max(2.5 * (history.burn_in or 0), history.iteration * 1.05)
            total = min(max_iter, earliest_end) if history.burn_in else None
            status = _status(history, max_iter)
            progress.update(task, description=status, completed=history.iteration, total=total)

        yield show


@contextmanager
def showing_progress(label: str, max_iter: int, verbose: bool) -> Iterator[Display]:
    """Yield what displays one chain."""
    if not verbose:
        yield lambda history: None
        return
    display = _bar(label, max_iter) if sys.stderr.isatty() else nullcontext(_Lines(label, max_iter))
    with event.install_listener("numba:compile", _COMPILE_NOTICE), display as show:
        yield show
