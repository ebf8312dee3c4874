"""Our file format: a zip of `header.json` and `.npy` arrays, with a kind and a version.

The content is a tree of dicts and lists. Its arrays become members of their own, and the rest is
JSON. Nothing is pickled, so opening a file never runs code.
"""

import json
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bayestopics.errors import InputError
from bayestopics.storage.atomic import StrPath, replacing

_HEADER = "header.json"
_ARRAY = "$array"


def write_archive(
    path: StrPath, kind: str, version: int, content: dict[str, Any], *, compress: bool = True
) -> None:
    """Write `content` atomically. Equal content gives equal bytes."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        replacing(path) as scratch,
        zipfile.ZipFile(scratch, "w", method, compresslevel=1) as archive,
    ):
        stored: dict[int, tuple[str, object]] = {}  # An array that the tree holds twice goes once.

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if not hasattr(value, "__array__"):
                raise TypeError(f"cannot store a {type(value).__name__}")
            if id(value) not in stored:
                name = f"{len(stored)}.npy"
                stored[id(value)] = name, value
                with archive.open(name, "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
            return {_ARRAY: stored[id(value)][0]}

        header = json.dumps({"kind": kind, "version": version, "content": content}, default=store)
        with archive.open(_HEADER, "w", force_zip64=True) as member:
            member.write(header.encode())


def read_archive(path: StrPath, kind: str, version: int) -> dict[str, Any]:
    """Return the content of a file of this kind, written in this format version or before."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                text = archive.read(_HEADER)
                _check_header(path, json.loads(text), kind, version)

                @cache
                def array(name: str) -> object:
                    with archive.open(name) as member:
                        return np.lib.format.read_array(member, allow_pickle=False)

                def fetch(node: dict[str, Any]) -> object:
                    return array(node[_ARRAY]) if node.keys() == {_ARRAY} else node

                content: dict[str, Any] = json.loads(text, object_hook=fetch)["content"]
                return content
        except InputError:
            raise
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            KeyError,
            NotImplementedError,
            OSError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(
                f"{path} is not a bayestopics {kind} file, or is truncated or damaged ({error})"
            ) from None


def _check_header(path: StrPath, header: dict[str, Any], kind: str, version: int) -> None:
    if header["kind"] != kind:
        raise InputError(f"{path} holds a {header['kind']}, not a {kind}")
    if header["version"] > version:
        raise InputError(
            f"{path} is in {kind} format version {header['version']}, and this bayestopics reads "
            f"up to version {version}: upgrade bayestopics"
        )
