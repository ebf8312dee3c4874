"""The one error that means "your input is wrong", as opposed to "we have a bug"."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause."""


@contextmanager
def as_input_error(message: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn a library's errors into an `InputError`, with their own text after the message."""
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{message} ({error})") from None
