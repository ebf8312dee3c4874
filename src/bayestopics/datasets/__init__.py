"""Example corpora."""

from bayestopics.datasets.daily_kos import kos
from bayestopics.datasets.planted import PlantedTopics, planted_topics
from bayestopics.datasets.scipy_docs import scipy_docs

__all__ = ["PlantedTopics", "kos", "planted_topics", "scipy_docs"]
