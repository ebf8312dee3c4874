"""Format 1, of version 0.1.0, as format 2 has it."""

import re
from typing import Any

import numpy as np

from bayestopics.families.settings import pruned
from bayestopics.storage.codec import Tree


def _implied(identity: Tree) -> dict[str, Any]:
    """Return the newer settings that fit a model of format 1: it had no search by pilots."""
    return {"search": False} if "random_state" in identity else {}


def model(content: Tree) -> Tree:
    """Return a model file's content as format 2 has it."""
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
        "identity": pruned(old["identity"] | implied),
        "snapshots": snapshots,
        "runs": runs,
        "rivals": old["other_topics"],
        "support": extras.get("support"),
        "class_weights": extras.get("class_weights"),
        "doc_dirichlet": snapshots[0]["state"]["docs"] if is_variational else None,
    }
    recipe = content["recipe"] and content["recipe"] | {"id_column": _id_column(old["summary"])}
    return content | {"settings": content["settings"] | implied, "recipe": recipe, "fitted": fitted}


def _id_column(summary: str) -> str | None:
    """Format 1 named the column of ids only in its account of the reading."""
    found = re.search(r"^Text from the column.*; ids from (['\"])(.*)\1\.$", summary, re.MULTILINE)
    return found[2] if found else None


def checkpoint(content: Tree) -> Tree:
    """Return a checkpoint's content as format 2 has it.

    The command that began it may have other defaults by now, and must still find it. So it also
    names, as "implied", the settings that stand in for those defaults.
    """
    old = content["identity"]
    implied = _implied(old) | {name: old[name] for name in ("n_chains",) if name in old}
    snapshots = [snapshot and _snapshot(snapshot) for snapshot in content["snapshots"]]
    return content | {"identity": pruned(old | implied), "implied": implied, "snapshots": snapshots}


def _snapshot(old: Tree) -> Tree:
    history, state = dict(old["history"]), dict(old["state"])
    history["monitored"] = history.pop("gauges")
    if "draws" in state:  # A sampler kept no trace of its topics' sizes.
        state |= {"sizes": np.zeros((0, state["draws"]["n_topics"])), "size_spacing": 1}
    if "labels" in state:  # The mixture kept the sums of its scales among its other sums.
        state["sums"] = dict(state["sums"])
        state["scale_sums"] = state["sums"].pop("scales", np.zeros(state["draws"]["n_topics"]))
    return {"history": history, "state": state}
