"""How text becomes words, in a form that a model file can hold."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self

from bayestopics.corpus.lexicon import words
from bayestopics.corpus.lexicon.languages import lemma, strip_clitics


class Drop(Enum):
    """Why a token does not count, in the words of the summary."""

    STOP_WORD = "stop words"
    NUMBER = "numbers"
    LINK = "URLs and e-mail addresses"
    FRAGMENT = "single letters"
    OVERLONG = f"longer than {words.MAX_WORD_LENGTH} characters"


@dataclass(frozen=True)
class Recipe:
    """The treatment of text that made a corpus, so that new text can be treated alike.

    It holds its word lists in full: a later change to the default lists does not change it.

    Attributes
    ----------
    languages : tuple of str
        They decide the lemmas, and the clitics that are cut off.
    stop_words, common_words : frozenset of str
        Words left out by a list, and for being in too many documents.
    keep : frozenset of str
        Which of "markup", "links" and "numbers" are kept.
    lemmas : bool
        Whether words become their dictionary forms.
    phrases : frozenset of (str, str)
        The pairs of words that are joined.
    tokenized : bool
        Whether the documents came as token lists, which are taken as they are.
    columns : tuple of str
        The columns of the table that held the text. A new table that has them is read alike.
    id_column, table : str or None
        Likewise the column of ids, and the sheet or list that was named.
    """

    languages: tuple[str, ...] = ()
    stop_words: frozenset[str] = field(default=frozenset(), repr=False)
    common_words: frozenset[str] = field(default=frozenset(), repr=False)
    keep: frozenset[str] = frozenset()
    lemmas: bool = False
    phrases: frozenset[tuple[str, str]] = field(default=frozenset(), repr=False)
    tokenized: bool = False
    columns: tuple[str, ...] = field(default=(), compare=False)
    id_column: str | None = field(default=None, compare=False)
    table: str | None = field(default=None, compare=False)

    def term(self, word: str) -> str | Drop:
        """Return the form in which a folded word counts, or the reason why it does not."""
        if word in self.stop_words:
            return Drop.STOP_WORD
        is_ordinary = word.isalpha() and 2 < len(word) <= words.MAX_WORD_LENGTH
        if not (is_ordinary or self.tokenized):
            if not word.isalpha():
                if words.is_link(word):
                    return word if "links" in self.keep else Drop.LINK
                word = strip_clitics(word, self.languages) if "'" in word else word
                if words.is_number(word):
                    return word if "numbers" in self.keep else Drop.NUMBER
            if len(word) > words.MAX_WORD_LENGTH:
                return Drop.OVERLONG
            if words.is_fragment(word) and word not in self.stop_words:
                return Drop.FRAGMENT
        if self.lemmas and word not in self.stop_words:
            word = lemma(word, self.languages)
        return Drop.STOP_WORD if word in self.stop_words else word

    def prepare(self, text: str) -> str:
        """Return the text in which to look for words. Positions are as in `text`."""
        return text if "markup" in self.keep else words.blank_markup(text)

    def spans(self, text: str) -> list[tuple[int, int, str]]:
        """Return (start, end, word) for each word of `text` that this recipe counts.

        Examples
        --------
        >>> Recipe(stop_words=frozenset({"the"})).spans("The <b>Cat</b>")
        [(7, 10, 'cat')]
        """
        prepared = self.prepare(text)
        found = words.find_tokens(text) if self.tokenized else words.find_words(prepared)
        spans: list[tuple[int, int, str]] = []
        is_open = False  # Whether the last span can start a phrase.
        for start, end, word in found:
            term = self.term(word)
            if isinstance(term, Drop):
                is_open = False
            elif (
                is_open
                and (spans[-1][2], term) in self.phrases
                and not words.is_pause(prepared[spans[-1][1] : start])
            ):
                spans[-1] = (spans[-1][0], end, words.join(spans[-1][2], term))
                is_open = False
            else:
                spans.append((start, end, term))
                is_open = True
        return [span for span in spans if span[2] not in self.common_words]

    def to_json(self) -> dict[str, Any]:
        """Return a plain dict that `from_json` turns back."""
        return {
            "languages": list(self.languages),
            "stop_words": sorted(self.stop_words),
            "common_words": sorted(self.common_words),
            "keep": sorted(self.keep),
            "lemmas": self.lemmas,
            "phrases": sorted(map(list, self.phrases)),
            "tokenized": self.tokenized,
            "columns": list(self.columns),
            "id_column": self.id_column,
            "table": self.table,
        }

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        """Rebuild a recipe from `to_json`."""
        return cls(
            languages=tuple(content["languages"]),
            stop_words=frozenset(content["stop_words"]),
            common_words=frozenset(content["common_words"]),
            keep=frozenset(content["keep"]),
            lemmas=content["lemmas"],
            phrases=frozenset(map(tuple, content["phrases"])),
            tokenized=content["tokenized"],
            columns=tuple(content.get("columns", ())),
            id_column=content.get("id_column"),
            table=content.get("table"),
        )
