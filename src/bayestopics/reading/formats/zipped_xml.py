"""The XML inside Word files and workbooks, streamed: as a tree it takes twenty times its size."""

import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, iterparse

from bayestopics.reading.source import UnreadableError

# A page of empty table cells has some 5,000 tags, and a letter with its own format 20.
_FREE_TAGS, _TAGS_PER_CHARACTER = 1_000_000, 50
_MAX_DEPTH = 1000


def tags(name: str, archive: zipfile.ZipFile, part: str) -> Iterator[tuple[bool, str, Element]]:
    """Yield each tag: whether it opens, its name, and its element, with its text at the close."""
    above: list[Element] = []
    room = _FREE_TAGS
    with archive.open(part) as file:
        for event, element in iterparse(file, ("start", "end")):
            yield event == "start", element.tag.rpartition("}")[2], element
            if event == "start":
                above.append(element)
                if len(above) > _MAX_DEPTH:
                    raise ParseError("it is nested too deeply")
                continue
            above.pop()
            if above:
                del above[-1][:]
            room += _TAGS_PER_CHARACTER * len((element.text or "").strip()) - 1
            if room < 0:
                kind = f"nearly all markup, past the limit of {_FREE_TAGS:,} empty tags"
                raise UnreadableError(name, kind, "delete the empty paragraphs or cells")


def attribute(element: Element, name: str, default: str = "") -> str:
    """Return an attribute that is in its element's namespace."""
    return element.get(element.tag[: element.tag.find("}") + 1] + name, default)
