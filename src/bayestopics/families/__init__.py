"""What differs between the kinds of model. Importing it needs neither Numba nor pandas."""

from bayestopics.families.family import Family
from bayestopics.families.lda import LDAFamily
from bayestopics.families.mixture import MixtureFamily
from bayestopics.families.settings import Settings
from bayestopics.families.unigram import UnigramFamily

__all__ = ["Family", "LDAFamily", "MixtureFamily", "Settings", "UnigramFamily"]
