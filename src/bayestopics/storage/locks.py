"""Locks between processes. The system frees one when its process ends, however that ends."""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

HIDDEN = ".bayestopics"  # How the names of our hidden files begin.


@contextmanager
def locked(
    folder: Path, job: str = "", if_busy: Callable[[], None] = lambda: None
) -> Iterator[bool]:
    """Wait until no other process does this job in a folder. By default, that of renaming files.

    `if_busy` is called before any wait, and may raise to refuse it. Yields whether there was one.
    """
    from filelock import FileLock, Timeout

    file = folder / f"{HIDDEN}-{zlib.crc32(os.fsencode(job.casefold())):08x}.lock"
    lock = FileLock(file, mode=0o666)  # A colleague can then take over from a killed process.
    with suppress(Timeout):
        lock.acquire(blocking=False)
    if waited := not lock.is_locked:
        if_busy()
        lock.acquire()
    try:
        yield waited
    finally:
        with suppress(OSError):  # Delete it while it is held, so that a waiter makes a new one.
            file.unlink()
        lock.release()
