"""From files and text to a corpus."""

from bayestopics.reading.coercion import as_corpus, match
from bayestopics.reading.reader import from_texts, read

__all__ = ["as_corpus", "from_texts", "match", "read"]
