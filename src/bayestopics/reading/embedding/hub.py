"""Finding an encoder: in a folder, in the cache that Hugging Face's tools share, or on its hub."""

from functools import partial
from pathlib import Path

from huggingface_hub import HfApi, constants, errors, snapshot_download

from bayestopics.errors import InputError
from bayestopics.reading.embedding.usage import GRAPHS, OUTSIDE, SETTINGS, WEIGHTS, is_whole


def locate(name: str, revision: str | None) -> tuple[Path, str | None]:
    """Return the encoder's folder, downloaded if need be, and its commit if it has one."""
    given = Path(name).expanduser()
    if revision is None and given.is_dir():
        return given.resolve(), None
    if name.count("/") != 1 or name.startswith(("/", ".", "~")) or "\\" in name:
        raise InputError(
            f"the encoder {name!r} is neither a folder nor a name on Hugging Face, such as "
            "sentence-transformers/all-MiniLM-L6-v2: check its spelling"
        )
    try:
        folder = (revision and _cached(name, revision)) or _downloaded(name, revision)
    except Exception as error:  # The hub's client has errors of many kinds, which vary by version.
        if not (cached := _cached(name, revision)):
            reason = _reason(name, error)
            raise InputError(
                f"cannot get the encoder {name} from Hugging Face: {reason}"
            ) from error
        folder = cached
    return folder, folder.name


def _downloaded(name: str, revision: str | None) -> Path:
    """Fetch data only: no Python file and no pickle."""
    # Without a network this fails, where a download would return whatever part is cached.
    about = HfApi().model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    files = [file.rfilename for file in about.siblings or ()]
    weights = next((graph for graph in GRAPHS if graph in files), WEIGHTS)
    first = [*SETTINGS, "*/config.json", weights + OUTSIDE]
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=first))
    # These come last, so that an interrupted download never looks whole.
    snapshot_download(name, revision=folder.name, allow_patterns=[weights])
    return folder


def _cached(name: str, revision: str | None) -> Path | None:
    """Return what is here already, if it is enough. Another tool may have fetched it."""
    find = partial(snapshot_download, name, revision=revision, local_files_only=True)
    try:  # Each call fails if the client knows of such a file, and lacks it.
        folder = Path(str(find(allow_patterns=SETTINGS)))
        find(allow_patterns=[graph + OUTSIDE for graph in GRAPHS if (folder / graph).exists()])
    except (OSError, errors.HFValidationError):
        return None
    return folder if is_whole(folder) else None


def _reason(name: str, error: Exception) -> str:
    log_in = "log in with `hf auth login`, or set HF_TOKEN"
    if isinstance(error, errors.GatedRepoError):
        return f"it is gated. Accept its terms on its page there, and then {log_in}"
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return f"no such name is open to you. Check its spelling. If it is private, {log_in}"
    if isinstance(error, errors.HfHubHTTPError) and error.response.status_code == 401:
        return f"your token was refused. To give another, {log_in}"
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return (
        f"check the name, the network and any proxy ({type(error).__name__}: {cause}). Or run "
        f"`hf download {name} --local-dir FOLDER` on a machine with a network, copy the folder "
        "here, and give embed=FOLDER"
    )
