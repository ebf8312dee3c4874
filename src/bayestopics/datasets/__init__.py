"""Example corpora."""

from bayestopics.datasets.scipy_docs import scipy_docs

__all__ = ["scipy_docs"]
