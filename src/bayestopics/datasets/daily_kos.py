"""Posts from the Daily Kos blog, as counted by David Newman and split by Carl Rasmussen."""

import hashlib
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from platformdirs import user_cache_path

from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.reading import read
from bayestopics.storage.atomic import StrPath, replacing

_FILE = "kos_doc_data.mat"
_ADDRESS = f"http://mlg.eng.cam.ac.uk/teaching/4f13/1112/cw/{_FILE}"
_MAX_BYTES = 2**24
_SHA256 = "721fd9acc31918f456c4ce772feb5e3fa7b9b1e794d07684fcf82d47f47c7c12"


def kos(folder: StrPath | None = None, *, url: str = _ADDRESS) -> tuple[Corpus, Corpus]:
    """Return the 2,000 training and 1,430 test posts of KOS, in 6,906 words.

    Their ids are the file's own: 1 to 2000, and 2001 to 3430.

    Parameters
    ----------
    folder : path, optional
        A folder that has `kos_doc_data.mat`, or `kos/kos_doc_data.mat`. By default it is the one
        that the environment variable BAYESTOPICS_DATA names. Only if there is neither is the file
        downloaded, once, to the user's cache folder.
    url : str
        Where to download from, in case of a mirror. The file must have the same checksum.
    """
    folder = folder or os.environ.get("BAYESTOPICS_DATA")
    file = _find(Path(folder).expanduser(), url) if folder else _download(url)
    return read(file, table="A"), read(file, table="B")


def _is_sound(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == _SHA256


def _find(folder: Path, url: str) -> Path:
    for file in (folder / _FILE, folder / "kos" / _FILE):
        if file.is_file():
            if not _is_sound(file.read_bytes()):
                raise InputError(f"{file} has the wrong checksum: get it again from {url}")
            return file
    raise InputError(f"there is no {_FILE} in {folder}: get it from {url}")


def _download(url: str) -> Path:
    file = user_cache_path("bayestopics", ensure_exists=True) / _FILE
    if file.is_file() and _is_sound(file.read_bytes()):
        return file
    try:
        with urlopen(url, timeout=30) as response:
            content = response.read(_MAX_BYTES)
        if not _is_sound(content):
            raise ValueError("what came has the wrong SHA256 checksum")
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            f"could not download KOS from {url} ({error}): "
            f"put {_FILE} in a folder, and pass that folder"
        ) from None
    with replacing(file) as scratch:
        scratch.write_bytes(content)
    return file
