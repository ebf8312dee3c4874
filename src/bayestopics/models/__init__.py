"""The estimators, what they save, and their plain display."""

from bayestopics.models.base import TopicModel, load
from bayestopics.models.lda import LDA

__all__ = ["LDA", "TopicModel", "load"]
