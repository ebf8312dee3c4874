"""Text for a terminal: users' own, which must not act there, and the library's messages."""

import re

# Control characters, and those that reverse the direction of what follows. Lines and tabs stay.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_OPTIONS = {
    "n_components": "-k",
    "doc_topic_prior": "--alpha",
    "topic_word_prior": "--beta",
    "max_iter": "--max-iter",
    "tol": "--tol",
    "method": "--method",
    "n_blocks": "--blocks",
    "n_chains": "--chains",
    "n_clusters": "--clusters",
    "n_words": "--words",
    "n_jobs": "--jobs",
    "random_state": "--seed",
    "test_size": "--held-out",
    "min_documents": "--min-documents",
    "max_share": "--max-share",
    "max_words": "--max-words",
}
# Quoted values and file names are the user's own, and a name with no "_" may be a plain word.
_PARAMETER = re.compile(
    r"(?<!\w)'[^']*'"
    r"|(?<![^\s(])(?P<name>[a-z]+(?:_[a-z]+)+|[a-z]+(?==| must))"
    r'(?:="?(?P<value>[\w.]*\w)"?(?:,(?= \w+=))?|(?=[\s,)]|\.?$|\.\s))'
)


def with_options(message: str) -> str:
    """Name options where the library's message names parameters.

    >>> with_options("Run longer: try max_iter=1000, tol=0.")
    'Run longer: try --max-iter 1000 --tol 0.'
    """

    def option(found: re.Match[str]) -> str:
        if found["name"] not in _OPTIONS:
            return found[0]
        return " ".join(filter(None, (_OPTIONS[found["name"]], found["value"])))

    return _PARAMETER.sub(option, message)


def plain(text: str) -> str:
    r"""Spell out the characters that a terminal would obey, as in `\x1b`.

    Print the result with `print`, or with Rich's markup off.
    """
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)
