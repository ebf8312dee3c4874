"""Making words whole that a typesetter broke at the end of a line."""

import re

import regex

# PDFium writes U+FFFE or U+0002 for such a hyphen.
_BROKEN = regex.compile(r"\b([\p{L}\p{M}]++)([-\u2010\xad\ufffe\x02])\n([\p{L}\p{M}]+)")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]"
_WRAPPED = regex.compile(rf"(?<={_UNSPACED})\n(?={_UNSPACED})")
_CONJUNCTIONS = ("and", "or", "und", "oder")  # As in "pre- and post-war".


def rejoined(text: str) -> str:
    """Drop a hyphen at a line's end, unless the rest of the text shows that it is a compound's."""
    rest = _BROKEN.sub(" ", text).lower()
    words = {found[0] for found in re.finditer(r"\w+", rest)}
    compounds = {found[0] for found in re.finditer(r"\b\w+-\w+", rest)}

    def join(found: regex.Match[str]) -> str:
        start, hyphen, end = found.groups()
        halves = start.lower(), end.lower()
        if hyphen == "\xad" or "".join(halves) in words:
            return start + end
        if end in _CONJUNCTIONS:
            return f"{start}- {end}"
        are_words = all(len(half) > 3 and half in words for half in halves)
        is_compound = are_words or "-".join(halves) in compounds or end.istitle()
        return start + "-" * is_compound + end

    return re.sub("[\ufffe\x02]", "-", _WRAPPED.sub("", _BROKEN.sub(join, text)))
