"""Which cells of a codebook's table are the topics' names, and which their keywords."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from bayestopics.errors import InputError
from bayestopics.reading.tabular.records import Table, column_key, is_numeral

Pairs = Iterable[tuple[Any, Any]]
Rows = list[list[str]]

MOST_KEYWORDS, MOST_ENTRIES, MOST_BYTES = 100_000, 500_000, 20_000_000
SEPARATORS = re.compile(r"[,;|\n\r\t，、；]")
# The usual headings of columns, and keys of fields. Only some could never be a topic's name.
_TOPIC = re.compile(
    r"(topic|theme|category|categorie|code|label|name|title|class|concept|group|key"
    r"|thema|kategorie|thème|catégorie|tema|categoría)s?( (name|label))?"
)
_SURELY_WORDS = re.compile(
    r"(\w+ )?(key ?word|(key|seed|search)[ -]?(word|term|phrase))s?( ?\d+| ?\(.*\))?|word"
    r"|(schlag|stich|schlüssel|such)(wort|worte|wörter|begriffe?)|mots?[ -]clés?|palabras? claves?"
)
_WORDS = re.compile(rf"{_SURELY_WORDS.pattern}|(word|term|seed|pattern|token)s?( ?\d+)?")
_NOTES = re.compile(r"(note|comment|remark|description|definition)s?")
_ASIDE = re.compile(rf"{_NOTES.pattern}|examples?|weights?|id|no\.?|#")
_HOW = "put the headings 'topic' and 'keywords' over those columns"


def check_size(n_entries: int, n_characters: int = 0) -> None:
    """Refuse a codebook that is too large once its aliases and shared cells are written out."""
    if n_entries > MOST_ENTRIES or n_characters > MOST_BYTES:
        raise InputError(
            f"too large for a codebook, which may have {MOST_KEYWORDS:,} keywords in "
            f"{MOST_ENTRIES:,} cells or values, blank and repeated ones included, and "
            f"{MOST_BYTES // 10**6} MB"
        )


def is_topic_heading(cell: Any) -> bool:
    """Detect the usual heading of the topics' names."""
    return _TOPIC.fullmatch(column_key(str(cell))) is not None


def is_words_heading(cell: Any) -> bool:
    """Detect the usual heading of their keywords."""
    return _WORDS.fullmatch(column_key(str(cell))) is not None


def place_of_names(headings: Sequence[Any], first: Sequence[Any]) -> int:
    """Return which column has the names, given its `first` row: not a number or code beside it."""
    keys = [column_key(str(heading)) for heading in headings]
    places = [place for place, key in enumerate(keys) if _TOPIC.fullmatch(key)]
    others = [p for p, key in enumerate(keys) if not (_WORDS.fullmatch(key) or _is_aside(key))]
    headed = [place for place in others if keys[place]]
    if not places and len(places := headed or others[:1]) != 1:
        raise InputError(f"it is unclear which of {list(headings)!r:.200} has the names: {_HOW}")
    return min(places, key=lambda p: (is_numeral(str(first[p])), keys[p] in ("code", "key"), p))


def pairs_in(table: Table) -> Pairs:
    """Take a row for each keyword or for each topic, or else a column for each topic."""
    rows = _grid(table)
    corner, *margin = (row[0] for row in rows)
    labels = list(filter(None, margin))
    if is_topic_heading(corner) and labels and all(map(is_words_heading, labels)):
        return _by_columns([row[1:] for row in rows], table.name)
    for at, row in enumerate(rows[:10]):  # A title may stand above the headings.
        if _is_heading(row, is_first=not any(any(above[1:]) for above in rows[:at])):
            return _under_headings(row, rows[at + 1 :])
    while len(rows) > 2 and len(rows[0]) > 1 and not any(rows[0][1:]):
        _say(table.name, f"{rows.pop(0)[0]!r} is taken as a title")
    corner, *margin = (row[0] for row in rows[:3])
    if rows[0][1:] and (not corner or _is_aside(corner)) and margin in (["0", "1"], ["1", "2"]):
        rows = [row[1:] for row in rows]  # Row numbers.
    if not rows[0][0] or column_key(rows[0][0]) in ("topic", "theme", "category"):
        kept = [place for place, heading in enumerate(rows[0]) if not _is_aside(heading)]
        return _by_rows([[row[place] for place in kept] for row in rows[1:]])
    if len(rows[0]) > 2 and _repeats([row[0] for row in rows if row[0]]):
        _say(table.name, "the columns after the second are taken as notes")
        rows = [row[:2] for row in rows]
    if len(rows[0]) == 2 and (pairs := _from_pairs(rows, table.name)):
        return pairs
    is_in_rows = _has_topics_in_rows(rows, table.name)
    return _by_rows(rows) if is_in_rows else _by_columns(rows, table.name)


def _grid(table: Table) -> Rows:
    records, seen, n_characters = [], set[str](), 0
    for _, record in table.records:
        records.append(record)
        seen.update(record)
        n_characters += sum(len(str(cell)) for cell in record.values())
        check_size(len(records) * len(seen), n_characters)
    columns = sorted(seen, key=lambda name: (len(name), name))
    return [[str(record.get(name, "")).strip() for name in columns] for record in records]


def _is_aside(heading: str) -> bool:
    return _ASIDE.fullmatch(column_key(heading)) is not None


def _is_heading(row: list[str], is_first: bool) -> bool:
    """Further down, a heading must be one that could not be a keyword itself."""
    if len(row) < 2 or not any(map(is_words_heading, row)):
        return False
    is_sure = any(_SURELY_WORDS.fullmatch(column_key(cell)) for cell in row)
    if is_first:
        return is_sure or any(map(is_topic_heading, row)) or is_words_heading(row[1])
    return is_sure and any(map(is_topic_heading, row)) and "word" not in row


def _under_headings(headings: list[str], rows: Rows) -> Pairs:
    name = place_of_names(headings, [*rows, headings][0])
    words = [place for place, heading in enumerate(headings) if is_words_heading(heading)]
    words += [p for p in range(words[-1], len(headings)) if not headings[p] and p != name]
    if name < words[0]:
        return _by_rows([[row[name], *(row[place] for place in words)] for row in rows])
    # Beside a list of words, a blank means no topic, and a cell may name two of the topics.
    names, pairs = {row[name] for row in rows}, list[tuple[str, list[str]]]()
    for row in rows:
        parts = [part.strip() for part in SEPARATORS.split(row[name])]
        if row[name] or row[words[0]]:
            own = parts if names.issuperset(parts) else [row[name]]
            pairs += product(own, [[row[place] for place in words]])
    return pairs


def _from_pairs(rows: Rows, file: str) -> Pairs | None:
    """Tell names from keywords in two columns with any headings: names repeat, or have lists."""
    for pairs in (rows, [row[::-1] for row in rows]):
        (name, words), *below = pairs
        numbers = Counter(name for name, _ in pairs if name)
        has_lists = [bool(SEPARATORS.search(words)) for _, words in below]
        has_names = not any(SEPARATORS.search(name) for name in numbers)
        if has_names and (_repeats(list(numbers.elements())) or 2 * sum(has_lists) > len(below)):
            if numbers[name] > 1 or SEPARATORS.search(words) or not below or not below[0][0]:
                return _by_rows(pairs)
            _say(file, f"{name!r} and {words!r} are taken as headings")
            return _by_rows(below)
    return None


def _repeats(cells: list[str]) -> bool:
    """Tell a column of names from one of keywords, in which one may stand twice by mistake."""
    return len(cells) - len(set(cells)) > max(len(cells) > 3, len(cells) / 5)


def _by_rows(rows: Rows) -> Iterator[tuple[str, list[str]]]:
    """A row with no name goes on with the topic above it."""
    last = ""
    for name, *words in rows:
        if name or any(words):
            yield (last := name or last), words


def _by_columns(rows: Rows, file: str) -> Iterator[tuple[str, list[str]]]:
    for name, *words in zip(*rows, strict=True):
        if _NOTES.fullmatch(column_key(name)):
            _say(file, f"the column {name!r} is taken as notes, and not as a topic")
        elif name or any(words):
            yield name, words


def _has_topics_in_rows(rows: Rows, file: str) -> bool:
    """Tell, with no headings to go by, whether the names run down the first column."""
    down, across = [row[0] for row in rows], rows[0]
    if len(across) == 1:
        return False
    has_lists = [any(map(SEPARATORS.search, row[1:])) for row in rows]
    if len(rows) == 1 or _repeats(list(filter(None, down))):
        return True
    if has_lists[0] and 2 * sum(has_lists) > len(rows):
        return True
    # Names tend to have capitals where keywords do not.
    is_down, is_across = (not any(c[:1].islower() for c in line[1:]) for line in (down, across))
    if down[0][0].isupper() and is_down != is_across:
        return is_down
    if not all(across):
        return True
    # Lists of unequal lengths leave gaps at their ends, and seldom in the middle.
    by_rows, by_columns = (
        all(all(line[: sum(map(bool, line))]) for line in lines)
        for lines in (rows, list(zip(*rows, strict=True)))
    )
    if by_columns and not by_rows:
        return False
    in_rows = not by_columns and (by_rows or len(across) == 2)
    names = ", ".join(map(repr, filter(None, down if in_rows else across)))
    _say(file, f"the topics' names are taken to be {names:.200}. If they are not, {_HOW}")
    return in_rows


def _say(file: str, guess: str) -> None:
    warnings.warn(f"{file}: {guess}", stacklevel=1)
