"""The documents' columns as variables: formulas, design matrices and conditions."""

from bayestopics.covariates.conditions import selected
from bayestopics.covariates.design import Design, variables
from bayestopics.covariates.features import Features
from bayestopics.covariates.formula import Formula

__all__ = ["Design", "Features", "Formula", "selected", "variables"]
