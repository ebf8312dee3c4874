"""Posts from the Daily Kos blog, as counted by David Newman and split by Carl Rasmussen."""

import os
from pathlib import Path

from bayestopics.corpus import Corpus
from bayestopics.errors import InputError
from bayestopics.reading import read
from bayestopics.storage.atomic import StrPath

_FILE = "kos_doc_data.mat"
_ADDRESS = f"http://mlg.eng.cam.ac.uk/teaching/4f13/1112/cw/{_FILE}"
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


def _find(folder: Path, url: str) -> Path:
    import pooch

    for file in (folder / _FILE, folder / "kos" / _FILE):
        if file.is_file():
            if pooch.file_hash(str(file)) != _SHA256:
                raise InputError(f"{file} has the wrong checksum: get it again from {url}")
            return file
    raise InputError(f"there is no {_FILE} in {folder}: get it from {url}")


def _download(url: str) -> Path:
    import pooch

    try:
        return Path(pooch.retrieve(url, _SHA256, _FILE, pooch.os_cache("bayestopics")))
    except (OSError, ValueError) as error:  # The network's and the checksum's, in that order.
        raise InputError(
            f"could not download KOS from {url} ({error}): "
            f"put {_FILE} in a folder, and pass that folder"
        ) from None
