"""Dataclasses and named tuples as the plain trees that an archive holds, and back.

A value is read by the annotations of the type that is asked for, so a file names no class. A field
that a file lacks takes its default.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

from scipy import sparse

# Dicts and lists, of numbers, strings and arrays. Only its maker knows what the keys mean.
Tree = dict[str, Any]
Value = TypeVar("Value")


class StoredAs(NamedTuple):
    """In `Annotated`, how to store a field of another kind."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


def encode(value: Any, hint: Any = None) -> Any:
    """Return the tree of a value. It shares the value's arrays."""
    if value is not None and get_origin(hint) is Annotated:
        return get_args(hint)[1].encode(value)
    if hints := _fields_of(value.__class__):
        return {name: encode(getattr(value, name), own) for name, own in hints.items()}
    if sparse.issparse(value):
        return [value.data, value.indices, value.indptr, value.shape]
    if isinstance(value, Mapping):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, list | tuple) and value and not isinstance(value[0], str):
        return [encode(item) for item in value]
    return value


def decode(kind: type[Value], tree: Any) -> Value:
    """Return the value of this type that a tree describes. A wrong shape is a `TypeError`."""
    value: Value = _decoded(kind, tree)
    return value


def _decoded(hint: Any, tree: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if tree is None or hint in (str, Any):
        return tree
    if origin is Annotated:
        return parts[1].decode(tree)
    if origin in (Union, UnionType):
        return _decoded(next(part for part in parts if part is not NoneType), tree)
    if origin in (dict, Mapping):
        return {key: _decoded(parts[1], item) for key, item in tree.items()}
    if origin in (list, Sequence):
        return tree if parts[0] is str else [_decoded(parts[0], item) for item in tree]
    if origin in (tuple, frozenset):
        return origin(_decoded(parts[0], item) for item in tree)
    if hint is sparse.csr_matrix:
        return hint(tuple(tree[:3]), tuple(tree[3]))
    if not (isinstance(hint, type) and _fields_of(hint)):
        return tree
    # Of a class and its subclasses, the first that has all these fields.
    kinds = (kind for kind in (hint, *hint.__subclasses__()) if set(tree) <= set(_fields_of(kind)))
    hints = _fields_of(kind := next(kinds, hint))
    return kind(**{name: _decoded(hints.get(name), item) for name, item in tree.items()})


@cache
def _fields_of(kind: type) -> dict[str, Any]:
    names = [f.name for f in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", ())
    hints = get_type_hints(kind, include_extras=True) if names else {}
    return {name: hints[name] for name in names}
