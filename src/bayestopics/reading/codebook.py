"""Codebooks: the names of topics, each with its keywords, in the forms that people keep them in."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, zip_longest
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from bayestopics.errors import InputError
from bayestopics.reading.documents import is_missing
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats import delimited, workbooks
from bayestopics.reading.source import Source
from bayestopics.reading.tabular.records import Table, column_key

Codebook = dict[str, list[str]]
Pairs = Iterable[tuple[Any, Any]]

MOST_KEYWORDS = 100_000
_MOST_BYTES = 20_000_000
_SEPARATORS = re.compile(r"[,;|\n\r\t，、；]")
# The usual headings of the two columns, and keys of the two fields.
_TOPIC = re.compile(
    r"(topic|theme|category|categorie|code|label|name|class|concept|group|key)s?( (name|label))?"
)
_WORDS = re.compile(r"((key|seed|search) ?)?(word|term|seed|pattern|token)s?( ?\d+)?")
_LINE = re.compile(r"([^:,;\t]+):(.*)")


def as_codebook(keywords: Any) -> Codebook:
    """Return a dict of names to keywords, or the file that holds one, in its plain form."""
    if isinstance(keywords, str | PathLike):
        return _read(Path(keywords))
    if not isinstance(keywords, Mapping):
        raise InputError(
            'keywords must be a dict such as {"Sport": ["goal", "team"]}, or the path of a file; '
            f"got a {type(keywords).__name__}"
        )
    return _gathered(keywords.items())


def _read(path: Path) -> Codebook:
    if not path.is_file():
        raise InputError(f"the file of keywords {path} does not exist")
    source = Source.from_path(path)
    if source.size > _MOST_BYTES:
        raise InputError(f"{path} is too large for a file of keywords: it may have 20 MB")
    if source.suffix in workbooks.SUFFIXES:
        pairs = _from_table(_sheet(source))
    elif source.suffix == ".json":
        pairs = _from_tree(_json(source))
    elif source.suffix in (".yaml", ".yml"):
        pairs = _from_tree(_yaml(source))
    else:
        lines = [line for line in map(str.strip, source.lines()) if line and line[0] != "#"]
        found = list(filter(None, map(_LINE.fullmatch, lines)))
        if len(found) == len(lines) and source.suffix not in delimited.SUFFIXES:
            pairs = [(line[1], line[2]) for line in found]
        else:
            pairs = _from_table(delimited.read(source, FileOptions(header=False), []))
    try:
        return _gathered(pairs)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _gathered(pairs: Pairs) -> Codebook:
    """Join the entries of one name, however it is capitalised, and split cells into keywords."""
    names: dict[str, str] = {}
    found: dict[str, dict[str, None]] = {}
    n_keywords = 0
    for name, words in pairs:
        if not isinstance(name, str | Real) or not (name := " ".join(str(name).split())):
            raise InputError(f"every topic needs a name, and that of {words!r:.60} has none")
        own = found.setdefault(names.setdefault(column_key(name).rstrip(".:"), name), {})
        for word in _keywords(name, words):
            own[word], n_keywords = None, n_keywords + 1
            if n_keywords > MOST_KEYWORDS:
                raise InputError(f"a codebook may have {MOST_KEYWORDS:,} keywords at most")
    if bare := [name for name, words in found.items() if not words]:
        raise InputError(f"the topic {bare[0]!r} has no keyword")
    if not found:
        raise InputError("there is no keyword")
    return {name: list(words) for name, words in found.items()}


def _keywords(name: str, words: Any) -> Iterator[str]:
    is_one = isinstance(words, str) or not isinstance(words, Iterable)
    if isinstance(words, Mapping | _Fields):
        raise InputError(f"the topic {name!r} has topics within it: give it one list of keywords")
    for cell in [words] if is_one else sorted(words) if isinstance(words, set) else words:
        if is_missing(cell):
            continue
        if not isinstance(cell, str | Real):
            raise InputError(f"the keywords of {name!r} must be words, not a {type(cell).__name__}")
        for part in _SEPARATORS.split(str(cell)):
            if word := " ".join(part.split()).strip('"“”„'):
                yield word


class _Fields(list[tuple[Any, Any]]):
    """An object of JSON or YAML, as pairs: a dict would lose the first of two equal keys."""

    def named(self, pattern: re.Pattern[str]) -> Any:
        """Return the value of the first field with such a key, or None."""
        return next((v for key, v in self if pattern.fullmatch(column_key(str(key)))), None)


def _json(source: Source) -> Any:
    try:
        return json.loads(source.whole_text(), object_pairs_hook=_Fields)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid JSON: {error}") from None


def _yaml(source: Source) -> Any:
    import yaml

    class Loader(yaml.BaseLoader):  # It takes every value as text: "no" is a word.
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            return _Fields(self.construct_pairs(node, deep))

    try:
        return yaml.load(source.whole_text().expandtabs(2), Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(
            f"{source.name} is not valid YAML ({' '.join(str(error).split())}). "
            "Put a keyword in quotes if it starts with *"
        ) from None


def _from_tree(tree: Any) -> Iterator[tuple[Any, Any]]:
    """Take {name: keywords}, or a list of those or of records, perhaps under one key."""
    if isinstance(tree, _Fields) and len(tree) == 1 and _holds_topics(tree[0][1]):
        tree = tree[0][1]
    if not isinstance(tree, list):
        raise InputError("expected the topics' names, each with a list of its keywords")
    for fields in [tree] if isinstance(tree, _Fields) else tree:
        if not isinstance(fields, _Fields):
            raise InputError(f"every topic needs a name, and that of {fields!r:.60} has none")
        name, words = fields.named(_TOPIC), fields.named(_WORDS)
        if isinstance(name, str | Real) and words is not None:
            yield name, words
            continue
        for name, words in fields:
            listed = words.named(_WORDS) if isinstance(words, _Fields) else None
            yield name, words if listed is None else listed


def _holds_topics(value: Any) -> bool:
    if isinstance(value, _Fields):
        return value.named(_WORDS) is None
    return isinstance(value, list) and any(isinstance(item, _Fields) for item in value[:1])


def _sheet(source: Source) -> Table:
    for name in ("keywords", "codebook"):
        with suppress(InputError):
            return workbooks.read(source, FileOptions(header=False, table=name), [])
    try:
        return workbooks.read(source, FileOptions(header=False), [])
    except InputError as error:
        raise InputError(str(error).replace("with --table", "and name it 'keywords'")) from None


def _from_table(table: Table) -> Pairs:
    """Take a row for each keyword or for each topic, or else a column for each topic."""
    records = [record for _, record in islice(table.records, 2 * MOST_KEYWORDS)]
    columns = sorted({name for record in records for name in record}, key=lambda n: (len(n), n))
    rows = [[str(record.get(name, "")).strip() for name in columns] for record in records]
    for at, row in enumerate(rows[:10]):  # A title may stand above the headings.
        keys = list(map(column_key, row))
        words = [place for place, key in enumerate(keys) if _WORDS.fullmatch(key)]
        names = [place for place, key in enumerate(keys) if _TOPIC.fullmatch(key)]
        is_heading = not any(any(above[1:]) for above in rows[:at]) and len(keys) > 1
        if is_heading and words and (names or words[0] == 1):
            words += [place for place in range(words[-1], len(keys)) if not keys[place]]
            below = rows[at + 1 :]
            # Of a code and a name, take the name.
            place = min(names or [0], key=lambda p: (keys[p] in ("code", "key"), p))
            return _by_rows([[row[place], *(row[p] for p in words)] for row in below])
    while len(rows) > 2 and len(rows[0]) > 1 and not any(rows[0][1:]):
        warnings.warn(f"{table.name}: {rows.pop(0)[0]!r} is taken as a title", stacklevel=1)
    if len(rows) > 1 and [row[0] for row in rows[:3]] in (["", "0", "1"], ["", "1", "2"]):
        rows = [row[1:] for row in rows]  # The row numbers of pandas or R.
    if not rows[0][0] or column_key(rows[0][0]) in ("topic", "theme", "category"):
        return _by_rows(rows[1:])
    if len(rows[0]) == 2 and (pairs := _from_pairs(rows, table.name)):
        return pairs
    if _has_topics_in_rows(rows):
        return _by_rows(rows)
    return [(name, words) for name, *words in zip_longest(*rows) if name or any(words)]


def _from_pairs(rows: list[list[str]], file: str) -> Pairs | None:
    """Tell names from keywords in two columns with any headings: names repeat, or have lists."""
    for pairs in (rows, [row[::-1] for row in rows]):
        (name, words), *below = pairs
        numbers = Counter(name for name, _ in pairs if name)
        has_lists = [bool(_SEPARATORS.search(words)) for _, words in below]
        has_names = not any(_SEPARATORS.search(name) for name in numbers)
        if has_names and (_repeats(list(numbers.elements())) or 2 * sum(has_lists) > len(below)):
            if numbers[name] > 1 or _SEPARATORS.search(words) or not below or not below[0][0]:
                return _by_rows(pairs)
            warnings.warn(f"{file}: {name!r} and {words!r} are taken as headings", stacklevel=1)
            return _by_rows(below)
    return None


def _repeats(cells: list[str]) -> bool:
    """Tell a column of names from one of keywords, in which one may stand twice by mistake."""
    return len(cells) - len(set(cells)) > max(len(cells) > 3, len(cells) / 5)


def _by_rows(rows: list[list[str]]) -> Iterator[tuple[str, list[str]]]:
    """A row with no name goes on with the topic above it."""
    last = ""
    for name, *words in rows:
        if name or any(words):
            yield (last := name or last), words


def _has_topics_in_rows(rows: list[list[str]]) -> bool:
    """Tell, with no headings to go by, whether the names run down the first column."""
    down, across = [row[0] for row in rows], rows[0]
    filled = list(filter(None, down))
    if len(across) == 1:
        return False
    if len(rows) == 1 or _repeats(filled) or any(map(_SEPARATORS.search, across)):
        return True
    # Lists of unequal lengths leave gaps at their ends, and never in the middle.
    by_rows, by_columns = (
        all(all(line[: sum(map(bool, line))]) for line in lines)
        for lines in (rows, list(zip(*rows, strict=True)))
    )
    if not by_columns or (by_rows and any(across[1:]) and not all(across)):
        return True
    return by_rows and all(cell[:1].isupper() for cell in down) and not across[1][:1].isupper()
