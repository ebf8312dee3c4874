"""The scikit-learn estimators."""

from bayestopics.models.base import TopicModel, load
from bayestopics.models.lda import LDA
from bayestopics.models.mixture import Mixture
from bayestopics.models.unigram import Unigram

__all__ = ["LDA", "Mixture", "TopicModel", "Unigram", "load"]
