"""One spelling for each word, whatever its case, its Unicode form and its optional marks."""

import unicodedata
from collections.abc import Mapping, Sequence

# Nothing longer is a word in any language, and normalising a pile of accents is quadratic.
MAX_WORD_LENGTH = 100

_RESPELLING = str.maketrans("’´ʼ", "'''", "\xad\u200d\u2060\ufe0e\ufe0f")
# Normalising takes apart the Thai and Lao vowel "am", and folding leaves Turkish İ a second dot.
_REPAIRS = (("\u0e4d\u0e32", "\u0e33"), ("\u0ecd\u0eb2", "\u0eb3"), ("i\u0307", "i"))
# Hebrew points, Arabic vowel marks and the tatweel, which writers put in or leave out at will.
_OPTIONAL = dict.fromkeys(
    code for code in range(0x591, 0x700) if unicodedata.category(chr(code)) == "Mn" or code == 0x640
)
# Letters that keyboards and habits mix up, and the one that each language counts them as.
_VARIANTS: dict[str, Mapping[int, int | None]] = {
    "ar": str.maketrans("أإآٱىیک", "ااااييك"),
    "fa": str.maketrans("أإٱيىكةۀ", "اااییکهه", "\u200c"),
    "ku": str.maketrans("يىك", "ییک", "\u200c"),
    "ur": str.maketrans("أإٱيىك", "اااییک", "\u200c"),
    "ro": str.maketrans("şţ", "șț"),
}


def fold_case(word: str) -> str:
    """Fold case and Unicode forms, as no language in particular would."""
    if word.isascii():
        return word.lower()
    word = word.translate(_RESPELLING)[: 4 * MAX_WORD_LENGTH]
    word = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())
    for broken, whole in _REPAIRS:
        word = word.replace(broken, whole)
    return word[:-1] + "ς" if word.endswith("σ") else word


def fold(word: str, languages: Sequence[str] = ()) -> str:
    """Return the spelling under which a word counts. The first language is the word's own.

    Examples
    --------
    >>> fold("Straße"), fold("IRMAK", ["tr"]), fold("الكِتَـــاب")
    ('strasse', 'ırmak', 'الكتاب')
    """
    if "I" in word and languages and languages[0] == "tr":
        word = word.replace("I\u0307", "i").replace("I", "ı")
    if word.isascii():
        return word.lower()
    word = fold_case(word).translate(_OPTIONAL)
    for language in reversed(languages):  # The word's own language has the last say.
        if language in _VARIANTS:
            word = word.translate(_VARIANTS[language])
    return word


def tidy(spelling: str) -> str:
    """Return a word as it was written, less what is invisible or optional in it."""
    if spelling.isascii():
        return spelling
    spelling = spelling.translate(_RESPELLING)[: 4 * MAX_WORD_LENGTH]
    return unicodedata.normalize("NFC", spelling).translate(_OPTIONAL)
