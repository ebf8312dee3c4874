"""Libraries that only some users need, and so install."""

from importlib import import_module
from typing import Any

from bayestopics.errors import InputError


class MissingExtraError(InputError):
    """A file whose reader is not installed."""

    def __init__(self, what: str, extra: str) -> None:
        super().__init__(what, extra)
        self.command = f'pip install "bayestopics[{extra}]"'

    def __str__(self) -> str:
        return f"{self.args[0]} needs an extra: {self.command}"


def imported(module: str, extra: str, what: str) -> Any:
    """Return a library of an extra, or say in one line how to get it."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtraError(what, extra) from None
