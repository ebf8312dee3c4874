"""Model files. Reading one builds no estimator, so it needs neither scikit-learn nor Numba."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any, NamedTuple

from bayestopics.corpus import Recipe
from bayestopics.corpus.encoder import Encoder
from bayestopics.corpus.indexes import packed, unpacked
from bayestopics.corpus.learned import Learned, Lot
from bayestopics.errors import InputError
from bayestopics.models.migrations import model_from_1, model_from_2
from bayestopics.models.result import Edit, Fit, Keyword, Training, Unedited
from bayestopics.posterior.baseline import Baseline, Deferred
from bayestopics.posterior.posterior import Posterior
from bayestopics.storage.archive import read_archive, write_archive
from bayestopics.storage.atomic import StrPath

if TYPE_CHECKING:
    from bayestopics.inference.algorithm import State

FORMAT_VERSION = 3
_READ_ON_USE = ("doc_topic", "doc_dirichlet", "draws", "snapshots", "extras")  # If they are large.


class Saved(NamedTuple):
    """What a model file holds."""

    name: str  # Of the estimator's class.
    settings: dict[str, Any]
    fit: Fit
    version: int  # Of the file's format.


def write_model(path: StrPath, name: str, settings: dict[str, Any], fit: Fit) -> None:
    """Write a fit. Its parts share one table of keys, as they have since format 1."""
    fitted = fit.posterior.stored() | vars(fit.training) | vars(fit)
    del fitted["posterior"], fitted["training"], fitted["baseline"]
    fitted.pop("target", None)  # Worked out on first use.
    recipe, index = fitted.pop("recipe"), fitted["index"]
    fitted["index"] = None if index is None else packed(index)
    fitted["encoder"] = fit.training.encoder and fit.training.encoder.to_json()
    fitted["novelty"] = fit.baseline and fit.baseline().stored()
    if before := fit.unedited:
        fitted["unedited"] = before.posterior.stored() | {
            "groups": before.groups,
            "sizes": before.sizes,
        }
    content = {"model": name, "settings": settings, "recipe": recipe and recipe.to_json()}
    write_archive(path, "model", FORMAT_VERSION, content | {"fitted": fitted})


def read_model(path: StrPath, *, with_chains: bool = True) -> Saved:
    """Read a file of this format or an earlier one.

    Most of it is the chains' draws and states. Without them a fit has no intervals and can't go on.
    """
    unread = () if with_chains else ("draws", "snapshots")
    content = read_archive(path, "model", FORMAT_VERSION, _READ_ON_USE, unread)
    with blamed(path):
        for migration in (model_from_1, model_from_2)[content["format"] - 1 :]:
            content = migration(content)
        if not with_chains:
            content["fitted"] |= {"draws": None, "snapshots": (), "doc_dirichlet": None}
        return Saved(content["model"], content["settings"], _fit_in(content), content["format"])


@contextmanager
def blamed(path: StrPath) -> Iterator[None]:
    """Put a missing or ill-shaped part down to the file."""
    try:
        yield
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model file ({error!r})") from None


def _fit_in(content: State) -> Fit:
    """Return the fit in a file's content. A field that the file lacks takes its default."""
    fitted, recipe = content["fitted"], content["recipe"]
    lots, unmarked = fitted["learned"]
    fitted = fitted | {
        "learned": Learned([Lot(*lot) for lot in lots], unmarked),
        "recipe": recipe and Recipe.from_json(recipe),
        "index": None if fitted.get("index") is None else unpacked(fitted["index"]),
        "keywords": [Keyword(*keyword) for keyword in fitted.get("keywords", ())],
        "encoder": fitted.get("encoder") and Encoder.from_json(fitted["encoder"]),
        "edits": [Edit(*edit) for edit in fitted.get("edits", ())],
        "baseline": fitted.get("novelty") and Deferred(Baseline.from_stored(fitted["novelty"])),
    }
    if before := fitted.get("unedited"):
        posterior = Posterior.from_stored(before)
        fitted["unedited"] = Unedited(posterior, before["groups"], before.get("sizes"))
    parts = {"posterior": Posterior.from_stored(fitted), "training": _made_of(Training, fitted)}
    fit: Fit = _made_of(Fit, fitted | parts)
    return fit


def _made_of(kind: Any, values: State) -> Any:
    return kind(**{f.name: values[f.name] for f in fields(kind) if f.name in values})
