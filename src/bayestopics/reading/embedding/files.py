"""Finding an encoder's files, in a folder or on Hugging Face, and reading its settings."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bayestopics.errors import InputError

GRAPHS = ("onnx/model.onnx", "model.onnx")
WEIGHTS = "model.safetensors"
# Data only. No Python file and no pickle is ever fetched.
_SETTINGS = [
    "README.md",
    "modules.json",
    "*config*.json",
    "tokenizer.json",
    *(f"{graph}{ending}" for graph in GRAPHS for ending in ("", "_data")),
]
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
# The E5 family gives its prefix in the model card alone.
_E5_RULE = 'Each input text should start with "query: "'


def locate(name: str, revision: str | None) -> tuple[Path, str | None]:
    """Return the encoder's folder, downloaded if need be, and its commit if it has one."""
    folder = Path(name).expanduser()
    if revision is None and folder.is_dir():
        return folder.resolve(), None
    if name.count("/") != 1 or name.startswith(("/", ".", "~")) or "\\" in name:
        raise InputError(
            f"the encoder {name!r} is neither a folder nor a name on Hugging Face, such as "
            "sentence-transformers/all-MiniLM-L6-v2: check its spelling"
        )
    from huggingface_hub import snapshot_download

    if revision is not None:  # A model's own encoder is as a rule here already.
        with suppress(OSError):
            options: dict[str, Any] = {"revision": revision, "allow_patterns": _SETTINGS}
            folder = Path(snapshot_download(name, local_files_only=True, **options))
            if _has_weights(folder):
                return folder, revision
    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=_SETTINGS))
        if not _has_weights(folder):
            snapshot_download(name, revision=folder.name, allow_patterns=[WEIGHTS])
    except Exception as error:  # The hub's client has errors of many kinds, which vary by version.
        raise InputError(
            f"cannot get the encoder {name} from Hugging Face ({type(error).__name__}): check the "
            f"name and the network. Or run `hf download {name} --local-dir FOLDER` on a machine "
            "with a network, copy the folder here, and give embed=FOLDER"
        ) from error
    return folder, folder.name


def _has_weights(folder: Path) -> bool:
    return any((folder / file).exists() for file in (*GRAPHS, WEIGHTS))


def settings_in(folder: Path, name: str) -> Any:
    """Return the content of a JSON file, which is empty if there is none."""
    path = folder / name
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise InputError(f"the encoder's file {path} is damaged: {error}") from None


@dataclass(frozen=True)
class Usage:
    """How an encoder's makers say to use it, in the files of Sentence Transformers."""

    pooling: str  # "mean", "cls", "max" or "lasttoken".
    prefix: str
    pools_prefix: bool
    lower_case: bool
    max_tokens: int

    @classmethod
    def of(cls, folder: Path) -> Self:
        """Read a folder's settings. A bare transformer has mean pooling, and its full length."""
        pooling = {}
        for module in settings_in(folder, "modules.json"):
            kind = module["type"].rpartition(".")[2]
            if kind == "Pooling":
                pooling = settings_in(folder / module["path"], "config.json")
            elif kind not in ("Transformer", "Normalize"):
                raise _unsupported(f"has a {kind} module")
        modes = [key.removeprefix("pooling_mode_") for key, on in pooling.items() if on is True]
        modes = [_POOLINGS.get(mode, mode) for mode in modes if mode != "include_prompt"]
        mode = pooling.get("pooling_mode") or " and ".join(modes) or "mean"
        if mode not in (*_POOLINGS.values(), "lasttoken"):
            raise _unsupported(f"pools by {mode}")

        own = settings_in(folder, "sentence_bert_config.json")
        limit = own.get("max_seq_length") or min(
            settings_in(folder, "tokenizer_config.json").get("model_max_length", 512),
            settings_in(folder, "config.json").get("max_position_embeddings", 512),
        )
        pools_prefix = pooling.get("include_prompt", True)
        return cls(mode, _prefix(folder), pools_prefix, own.get("do_lower_case", False), int(limit))


def _prefix(folder: Path) -> str:
    settings = settings_in(folder, "config_sentence_transformers.json")
    prompts = {task.lower(): text for task, text in (settings.get("prompts") or {}).items()}
    for task in ("clustering", (settings.get("default_prompt_name") or "").lower()):
        if task in prompts:
            return str(prompts[task])
    card = folder / "README.md"
    return "query: " if card.exists() and _E5_RULE.encode() in card.read_bytes() else ""


def _unsupported(what: str) -> InputError:
    return InputError(
        f"this encoder {what}, which bayestopics cannot run: choose another, or "
        "embed the texts yourself and give embeddings=YOURS"
    )
