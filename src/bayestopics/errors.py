"""The one error that means "your input is wrong", as opposed to "we have a bug"; and warnings."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause."""


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the user's own line, however deep the call."""
    frame, level, ours = sys._getframe(), 1, ("bayestopics.", "sklearn.")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(ours):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def as_input_error(message: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn a library's errors into an `InputError`, with their own text after the message."""
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{message} ({error})") from None
