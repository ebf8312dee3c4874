"""Telling a file's format: by its first bytes, then by its name, then by its first lines."""

from bayestopics.corpus.shards import HEADER
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.formats.table import FORMAT_OF_SUFFIX, FORMATS, Format
from bayestopics.reading.source import NotTextError, Source, refuse_foreign


def container_of(source: Source) -> str | None:
    """Return "zip" or "tar" for a file that holds others, "corpus" for one of ours, or None."""
    if (names := source.zipped_names) is None:
        is_tar = source.start[257:262] == b"ustar" or source.suffix in (".tar", ".tgz")
        return "tar" if is_tar else None
    if HEADER in names and any(name.endswith(".npy") for name in names):
        return "corpus"
    if marked_format(source):
        return None
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise NotTextError(source.name, "a Word, PowerPoint or e-book file")
    return "zip"


def marked_format(source: Source) -> Format | None:
    """Return the format that a file's start leaves no doubt of."""
    return next((format for format in FORMATS.values() if format.is_marked(source)), None)


def format_of(source: Source, options: FileOptions) -> Format:
    """Return the format of a file that is not an archive."""
    asked = FORMATS.get(options.format or "")
    named = asked or marked_format(source) or FORMAT_OF_SUFFIX.get(source.suffix)
    # Web sites hand out text files named .xls.
    is_false_workbook = named is FORMATS["xlsx"] and b"\0" not in source.start
    if named and named.is_binary and not is_false_workbook:
        return named
    refuse_foreign(source.name, source.start)
    if asked:
        return asked
    if source.suffix in (".tsv", ".tab") and FORMATS["mallet"].is_likely(source, options):
        return FORMATS["mallet"]
    if named:
        return FORMATS["csv"] if is_false_workbook else named
    return next((f for f in FORMATS.values() if f.is_likely(source, options)), FORMATS["lines"])
