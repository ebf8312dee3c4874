"""The one error that means "your input is wrong", as opposed to "we have a bug"."""


class InputError(ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause."""
