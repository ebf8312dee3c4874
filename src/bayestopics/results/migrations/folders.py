"""Folders of results as 0.1.0 wrote them: with no ledger, their files show their options."""

from contextlib import suppress
from pathlib import Path

from bayestopics.corpus import StoredCorpus
from bayestopics.errors import InputError


def lacks_quotes(corpus_file: Path) -> bool:
    """Say whether a folder's corpus came from text, and was saved without it."""
    with suppress(InputError, OSError):
        corpus = StoredCorpus(corpus_file)
        return corpus.recipe is not None and next(corpus.chunks()).excerpts is None
    return False
