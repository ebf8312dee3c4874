"""What depends on the language: which one it is, its stop words, its clitics and its lemmas."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bayestopics.corpus.lexicon.words import find_words, fold
from bayestopics.errors import InputError

_OWN_LISTS = Path(__file__).with_name("function_words")
_ALIASES = {
    "arabic": "ar",
    "chinese": "zh",
    "danish": "da",
    "dutch": "nl",
    "english": "en",
    "french": "fr",
    "german": "de",
    "hindi": "hi",
    "italian": "it",
    "japanese": "ja",
    "korean": "ko",
    "norwegian": "no",
    "polish": "pl",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
    "swedish": "sv",
    "thai": "th",
    "turkish": "tr",
    "nb": "no",
    "nn": "no",
}
_CLITICS = {
    "ca": re.compile(r"^[dlmnst]'"),
    "en": re.compile(r"'(?:s|d|m|ll|re|ve)$"),
    "fr": re.compile(r"^(?:[cdjlmnst]|\w{0,5}qu)'"),
    "it": re.compile(r"^(?:[cdlmnstv]|un|\w{1,3}ll|quest|anch|com|dov|cos)'"),
    "tr": re.compile(r"'\w{1,7}$"),
}
# A language counts if it has this share of the text, and its stop words this share of that.
_MIN_TEXT_SHARE = 0.1
_MIN_STOP_SHARE = 0.08


@cache
def known_languages() -> frozenset[str]:
    """The codes of the languages that have a stop list."""
    import stopwordsiso

    return frozenset(stopwordsiso.langs())


def language_code(name: str) -> str:
    """Return the ISO 639-1 code for a code, a locale or an English name."""
    code = re.split("[-_]", name.strip().lower())[0]
    code = _ALIASES.get(code, code)
    if code not in known_languages():
        codes = " ".join(sorted(known_languages()))
        raise InputError(f"no stop list for the language {name!r}; there are lists for: {codes}")
    return code


@cache
def stop_list(language: str) -> frozenset[str]:
    """Our own list of function words or, where we have none, the broader Stopwords ISO list."""
    own = _OWN_LISTS / f"{language}.txt"
    if own.exists():
        return frozenset(map(fold, own.read_text("utf-8").split()))
    import stopwordsiso

    return frozenset(map(fold, stopwordsiso.stopwords(language)))


def detect_languages(samples: Sequence[str]) -> tuple[str, ...]:
    """Return the languages of these texts, commonest first; none if they are mere keywords."""
    words_in: dict[str, list[str]] = defaultdict(list)
    for sample in samples:
        words_in[_identifier().classify(sample)[0]] += [word for *_, word in find_words(sample)]
    total = sum(map(len, words_in.values()))
    languages: list[str] = []
    stopped: frozenset[str] = frozenset()
    for language, words in sorted(words_in.items(), key=lambda entry: -len(entry[1])):
        if len(words) >= _MIN_TEXT_SHARE * total and _bears_out(language, words, stopped):
            languages.append(language)
            stopped |= stop_list(language)
    return tuple(languages)


def _bears_out(language: str, words: list[str], stopped: frozenset[str]) -> bool:
    """Short texts are often misjudged, and the German list would drop an English "war"."""
    own, english = stop_list(language) - stopped, stop_list("en") - stopped
    hits = [word for word in words if word in own]
    return (
        len(hits) > _MIN_STOP_SHARE * len(words)
        and len(hits) >= sum(word in english for word in words)
        and len(set(hits)) >= (5 if stopped else 2)
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(sorted(known_languages() & set(identifier.labels)))
    return identifier


def strip_clitics(word: str, languages: Sequence[str]) -> str:
    """Turn "queen's" into "queen", and "l'europe" into "europe"."""
    for language in languages:
        if language in _CLITICS:
            word = _CLITICS[language].sub("", word)
    return word


def lemma(word: str, languages: tuple[str, ...]) -> str:
    """Return the dictionary form of a word."""
    import simplemma

    try:
        return fold(simplemma.lemmatize(word, languages))
    except ValueError:
        raise InputError(
            f"there are no lemmas for the language {', '.join(languages)}: "
            "name another with --language, or leave --lemmas out"
        ) from None
