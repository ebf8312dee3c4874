"""Telling a file's format: by its first bytes, then by its name, then by its first lines."""

from contextlib import suppress

from bayestopics.corpus.shards import HEADER
from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.registry import FORMAT_OF_SUFFIX, FORMATS, Format
from bayestopics.reading.source import Source, UnreadableError, refuse_foreign
from bayestopics.reading.unread import refuse_markup, refuse_structured, refuse_tabbed_chat


def container_of(source: Source) -> str | None:
    """Return "zip" or "tar" for a file that holds others, "corpus" for one of ours, or None."""
    if is_document(source):
        return None
    if (names := source.zipped_names) is None:
        is_tar = source.start[257:262] == b"ustar" or source.suffix in (".tar", ".tgz")
        return "tar" if is_tar else None
    if HEADER in names and any(name.endswith(".npy") for name in names):
        return "corpus"
    if marked_format(source):
        return None
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise UnreadableError(
            source.name, "a presentation, an e-book or an OpenDocument text", "save it as PDF"
        )
    return "zip"


def is_document(source: Source) -> bool:
    """Say whether a file's name shows one document that is not plain text."""
    named = FORMAT_OF_SUFFIX.get(source.suffix)
    return named is not None and named.holds == "document"


def document_format(source: Source) -> Format | None:
    """Return the format of a file that is to be one document, or None for plain text."""
    with suppress(InputError):  # A damaged file gets its reader's message.
        for format in FORMATS.values():
            if format.holds == "document" and format.is_marked(source):
                return format
    return FORMAT_OF_SUFFIX[source.suffix] if is_document(source) else None


def marked_format(source: Source) -> Format | None:
    """Return the format that a file's start leaves no doubt of."""
    # An archive that is not compressed shows the start of its first file.
    possible = (f for f in FORMATS.values() if f.is_binary or source.zipped_names is None)
    return next((format for format in possible if format.is_marked(source)), None)


def format_of(source: Source, options: FileOptions) -> Format:
    """Return the format of a file that is not an archive."""
    asked = FORMATS.get(options.format or "")
    named = (
        asked
        or document_format(source)
        or marked_format(source)
        or FORMAT_OF_SUFFIX.get(source.suffix)
    )
    # Web sites hand out text files named .xls.
    is_false_workbook = named is FORMATS["xlsx"] and b"\0" not in source.start
    if named and named.is_binary and not is_false_workbook:
        return named
    refuse_foreign(source.name, source.start)
    if asked:
        return asked
    refuse_markup(source)
    if not (options.is_table_asked or options.text):
        refuse_tabbed_chat(source)
    if source.suffix in (".tsv", ".tab") and FORMATS["mallet"].is_likely(source, options):
        return FORMATS["mallet"]
    if named:
        return FORMATS["csv"] if is_false_workbook else named
    likely = next((f for f in FORMATS.values() if f.is_likely(source, options)), None)
    if likely is None or (likely is FORMATS["mallet"] and "\t" not in source.head):
        refuse_structured(source)
    return likely or FORMATS["lines"]
