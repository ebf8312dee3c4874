"""What the models and checkpoints of formats 1 and 2 mean today."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestopics.models.result import STAGE, STREAM

if TYPE_CHECKING:
    from bayestopics.inference.algorithm import State

# Leaves out of an identity the settings that are at their defaults.
Pruner = Callable[["State"], "State"]


def _implied(identity: State) -> dict[str, Any]:
    """Return the values of newer settings that make a model do what it did in format 1."""
    if identity["model"] == "Mixture":
        return {"search": "moves"} if identity["search"] else {}
    return {"search": False} if identity["model"] == "LDA" else {}


def model_from_1(content: State) -> State:
    """Return a model file's content as format 2 has it, but for an identity not yet pruned."""
    old, implied = content["fitted"], _implied(content["fitted"]["identity"])
    extras, trace = old["extras"], old["trace"]
    snapshots = [_snapshot(snapshot) for snapshot in old["snapshots"]]
    snapshots[0]["state"] |= {k: v for k, v in extras.items() if k in ("last_theta", "last_phi")}
    is_variational = old["identity"].get("method") in ("vb", "online")
    runs = [
        {
            "history": snapshot["history"],
            "iterations": trace["iteration"][trace["chain"] == chain],
            "objectives": trace["objective"][trace["chain"] == chain],
        }
        for chain, snapshot in enumerate(snapshots)
    ]
    fitted = old | {
        "kind": "optimiser" if is_variational else "sampler" if old["draws"] else "exact",
        "fingerprint": old["identity"]["corpus"],
        "identity": old["identity"] | implied,
        "snapshots": snapshots,
        "runs": runs,
        "rivals": old["other_topics"],
        "support": extras.get("support"),
        "class_weights": extras.get("class_weights"),
        "doc_dirichlet": snapshots[0]["state"]["docs"] if is_variational else None,
    }
    recipe = content["recipe"] and content["recipe"] | {"id_column": _id_column(old["summary"])}
    return content | {"settings": content["settings"] | implied, "recipe": recipe, "fitted": fitted}


def model_from_2(content: State) -> State:
    """Return a model file's content as format 3 has it.

    It has no marks of single documents, and so knows a corpus only if that comes again whole.
    """
    old, given = content["fitted"], content["settings"]
    digest = old.get("counts_fingerprint") or old["fingerprint"]
    corpora = [*old.get("earlier", ()), (len(old["ids"]), len(old["vocabulary"]), digest)]
    stage = {name: given.get(name) for name in STAGE}
    was_continued = given.get("warm_start") or any(
        edit[4] and edit[4].get("warm_start") for edit in old.get("edits", ())
    )
    new = {"learned": [[], corpora], "stages": [*[None] * bool(was_continued), stage]}
    if old["fingerprint"] == STREAM:
        new["stages"] = []
    if "Split into passages" in old["summary"]:
        new["n_parents"] = len({id.rpartition("#")[0] for id in old["ids"]})
    if (before := old.get("unedited")) and old["class_weights"] is not None:
        new["unedited"] = before | {"sizes": _class_sizes(old, before)}
    return content | {"fitted": old | new}


def _class_sizes(fitted: State, before: State) -> Any:
    """Format 2 shared a dropped class's size out evenly, wherever its documents had gone."""
    dropped = before["class_weights"][before["groups"] < 0].sum()
    kept = fitted["class_weights"] * (1 - dropped)
    shares = np.asarray(fitted["doc_topic"])[fitted["doc_lengths"] > 0].mean(axis=0)
    gained = np.maximum(shares - kept, 1e-12)
    return kept + dropped * gained / gained.sum() if dropped else None


def _id_column(summary: str) -> str | None:
    """Format 1 named the column of ids only in its account of the reading."""
    found = re.search(r"^Text from the column.*; ids from (['\"])(.*)\1\.$", summary, re.MULTILINE)
    return found[2] if found else None


def checkpoint_from_1(content: State, pruned: Pruner) -> State:
    """Return a checkpoint's content as format 2 has it.

    The command that began it may have other defaults by now, and must still find it. So it also
    names, as "implied", the settings that stand in for those defaults.
    """
    old = content["identity"]
    implied = _implied(old) | {name: old[name] for name in ("n_chains",) if name in old}
    snapshots = [snapshot and _snapshot(snapshot) for snapshot in content["snapshots"]]
    return content | {"identity": pruned(old | implied), "implied": implied, "snapshots": snapshots}


def _snapshot(old: State) -> State:
    history, state = dict(old["history"]), dict(old["state"])
    history["monitored"] = history.pop("gauges")
    if "draws" in state:  # A sampler kept no trace of its topics' sizes.
        state |= {"sizes": np.zeros((0, state["draws"]["n_topics"])), "size_spacing": 1}
    if "labels" in state:  # The mixture kept the sums of its scales among its other sums.
        state["sums"] = dict(state["sums"])
        state["scale_sums"] = state["sums"].pop("scales", np.zeros(state["draws"]["n_topics"]))
    return {"history": history, "state": state}
