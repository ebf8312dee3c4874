"""From a model file to the estimator that wrote it."""

from bayestopics.models.base import TopicModel
from bayestopics.models.lda import LDA
from bayestopics.models.mixture import Mixture
from bayestopics.models.unigram import Unigram
from bayestopics.results.files import as_damaged_file_error, read_model
from bayestopics.storage.atomic import StrPath


def load(path: StrPath) -> TopicModel:
    """Open a model that `save` wrote, in this version or an earlier one."""
    params, fit = read_model(path)
    kinds = {
        kind.family.name: kind for kind in (*TopicModel.__subclasses__(), LDA, Mixture, Unigram)
    }
    with as_damaged_file_error(path):
        return kinds[fit.family.name].holding(fit, **params)
