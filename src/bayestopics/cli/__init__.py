"""The command line: parse options, call the library, print.

Commands import the library inside their bodies, so that `--help` answers at once.
"""

import sys
from collections.abc import Sequence

from cyclopts import App

from bayestopics import __version__
from bayestopics.cli.prepare import prepare
from bayestopics.errors import InputError

app = App(name="bayestopics", help="Bayesian topic models.", version=__version__)
app.command(prepare)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command; bad input ends in one message and a non-zero exit."""
    try:
        app(arguments, result_action="return_value")
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
