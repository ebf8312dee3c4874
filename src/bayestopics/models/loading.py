"""From a model file to the estimator that wrote it."""

from bayestopics.models import lda, mixture, unigram  # noqa: F401  They fill `ESTIMATORS`.
from bayestopics.models.base import ESTIMATORS, TopicModel
from bayestopics.results.files import as_damaged_file_error, read_model
from bayestopics.storage.atomic import StrPath


def load(path: StrPath) -> TopicModel:
    """Open a model that `save` wrote, in this version or an earlier one."""
    params, fit = read_model(path)
    with as_damaged_file_error(path):
        return ESTIMATORS[fit.family.name].holding(fit, **params)
