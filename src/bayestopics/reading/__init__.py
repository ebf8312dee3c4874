"""From files and text to a corpus."""

from bayestopics.reading.coercion import as_corpus, matched
from bayestopics.reading.reader import from_texts, read

__all__ = ["as_corpus", "from_texts", "matched", "read"]
