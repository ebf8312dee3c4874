"""One function fits every model: `fit(spec, corpus, runtime)`."""

from bayestopics.fitting.run import fit
from bayestopics.fitting.spec import Origin, Runtime, Spec

__all__ = ["Origin", "Runtime", "Spec", "fit"]
