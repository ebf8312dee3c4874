"""What the formats of literature share: lines with tags, and one set of names for the fields."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from bayestopics.errors import InputError
from bayestopics.reading.source import MAX_DOCUMENT_BYTES, Source, too_long
from bayestopics.reading.tabular.records import NOTICE, NOTICES_LEFT_OUT, Record, Table

Entry = tuple[int, dict[str, list[str]]]  # A record's first line, and the values of each tag.
Tags = Mapping[str, tuple[str, ...]]  # For each plain name, the tags that may hold it, best first.

_AS_TYPED = str.maketrans("\xa0–—", " --")  # What a word processor makes of a tag's line.
_TEXT = ("title", "abstract")
_PART = {"year": re.compile(r"(?<!\d)\d{4}"), "doi": re.compile(r"\b10\.\d{4,}/\S+")}
_NO_TEXT = re.compile(r"(?i)\[(not available|in process citation|no title available)\]\.?")


def references(source: Source, entries: Iterable[Entry], tags: Tags, notes: list[str]) -> Table:
    """Return a table with the plain names, and the other tags as they are."""

    def records() -> Iterator[tuple[int, Record]]:
        n_records = n_bare = n_notices = 0
        for number, fields in entries:
            filled = {tag: v for tag, values in fields.items() if (v := [*filter(None, values)])}
            record = _record(filled, tags)
            record["abstract"], n_cuts = NOTICE.subn("", record["abstract"])
            n_records, n_bare = n_records + 1, n_bare + (not record["abstract"])
            n_notices += bool(n_cuts)
            yield number, record
        if n_bare:
            notes.append(f"{source.name}: no abstract in {n_bare:,} of {n_records:,} records.")
        if n_notices:
            notes.append(NOTICES_LEFT_OUT)

    aliases = {tag: name for name, candidates in tags.items() for tag in candidates}
    return Table(source.name, "line", records(), _TEXT, aliases)


def _record(fields: dict[str, list[str]], tags: Tags) -> Record:
    record = {}
    for name, candidates in tags.items():
        present = [tag for tag in candidates if tag in fields]
        if name in _PART:  # The tag stays too, since it may hold more, such as the month.
            found = _PART[name].search(" ".join(" ".join(fields[tag]) for tag in present))
            record[name] = found[0] if found else ""
        elif name in _TEXT:
            texts = [" ".join(dict.fromkeys(fields.pop(tag))) for tag in present]
            record[name] = next((text for text in texts if not _NO_TEXT.fullmatch(text)), "")
        elif present or name != "id":
            record[name] = "; ".join(fields.pop(present[0])) if present else ""
    return record | {tag: "; ".join(values) for tag, values in fields.items() if tag not in record}


def tagged(
    source: Source, tag_line: re.Pattern[str], first: str, last: str | None, lists: Collection[str]
) -> Iterator[Entry]:
    """Yield the records that run from the tag `first` to the tag `last`, or to the next `first`.

    A line with no tag continues the value above it or, for the tags in `lists`, adds another.
    Parsers of RIS alone, such as rispy, silently lose a cut-off record and a second AB line.
    """
    fields: dict[str, list[list[str]]] = {}
    tag, start, size = "", 0, 0

    def entry() -> Entry:
        return start, {t: [" ".join(v).strip() for v in values] for t, values in fields.items()}

    for number, line in enumerate(source.lines(), 1):
        if not (found := tag_line.match(line[:20].translate(_AS_TYPED))):
            if fields and tag in lists:
                fields[tag].append([line.strip()])
            elif fields and line.strip():
                fields[tag][-1].append(line.strip())
        elif (tag := found[1]) == last:
            if first in fields or len(fields) > 2:
                yield entry()
            fields, size = {}, 0
        else:
            if tag == first and first in fields:
                yield entry()
            # A tag or two before the first belong to no record: databases write them in between.
            if not fields or (tag == first and (first in fields or len(fields) <= 3)):
                fields, start, size = {}, number, 0
            fields.setdefault(tag, []).append([line[found.end() :].strip()])
        if (size := size + len(line)) > MAX_DOCUMENT_BYTES:
            raise too_long(f"{source.name}, the record from line {start},")
    if first in fields and last:
        raise InputError(
            f"{source.name} is truncated: the record from line {start} does not end with {last}"
        )
    if first in fields:
        yield entry()
