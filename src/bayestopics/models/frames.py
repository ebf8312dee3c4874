"""The output of `transform`, for those who asked scikit-learn for DataFrames."""

from typing import Any

import pandas as pd
from sklearn import get_config

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus


def as_asked(model: Any, rows: Floats, corpus: Corpus) -> Floats:
    """Give the rows their documents' index, which scikit-learn only finds on a pandas input."""
    chosen = getattr(model, "_sklearn_output_config", {})  # What `set_output` keeps.
    if chosen.get("transform", get_config()["transform_output"]) != "pandas":
        return rows
    frame: Floats = pd.DataFrame(rows, corpus.index, model.get_feature_names_out(), copy=False)
    return frame
