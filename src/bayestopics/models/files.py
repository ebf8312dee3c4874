"""Model files."""

from dataclasses import fields
from typing import Any

from bayestopics.corpus import Recipe
from bayestopics.corpus.encoder import Encoder
from bayestopics.corpus.indexes import packed, unpacked
from bayestopics.inference.algorithm import State
from bayestopics.models.result import Edit, Fit, Keyword, Training, Unedited
from bayestopics.posterior.novelty import Baseline
from bayestopics.posterior.posterior import Posterior
from bayestopics.storage.archive import write_archive
from bayestopics.storage.atomic import StrPath

FORMAT_VERSION = 2
READ_ON_USE = ("doc_topic", "doc_dirichlet", "draws", "snapshots", "extras")  # If they are large.


def write_model(path: StrPath, name: str, settings: dict[str, Any], fit: Fit) -> None:
    """Write a fit. Its parts share one table of keys, as they have since format 1."""
    fitted = fit.posterior.stored() | vars(fit.training) | vars(fit)
    del fitted["posterior"], fitted["training"]
    fitted.pop("target", None)  # Worked out on first use.
    recipe, index = fitted.pop("recipe"), fitted["index"]
    fitted["index"] = None if index is None else packed(index)
    fitted["encoder"] = fit.training.encoder and fit.training.encoder.to_json()
    if before := fit.unedited:
        fitted["unedited"] = before.posterior.stored() | {"groups": before.groups}
    content = {"model": name, "settings": settings, "recipe": recipe and recipe.to_json()}
    write_archive(path, "model", FORMAT_VERSION, content | {"fitted": fitted})


def fit_in(content: State) -> Fit:
    """Return the fit in a file's content. A field that the file lacks takes its default."""
    fitted, recipe = content["fitted"], content["recipe"]
    fitted = fitted | {
        "recipe": recipe and Recipe.from_json(recipe),
        "index": None if fitted.get("index") is None else unpacked(fitted["index"]),
        "keywords": [Keyword(*keyword) for keyword in fitted.get("keywords", ())],
        "encoder": fitted.get("encoder") and Encoder.from_json(fitted["encoder"]),
        "edits": [Edit(*edit) for edit in fitted.get("edits", ())],
        "baseline": fitted.get("baseline") and Baseline(*fitted["baseline"]),
    }
    if before := fitted.get("unedited"):
        fitted["unedited"] = Unedited(Posterior.from_stored(before), before["groups"])
    parts = {"posterior": Posterior.from_stored(fitted), "training": _made_of(Training, fitted)}
    fit: Fit = _made_of(Fit, fitted | parts)
    return fit


def _made_of(kind: Any, values: State) -> Any:
    return kind(**{f.name: values[f.name] for f in fields(kind) if f.name in values})
