"""`Table`, the records that every format of rows gives, and the names of its columns."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayestopics.corpus.lexicon.spelling import fold

Row = tuple[int, list[str]]
Record = dict[str, Any]
TEXT_NAMES = (
    *("text", "full text", "body", "content", "abstract", "message", "tweet"),
    *("review", "comment", "comments", "feedback"),
)
TOTAL = re.compile(r"(?i)\s*(grand total|total[es]?|summe|sum|gesamt|итого|合计|合計|总计):?\s*")
# What databases add to an abstract. Left in, each publisher's notice becomes a topic.
NOTICE = re.compile(
    r"\[No abstract available\]|(?s:\[ABSTRACT FROM \w+\].*|\((?i:PsycINFO) Database Record.*)"
    r"|\(ABSTRACT TRUNCATED(?: AT \d+ WORDS)?\)|\[(?:Figure|Formula|Image|Table): see text\]\.?"
    r"|(?:This article is protected by copyright\.|© The Author).{0,300}$"
    r"|Published by Elsevier.{0,100}$"
    r"|\bCopyright of .{1,300} is the property of .*"
    r"|(?<=[.?!)\]] )\(?(?:Crown )?(?:(?:Copyright:? )?©"
    r"|(?:Copyright )?\([Cc]\),? (?=(?:19|20)\d\d)|Copyright (?=(?:19|20)\d\d)).{0,300}$"
)
NOTICES_LEFT_OUT = "Left out the publishers' notices at the end of abstracts."
_NUMBER = re.compile(r"\s*[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?\s*")


class Spanned(str):
    """The value of a merged cell, in the rows below its first."""


@dataclass(frozen=True)
class Table:
    """Records, each with its line or row number. A record may lack its blank cells.

    A format may know which columns hold the `text`, and other names by which a user may call them.
    """

    name: str
    unit: str
    records: Iterator[tuple[int, Record]]
    text: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    def place(self, number: int) -> str:
        """Name a record in a message."""
        return f"{self.name}, {self.unit} {number}"


def column_key(name: str) -> str:
    """Return a column's name as it is compared: whatever its case and its spaces."""
    return " ".join(re.sub("[_\u200b\ufeff]", " ", fold(name)).split())


def is_numeral(cell: str) -> bool:
    """Detect a cell that holds a number."""
    return len(cell) < 40 and _NUMBER.fullmatch(cell) is not None


def distinct_names(header: Iterable[str]) -> list[str]:
    """Name the unnamed columns by their place, and number a name's later uses."""
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = cell.strip() or f"column{place}"
        while name in names:
            name = f"{name}.{place}"
        names[name] = None
    return list(names)
