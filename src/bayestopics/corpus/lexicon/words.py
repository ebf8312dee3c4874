"""Finding the words of a text, in any script. None of this depends on the language."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

import regex

# No pattern may look past the next place where it could start again, so time stays linear.
_MARKUP = re.compile(
    r"""<(?: (script|style)\b [^<>]*+ > (?: [^<]++ | <(?!/?\1) )*+ </\1\s*>
           | !-- (?: [^<-]++ | <(?!!--) | -(?!->) )*+ -->
           | [!?] [a-z] [^<>]*+ >
           | /? [a-z] [\w:-]*+ (?: \s*+ /? | \s [^<>=]*+ = [^<>]*+ ) >
        )""",
    re.IGNORECASE | re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")
_ENTITY = re.compile(r"&(?:amp;)?(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
_WORD_JOINER = "\u2060"

# What may stand around a word or a link, and is no part of it.
PUNCTUATION = "!\"'()*,.:;?[]"
_END = f"(?<![{regex.escape(PUNCTUATION, special_only=False)}])"
_ADDRESS = r"[[!-~\p{Latin}]--[<>\x22]]"
_LINK = rf"""(?i: (?: (?:https?|s?ftp):// | www\. | mailto: ) {_ADDRESS}+ {_END}
    | [a-z0-9] [\p{{Latin}}0-9_.+-]{{0,63}}+ @ [\p{{Latin}}0-9-]++ (?: \. [a-z0-9-]++ )++
    | (?: [a-z0-9] [a-z0-9-]{{0,62}}+ \. ){{1,4}}
      (?: com | org | net | edu | gov | co\.uk | [a-z]{{2}} (?=/\w) ) \b
      (?: / {_ADDRESS}* {_END} )? )"""
# Scripts written without spaces, whose words only a dictionary can tell apart.
_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ]"
_UNSPACED = rf"[{_SCRIPTS}&&[\p{{L}}\p{{M}}\p{{Nl}}]]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
# Accents, and invisible hyphens and joiners.
_ATTACHED = r"[\p{M}\xad\u200c\u200d\u2060]"
_TOKEN = regex.compile(
    rf"""{_LINK}
    | (?P<unspaced> {_UNSPACED} [{_UNSPACED}{_ATTACHED}]*+ )
    | \p{{Latin}} (?: \. \p{{Latin}} (?!{_LETTER}|['’]) )++
    | {_LETTER} (?: [{_LETTER}{_ATTACHED}]++ | ['’´·] \u2060*+ (?={_LETTER}) | (?<=\d)[.,](?=\d) )*+
    """,
    regex.VERBOSE | regex.VERSION1,
)
_IS_LINK = regex.compile(_LINK, regex.VERBOSE | regex.VERSION1)
_IS_UNSPACED = regex.compile(_UNSPACED, regex.VERSION1)
_FRAGMENT = regex.compile(r"[^\p{Han}\p{Hangul}]|\p{Hiragana}{2}")
_RESPELLING = str.maketrans("’´ʼ", "'''", "\xad\u200d\u2060\ufe0e\ufe0f")
# Normalising takes apart the Thai and Lao vowel "am", and folding leaves Turkish İ a second dot.
_REPAIRS = (("\u0e4d\u0e32", "\u0e33"), ("\u0ecd\u0eb2", "\u0eb3"), ("i\u0307", "i"))
# Nothing longer is a word in any language, and normalising a pile of accents is quadratic.
MAX_WORD_LENGTH = 100


def blank_markup(text: str) -> str:
    """Blank out tags and terminal colours and decode entities, leaving every word in its place."""
    if "&" in text:
        text = _ENTITY.sub(_decoded_entity, text)
    if "<" in text:
        text = _MARKUP.sub(_blank, text)
    return _COLOUR.sub(_blank, text) if "\x1b" in text else text


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _decoded_entity(entity: re.Match[str]) -> str:
    character = html.unescape(f"&{entity[1]};")
    if len(character) > 2:
        return entity[0]
    is_in_word = character.isalnum() or character in "'’\xad"
    return character.ljust(len(entity[0]), _WORD_JOINER if is_in_word else " ")


def fold(word: str) -> str:
    """Return the one spelling of a word, whatever its case and its Unicode form."""
    if word.isascii():
        return word.lower()
    word = word.translate(_RESPELLING)[: 4 * MAX_WORD_LENGTH]
    word = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())
    for broken, whole in _REPAIRS:
        word = word.replace(broken, whole)
    return word[:-1] + "ς" if word.endswith("σ") else word


def find_words(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and folded spelling of each word, number and link."""
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        if token.lastgroup is None:
            yield start, end, fold(token[0])
            continue
        from icu4py.breakers import WordBreaker

        for word in WordBreaker(token[0], "und"):
            yield start, start + len(word), _fold_unspaced(word)
            start += len(word)


_fold_unspaced = lru_cache(2**16)(fold)


def is_link(word: str) -> bool:
    """Tell a URL or an e-mail address."""
    return not word.isalnum() and _IS_LINK.match(word) is not None


def is_number(word: str) -> bool:
    """Tell a bare number."""
    return not any(map(str.isalpha, word))


def is_fragment(word: str) -> bool:
    """Tell a lone letter, or a scrap of a Japanese ending. A lone ideograph is a word."""
    return len(word) < 3 and _FRAGMENT.fullmatch(word) is not None


def is_unspaced(word: str) -> bool:
    """Tell whether a word is in a script that puts no spaces between words."""
    return _IS_UNSPACED.match(word) is not None


def find_tokens(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and spelling of each token of a list that was joined by spaces."""
    return ((*token.span(), token[0]) for token in re.finditer(r"\S+", text))


def is_pause(gap: str) -> bool:
    """Tell whether what stands between two words keeps them from being a phrase."""
    return bool(gap.replace("-", "").strip())


def join(first: str, second: str) -> str:
    """Write a phrase as its script would."""
    return first + second if is_unspaced(first) and is_unspaced(second) else f"{first} {second}"
