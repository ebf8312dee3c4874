"""From a model file to the estimator that wrote it."""

from dataclasses import replace

from bayestopics.models import files, resuming
from bayestopics.models.base import TopicModel
from bayestopics.models.lda import LDA
from bayestopics.models.mixture import Mixture
from bayestopics.models.unigram import Unigram
from bayestopics.storage.atomic import StrPath


def load(path: StrPath) -> TopicModel:
    """Open a model that `save` wrote, in this version or an earlier one."""
    name, settings, fit, version = files.read_model(path)
    kinds = {kind.__name__: kind for kind in (LDA, Mixture, Unigram, *TopicModel.__subclasses__())}
    with files.blamed(path):
        model: TopicModel = kinds[name](**settings)
    if version == 1:  # Its identity lists every setting.
        fit = replace(fit, identity=resuming.pruned(type(model), fit.identity))
    model._result = fit
    return model
