"""Our file format: a zip of `header.json` and `.npy` arrays, with a kind and a version.

The content is a tree of dicts and lists. Its arrays become members of their own, and the rest is
JSON. Nothing is pickled, so opening a file never runs code.
"""

import json
import zipfile
import zlib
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

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise TypeError(f"cannot store a {type(value).__name__}")
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, value, allow_pickle=False)
            return {_ARRAY: name}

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

                def fetch(node: dict[str, Any]) -> object:
                    if node.keys() != {_ARRAY}:
                        return node
                    with archive.open(node[_ARRAY]) as member:
                        return np.lib.format.read_array(member, allow_pickle=False)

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
