"""The files in an encoder's folder, and its settings."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bayestopics.errors import InputError

GRAPHS = ("onnx/model.onnx", "model.onnx")
WEIGHTS = "model.safetensors"
OUTSIDE = "[._]data*"  # After a graph's name: the files of weights that it keeps beside itself.
SETTINGS = [
    "README.md",
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
]
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
# The E5 family gives its prefix in the model card alone.
_E5_RULE = 'Each input text should start with "query: "'


def is_whole(folder: Path) -> bool:
    """Tell whether a part of a repository is enough to run its encoder as its makers say."""

    def has(*names: str) -> bool:
        return any((folder / name).exists() for name in names)

    modules = settings_in(folder, "modules.json")
    return (
        has("tokenizer.json")
        and (has(*GRAPHS) or (has(WEIGHTS) and is_plain_bert(folder)))
        and has("modules.json", "README.md")  # Transformers fetches neither, nor the pooling.
        and all(has(f"{m['path']}/config.json") for m in modules if m["type"].endswith("Pooling"))
    )


def is_plain_bert(folder: Path) -> bool:
    """Tell whether the encoder has the one design that runs from its weights alone."""
    config = {"position_embedding_type": "absolute"} | settings_in(folder, "config.json")
    design = [config.get(key) for key in ("model_type", "hidden_act", "position_embedding_type")]
    return design == ["bert", "gelu", "absolute"]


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
    truncate_dim: int | None  # How many leading numbers of an embedding to keep.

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
        settings = settings_in(folder, "config_sentence_transformers.json")
        return cls(
            pooling=mode,
            prefix=_prefix(folder, settings),
            pools_prefix=pooling.get("include_prompt", True),
            lower_case=own.get("do_lower_case", False),
            max_tokens=int(limit),
            truncate_dim=settings.get("truncate_dim"),
        )


def _prefix(folder: Path, settings: dict[str, Any]) -> str:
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
