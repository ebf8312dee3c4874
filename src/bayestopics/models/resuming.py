"""Telling whether a checkpoint or a fitted model is of the same fit as the one asked for."""

import hashlib
import inspect
import json
from functools import partial
from typing import Any

import numpy as np

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.lexicon.recipe import VERSION
from bayestopics.errors import InputError
from bayestopics.inference.algorithm import State
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.models.migrations import checkpoint_from_1
from bayestopics.models.result import Fit
from bayestopics.reading.codebook import as_codebook

# These settings change no state that a fit passes through.
_INCIDENTAL = ("n_jobs", "verbose", "warm_start", "max_iter")


def identity(model: Any, fingerprint: str, **changes: Any) -> State:
    """Return, as plain JSON, all that decides the course of a fit."""
    given = model.get_params() | changes
    if given.get("keywords") is not None:  # What a file holds decides, and not its name.
        given["keywords"] = json.dumps(as_codebook(given["keywords"]))
    plain = {name: _plain(value) for name, value in given.items()}
    return pruned(type(model), {"model": type(model).__name__, "corpus": fingerprint} | plain)


def pruned(kind: type, identity: State) -> State:
    """Leave out the settings at their defaults, so that a new one changes no identity.

    So a change of a default needs a migration.
    """
    defaults = defaults_of(kind)
    return {
        name: value
        for name, value in identity.items()
        if name not in _INCIDENTAL and (name not in defaults or value != defaults[name])
    }


def defaults_of(kind: type) -> dict[str, Any]:
    """Return the default settings of a kind of model."""
    return {name: given.default for name, given in inspect.signature(kind).parameters.items()}


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return "drawn"
    return hashlib.sha256(np.asarray(value, np.float64).tobytes()).hexdigest()


def differences(one: State, other: State) -> list[str]:
    """Name what differs between two identities."""
    return [name for name in one | other if one.get(name) != other.get(name)]


def require_chains(earlier: Fit | None) -> None:
    """Refuse to continue a fit that has no chain to go on from."""
    if earlier and not earlier.snapshots:
        raise InputError(
            "a model cannot be continued after a merge, a drop or an update: fit a new one that "
            "starts from it, with fit(X, start=model) or --from"
        )


def require_same_fit(wanted: State, earlier: State) -> None:
    """Refuse to continue a fit under other data or settings, but for its length and its chains."""
    # After the fingerprint of the corpus comes that of a start, which a fit has left behind.
    wanted, earlier = (
        one | {"corpus": one["corpus"].partition("+")[0]} for one in (wanted, earlier)
    )
    differs = [name for name in differences(wanted, earlier) if name not in ("tol", "n_chains")]
    if differs:
        raise InputError(
            f"only the same fit can be continued, and this has another {', '.join(differs)}"
        )


def take_up(checkpoint: Checkpoint, model: Any, fingerprint: str, max_iter: int) -> State | None:
    """Tie a checkpoint to a fit, and return what that fit has saved.

    If an earlier release began it, the model takes on the settings that mean what that one did.
    """
    own = []
    for file, saved in checkpoint.headers().items():
        saved = _migrated(model, saved)
        differs = _differences(model, fingerprint, saved)
        differs += ["max_iter"] * (saved["max_iter"] > max_iter)
        if not differs:
            own.append((saved["max_iter"], file, _in_place_of_defaults(model, saved)))
        elif file == checkpoint.place:
            raise InputError(
                f"{file} is the checkpoint of a fit with another {', '.join(differs)}: "
                "give this fit a path of its own, or delete that file"
            )
    own.sort(key=lambda found: found[:2], reverse=True)
    implied = own[0][2] if own else {}
    model.set_params(**implied)
    header = {"identity": identity(model, fingerprint), "max_iter": max_iter, "implied": implied}
    content = checkpoint.open(header, [file for _, file, _ in own])
    return content and _migrated(model, content)


def rules_to_try(checkpoint: Checkpoint, model: Any) -> list[int]:
    """Return the versions of the rules for text that may have begun a fit, latest first."""
    if hasattr(model, "result_"):
        return [model.recipe_.version if model.recipe_ else VERSION]
    own = _but_for_the_data(checkpoint, model)
    oldest = 1 if any(saved["implied"] for saved in own) else 2 if own else VERSION
    return list(range(VERSION, oldest - 1, -1))


def was_begun(checkpoint: Checkpoint, model: Any, corpus: Corpus) -> bool:
    """Tell whether a checkpoint is of this model's fit to this corpus, from whatever start."""
    begun = {
        s["identity"]["corpus"].partition("+")[0] for s in _but_for_the_data(checkpoint, model)
    }
    return bool(begun) and model._plan(corpus).fingerprint in begun


def _but_for_the_data(checkpoint: Checkpoint, model: Any) -> list[State]:
    headers = (_migrated(model, saved) for saved in checkpoint.headers().values())
    return [h for h in headers if not _differences(model, h["identity"]["corpus"], h)]


def _differences(model: Any, fingerprint: str, saved: State) -> list[str]:
    wanted = identity(model, fingerprint, **_in_place_of_defaults(model, saved))
    return differences(wanted, saved["identity"])


def _migrated(model: Any, saved: State) -> State:
    if saved["format"] > 1:
        return saved
    return checkpoint_from_1(saved, partial(pruned, type(model)))


def _in_place_of_defaults(model: Any, saved: State) -> State:
    given, defaults = model.get_params(), defaults_of(type(model))
    implied = saved["implied"].items()
    return {n: value for n, value in implied if n in given and given[n] in (defaults[n], value)}
