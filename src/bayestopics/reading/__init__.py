"""From files and text to a corpus."""

from bayestopics.corpus import Corpus
from bayestopics.reading.coercion import as_corpus, match
from bayestopics.reading.reader import from_texts, read

__all__ = ["Corpus", "as_corpus", "from_texts", "match", "read"]

# The class knows nothing of reading, so its constructor from text is given to it here.
Corpus.from_texts = staticmethod(from_texts)
