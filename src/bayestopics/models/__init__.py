"""The estimators, what they save, and their plain display."""

from typing import TYPE_CHECKING

from bayestopics.lazy import on_first_use

if TYPE_CHECKING:
    from bayestopics.models.base import TopicModel
    from bayestopics.models.lda import LDA
    from bayestopics.models.loading import load
    from bayestopics.models.mixture import Mixture
    from bayestopics.models.unigram import Unigram

__all__ = ["LDA", "Mixture", "TopicModel", "Unigram", "load"]

_HOMES = {
    "LDA": "lda",
    "Mixture": "mixture",
    "TopicModel": "base",
    "Unigram": "unigram",
    "load": "loading",
}
__getattr__ = on_first_use(__name__, _HOMES)
