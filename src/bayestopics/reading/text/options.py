"""A user's choices for turning text into counts, and the defaults behind them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

from bayestopics.corpus.lexicon.languages import detect_languages, language_code, stop_list
from bayestopics.corpus.lexicon.recipe import Recipe
from bayestopics.corpus.lexicon.words import find_words, fold
from bayestopics.errors import InputError

_KEEPABLE = ("markup", "links", "numbers")


@dataclass(frozen=True)
class TextOptions:
    """The keyword arguments about text of `read` and `Corpus.from_texts`, documented there."""

    language: str | Sequence[str] | None = None
    stop_words: bool = True
    extra_stop_words: str | Iterable[str] = ()
    keep: str | Sequence[str] = ()
    lemmas: bool = False
    phrases: bool = False
    min_documents: int | None = None
    max_share: float | None = None
    max_words: int | None = None

    def __post_init__(self) -> None:
        # A generator could be read only once.
        object.__setattr__(self, "extra_stop_words", listed(self.extra_stop_words))
        for name in listed(self.language):
            language_code(name)
        for kind in set(listed(self.keep)).difference(_KEEPABLE):
            raise InputError(f"keep takes {', '.join(_KEEPABLE)}, not {kind!r}")
        if not isinstance(self.stop_words, bool):
            raise InputError("stop_words is True or False: give your own as extra_stop_words")
        for name in ("min_documents", "max_words"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")
        if self.max_share is not None and not 0 < self.max_share <= 1:
            raise InputError(f"max_share must be above 0 and at most 1, not {self.max_share!r}")

    @property
    def is_default(self) -> bool:
        """Whether nothing was asked for."""
        asked = (value for name, value in vars(self).items() if name != "stop_words")
        return self.stop_words and not any(asked)

    def recipe(self, samples: Sequence[str], tokenized: bool) -> tuple[Recipe, list[str]]:
        """Return the recipe for texts like these, and notes on what was chosen for the user."""
        languages, notes = tuple(map(language_code, listed(self.language))), []
        if not languages and (self.lemmas or not tokenized):
            detected = detect_languages(samples)
            languages = detected or ("en",)
            how = "detected" if detected else "assumed, as none stood out"
            notes.append(f"Language: {', '.join(languages)} ({how}; --language overrides).")
        stop_words: set[str] = set()
        for entry in listed(self.extra_stop_words):
            # An entry such as "e-mail" reaches the counts in pieces.
            pieces = [entry] if tokenized else [word for *_, word in find_words(entry)]
            stop_words.update(pieces, [fold(entry)])
        if self.stop_words:
            stop_words.update(*map(stop_list, languages))
        recipe = Recipe(
            languages,
            frozenset(stop_words),
            keep=frozenset(listed(self.keep)),
            lemmas=self.lemmas,
            tokenized=tokenized,
        )
        return recipe, notes


def listed(value: str | Iterable[str] | None) -> list[str]:
    """Return the entries of a list, or of a string that separates them by commas or spaces."""
    return (
        re.findall(r"[^,\s]+", value)
        if isinstance(value, str)
        else list(() if value is None else value)
    )
