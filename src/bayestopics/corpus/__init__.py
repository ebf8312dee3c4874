"""`Corpus`, one reader per format, and text to counts."""

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.matching import as_corpus, match
from bayestopics.corpus.reading import read
from bayestopics.corpus.stored import StoredCorpus, write_corpus
from bayestopics.corpus.summary import Summary
from bayestopics.corpus.text.recipe import Recipe

__all__ = [
    "Corpus",
    "Recipe",
    "StoredCorpus",
    "Summary",
    "as_corpus",
    "match",
    "read",
    "write_corpus",
]
