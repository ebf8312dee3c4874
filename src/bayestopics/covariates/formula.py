"""A formula's terms, and the values of its factors.

formulaic parses the formula, but never evaluates it: it would do so with `eval`. A factor such as
`bs(year, df=4)` is read here as a tree, in which only the nodes and functions below have a meaning.
"""

import ast
import inspect
import operator
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.covariates import functions
from bayestopics.covariates.comparisons import comparison
from bayestopics.covariates.syntax import STRING, Syntax
from bayestopics.errors import InputError
from bayestopics.storage.codec import Tree

_QUOTED_NAME = re.compile(rf"{STRING}|`([^`]*)`")
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Factor:
    """A column, or an expression of columns."""

    def __init__(self, text: str, is_column: bool) -> None:
        self._text = text
        self._codings: list[ast.AST] = []
        self._quoted: dict[str, str] = {}
        try:
            plain = self._alias(text) if is_column else _QUOTED_NAME.sub(self._alias, text)
            self._tree = ast.parse(plain.strip(), mode="eval").body
            self.columns = list(self._checked(self._tree))
        except (SyntaxError, RecursionError):
            raise InputError(f"cannot read {text!r:.200} in the formula") from None
        if not self.columns:
            raise InputError(f"{text!r:.200} in the formula names no column")

    def _alias(self, name: str | re.Match[str]) -> str:
        if not isinstance(name, str) and name[1] is None:
            return name[0]
        alias = f"_column{len(self._quoted)}"
        self._quoted[alias] = name if isinstance(name, str) else name[1]
        return alias

    def _name(self, node: ast.AST) -> str:
        """Return the name of a column or a function. As in R, it may have dots."""
        if isinstance(node, ast.Attribute):
            return f"{self._name(node.value)}.{node.attr}"
        if not isinstance(node, ast.Name):
            raise self._refusal()
        return self._quoted.get(node.id, node.id)

    def _refusal(self) -> InputError:
        return InputError(
            f"{self._text!r:.200} is not allowed in a formula, which may hold columns, numbers, "
            f"arithmetic, comparisons and these functions: {functions.NAMES}"
        )

    def _checked(self, node: ast.AST) -> Iterator[str]:
        """Yield the columns of a tree, and refuse any node that `value` does not know."""
        match node:
            case ast.Name() | ast.Attribute():
                if node not in self._codings:
                    yield self._name(node)
                return
            case ast.Constant(value=str() | int() | float()):
                return
            case ast.List(elts=parts):
                pass
            case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
                parts = [operand]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in OPERATORS
            ):
                parts = [left, right]
            case ast.Call(func, args, keywords) if self._name(func) in functions.FUNCTIONS and all(
                keyword.arg for keyword in keywords
            ):
                parts = [*args, *(keyword.value for keyword in keywords)]
                if self._name(func) == "C":  # Anywhere else, Treatment and Sum are columns.
                    self._codings += [p for p in parts[1:] if ast.unparse(p) in functions.CONTRASTS]
            case _:
                raise self._refusal()
        for part in parts:
            yield from self._checked(part)

    def values(self, frame: pd.DataFrame, given: pd.DataFrame, states: Tree) -> Any:
        """Return the factor's values, from the columns as a design encoded them and as `given`.

        `states` keeps the knots and levels of the first call.
        """
        try:
            with np.errstate(all="ignore"):
                return self.value(self._tree, frame, given, states.setdefault(self._text, {}))
        except InputError:
            raise
        except (TypeError, ValueError, ArithmeticError, LookupError) as error:
            raise InputError(f"cannot work out {self._text}: {error}") from None

    def value(self, node: Any, frame: pd.DataFrame, given: pd.DataFrame, states: Tree) -> Any:
        """Work out one node of the tree."""

        def value(part: ast.AST) -> Any:
            return self.value(part, frame, given, states)

        def side(part: ast.AST) -> Any:
            is_column = isinstance(part, ast.Name | ast.Attribute)
            return given[self._name(part)] if is_column else value(part)

        match node:
            case ast.Constant():
                return node.value
            case ast.List():
                return list(map(value, node.elts))
            case ast.UnaryOp():
                return OPERATORS[type(node.op)](functions.number(value(node.operand)))
            case ast.BinOp():
                sides = map(functions.number, (value(node.left), value(node.right)))
                return OPERATORS[type(node.op)](*sides)
            case ast.Compare(left, [op], [right]):
                state = states.setdefault(ast.unparse(node), {})
                return comparison(state, side(left), OPERATORS[type(op)], side(right))
            case ast.Call():
                options = {str(keyword.arg): value(keyword.value) for keyword in node.keywords}
                arguments = [states.setdefault(ast.unparse(node), {}), *map(value, node.args)]
                function = functions.FUNCTIONS[self._name(node.func)]
                inspect.signature(function).bind(*arguments, **options)  # For a plain message.
                return function(*arguments, **options)
        name = self._name(node)
        return functions.CONTRASTS[name]({}) if node in self._codings else frame[name]


class Formula:
    """The right side of a regression formula, such as "party * bs(date, df=4)"."""

    def __init__(self, text: str, syntax: type[Syntax] = Syntax, kind: type[Factor] = Factor):
        self.text, self.syntax = text, syntax(text)
        self.factors = {
            factor.expr: kind(factor.expr, factor.eval_method.value == "lookup")
            for term in self.syntax.terms
            for factor in term.factors
            if factor.eval_method.value != "literal"
        }

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the formula names."""
        return list(dict.fromkeys(name for f in self.factors.values() for name in f.columns))
