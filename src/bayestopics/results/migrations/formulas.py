"""Formulas as 0.2.0 read them, for the priors of the models that it stored."""

import ast
import re
from typing import Any

import pandas as pd

from bayestopics.covariates import Design, Features, Formula
from bayestopics.covariates.formula import OPERATORS, Factor
from bayestopics.covariates.functions import in_years, is_factor, level_named, number
from bayestopics.covariates.syntax import Syntax
from bayestopics.storage.codec import Tree, decode


class _Syntax(Syntax):
    """It gave formulaic every name, and the sign ^, as they were typed."""

    intercepts = ()

    def hidden(self, part: re.Match[str]) -> str:
        return part[0]


class _Factor(Factor):
    """In its comparisons, "2021" was the first moment of that year."""

    def value(self, node: Any, *data: Any) -> Any:
        if not isinstance(node, ast.Compare):
            return super().value(node, *data)
        left, right = (self.value(side, *data) for side in (node.left, *node.comparators))
        if is_factor(left):
            sides = left.astype(str), level_named(right, left.cat.categories, left.name)
        else:
            if isinstance(right, str):
                right = in_years(pd.to_datetime(pd.Series([right]), format="ISO8601"))[0]
            sides = number(left), number(right)
        return pd.Series(OPERATORS[type(node.ops[0])](*sides), dtype=float)


def features_of(stored: Tree) -> Features:
    """Return a model's features. The formula is checked again, as one that a user types is."""
    if stored.get("format") != 2:
        return decode(Features, stored)
    design = stored["design"] | {"formula": Formula(stored["design"]["formula"], _Syntax, _Factor)}
    return Features(Design(**design), stored["centre"], stored["basis"])
