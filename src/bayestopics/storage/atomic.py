"""Files that are either wholly the old version or wholly the new one."""

import os
import platform
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

StrPath = str | os.PathLike[str]


def check_writable(path: StrPath) -> Path:
    """Return the file that a path leads to, or raise if it is plain that it cannot be written."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder, and a file was to be written there")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
    return target


def _prefix() -> str:
    return f".partial-{zlib.crc32(platform.node().encode()):08x}-"


def _remove_orphans(folder: Path) -> None:
    """Delete the scratch files of this machine's processes that were killed as they wrote."""
    for scratch in folder.glob(f"{_prefix()}*"):
        owner = scratch.name.split("-")[2]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            with suppress(OSError):
                scratch.unlink()


@contextmanager
def passing_path(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` whose file goes with the block or, after a crash, the next."""
    _remove_orphans(target.parent)
    # The name ends like the target's, since some writers choose their format by it.
    scratch = target.with_name(f"{_prefix()}{os.getpid()}-{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if, and only if, the block ends without error."""
    with replacing_together([path]) as (scratch,):
        yield scratch


@contextmanager
def replacing_together(paths: Iterable[StrPath]) -> Iterator[list[Path]]:
    """Like `replacing`, for files of one folder: none is replaced until all are safely written."""
    targets = [check_writable(path) for path in paths]
    with ExitStack() as stack:
        scratches = [stack.enter_context(passing_path(target)) for target in targets]
        yield scratches
        for scratch, target in zip(scratches, targets, strict=True):
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
        with _turn_at(targets[0].parent):
            for scratch, target in zip(scratches, targets, strict=True):
                scratch.replace(target)


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Keep two runs from mixing their sets of files, wherever a folder can be locked."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
