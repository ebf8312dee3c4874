"""Word files: their body, tables, text boxes and notes, without headers and footers."""

import zipfile
from collections.abc import Iterator
from typing import Any

from bayestopics.reading.extras import imported
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.line_ends import rejoined
from bayestopics.reading.source import (
    DAMAGE,
    MAX_DOCUMENT_BYTES,
    Source,
    UnreadableError,
    require_sound_zip,
    too_long,
)

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Also the wrapping of a locked file.
_DAMAGE = (*DAMAGE, KeyError, SyntaxError, AttributeError)
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tracked deletions, second copies for older programs, phonetic guides, and tab stops.
_UNSEEN = ("del", "moveFrom", "Fallback", "rt", "pPr")


def is_marked(source: Source) -> bool:
    """Tell a Word file from other zip files."""
    return any(name.startswith("word/document") for name in source.zipped_names or ())


def read(source: Source, options: FileOptions, notes: list[str]) -> str:
    """Return the text as it stands once tracked changes are accepted."""
    if source.start.startswith(_OLD_OFFICE):
        with source.open() as file:
            if "EncryptedPackage".encode("utf-16-le") in file.read(MAX_DOCUMENT_BYTES):
                raise UnreadableError.locked(source.name)
        raise UnreadableError(source.name, "an old Word file", "save it as .docx")
    docx = imported("docx", "documents", f"{source.name}, a Word file,")
    with source.open_seekable() as file:
        try:
            require_sound_zip(source.name, zipfile.ZipFile(file))
            main = docx.package.Package.open(file).main_document_part
            parts = [r.target_part for r in main.rels.values() if r.reltype.endswith("notes")]
            trees = [docx.oxml.parse_xml(part.blob) for part in (main, *parts)]
        except _DAMAGE:
            advice = "open it in Word and save it as .docx"
            raise UnreadableError(source.name, "a damaged or unusual Word file", advice) from None
    text = "".join(piece for tree in trees for piece in _pieces(tree)).strip()
    if len(text) > MAX_DOCUMENT_BYTES:
        raise too_long(source.name)
    if not text and any(name.startswith("word/media/") for name in source.zipped_names or ()):
        raise UnreadableError.scan(source.name)
    return rejoined(text)


def _pieces(element: Any) -> Iterator[str]:
    """The library's own `paragraphs` pass over tables, text boxes and tracked insertions."""
    name = str(element.tag).rpartition("}")[2]
    if name == "t":
        yield element.text or ""
    elif name not in _UNSEEN:
        edge = "\n" * (name == "p")
        yield _CHARACTERS.get(name, edge)
        for child in element:
            yield from _pieces(child)
        yield edge
