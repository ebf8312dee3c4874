"""A formula's terms, and the values of its factors.

formulaic parses the formula, but never evaluates it: it would do so with `eval`. A factor such as
`bs(year, df=4)` is read here as a tree, in which only the nodes and functions below have a meaning.
"""

import ast
import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayestopics.covariates import functions
from bayestopics.errors import InputError

MOST_TERMS = 500
_LONGEST = 2000
_QUOTED_NAME = re.compile(r"`([^`]*)`")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


class Formula:
    """The right side of a regression formula, such as "party * bs(date, df=4)"."""

    def __init__(self, text: str) -> None:
        self.text, self.terms = text, _terms(text)
        self.factors = {
            factor.expr: Factor(factor.expr, factor.eval_method.value == "lookup")
            for term in self.terms
            for factor in term.factors
            if factor.eval_method.value != "literal"
        }

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the formula names."""
        return list(dict.fromkeys(name for f in self.factors.values() for name in f.columns))


def _terms(text: Any) -> list[Any]:
    from formulaic import Formula as Parsed
    from formulaic import SimpleFormula
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if not isinstance(text, str) or not text.strip() or len(text) > _LONGEST:
        raise InputError(
            f'a formula is text such as "party + year", of up to {_LONGEST:,} characters; '
            f"got {text!r:.60}"
        )
    try:
        if _most_terms(DefaultFormulaParser().get_ast(text)) > 20 * MOST_TERMS:
            raise InputError(f"the formula has too many terms: the limit is {MOST_TERMS}")
        parsed = Parsed(text)
    except InputError:
        raise
    except (FormulaicError, SyntaxError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"cannot read the formula {text!r:.200}: {cause}") from None
    if not isinstance(parsed, SimpleFormula):
        raise InputError(
            'a formula has one part and no left side, as in "party + year": the topics are the '
            "outcome"
        )
    if not len(parsed):
        raise InputError(f"the formula {text!r} has no term")
    return list(parsed)


def _most_terms(node: Any) -> float:
    """Bound the terms before they are written out, since each `*` doubles them."""
    if not hasattr(node, "args"):
        return 1
    sizes, symbol = list(map(_most_terms, node.args)), node.operator.symbol
    if symbol in ("**", "^"):
        power = str(node.args[1])
        return float(max(2, sizes[0]) ** min(int(power), 20)) if power.isdecimal() else math.inf
    if symbol == ":":
        return math.prod(sizes)
    return math.prod(size + 1 for size in sizes) if symbol == "*" else sum(sizes)


class Factor:
    """A column, or an expression of columns."""

    def __init__(self, text: str, is_column: bool) -> None:
        self._text = text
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
        """Yield the columns of a tree, and refuse any node that `_value` does not know."""
        match node:
            case ast.Name() | ast.Attribute():
                if self._name(node) not in functions.CONTRASTS:
                    yield self._name(node)
                return
            case ast.Constant(value=str() | int() | float()):
                return
            case ast.List(elts=parts):
                pass
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                parts = [operand]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _OPERATORS
            ):
                parts = [left, right]
            case ast.Call(func, args, keywords) if self._name(func) in functions.FUNCTIONS and all(
                keyword.arg for keyword in keywords
            ):
                parts = [*args, *(keyword.value for keyword in keywords)]
            case _:
                raise self._refusal()
        for part in parts:
            yield from self._checked(part)

    def values(self, frame: pd.DataFrame, states: dict[str, Any]) -> Any:
        """Return the factor's values. `states` keeps the knots and levels of the first call."""
        try:
            with np.errstate(all="ignore"):
                return self._value(self._tree, frame, states.setdefault(self._text, {}))
        except InputError:
            raise
        except (TypeError, ValueError, ArithmeticError, LookupError) as error:
            raise InputError(f"cannot work out {self._text}: {error}") from None

    def _value(self, node: Any, frame: pd.DataFrame, states: dict[str, Any]) -> Any:
        def value(part: ast.AST) -> Any:
            return self._value(part, frame, states)

        match node:
            case ast.Constant():
                return node.value
            case ast.List():
                return list(map(value, node.elts))
            case ast.UnaryOp():
                return _OPERATORS[type(node.op)](functions.number(value(node.operand)))
            case ast.BinOp():
                sides = map(functions.number, (value(node.left), value(node.right)))
                return _OPERATORS[type(node.op)](*sides)
            case ast.Compare():
                sides = functions.comparable(value(node.left), value(node.comparators[0]))
                return pd.Series(_OPERATORS[type(node.ops[0])](*sides), dtype=float)
            case ast.Call():
                options = {str(keyword.arg): value(keyword.value) for keyword in node.keywords}
                state = states.setdefault(ast.unparse(node), {})
                function = functions.FUNCTIONS[self._name(node.func)]
                return function(state, *map(value, node.args), **options)
        name = self._name(node)
        return functions.CONTRASTS[name]({}) if name in functions.CONTRASTS else frame[name]
