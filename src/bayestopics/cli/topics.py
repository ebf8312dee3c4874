"""`bayestopics topics`: the topics of a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from bayestopics.cli.folder import open_model
from bayestopics.cli.terminal import plain

if TYPE_CHECKING:
    from bayestopics.models import TopicModel


def topics(
    model: Path, /, *, words: Annotated[int, Parameter(name=["--words", "-n"])] = 10
) -> None:
    """Print the topics of a saved model.

    Parameters
    ----------
    model
        A model file, or the folder that holds it.
    words
        The number of words for each topic.
    """
    print_topics(open_model(model), words)


def print_topics(model: "TopicModel", n_words: int = 10) -> None:
    """Print a line for each topic."""
    for topic, rows in model.topics(n_words).groupby("topic"):
        print(plain(f"{topic:>3}  {', '.join(rows['word'])}"))
