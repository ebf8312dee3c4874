"""Questions to ask of fitted models: quality, the number of topics, clusters and prevalence."""

from bayestopics.analysis.clustering import Clustering, cluster
from bayestopics.analysis.evaluation import evaluate
from bayestopics.analysis.selection import Selection, select
from bayestopics.analysis.shares import differences, prevalence
from bayestopics.analysis.topics import coherence, compare, quality, topic_distances

__all__ = [
    "Clustering",
    "Selection",
    "cluster",
    "coherence",
    "compare",
    "differences",
    "evaluate",
    "prevalence",
    "quality",
    "select",
    "topic_distances",
]
