"""What it takes to repeat a fit: its data, settings and seed."""

import re
from typing import Any

import numpy as np

from bayestopics.models import TopicModel
from bayestopics.models.result import STREAM
from bayestopics.wording import OPTIONS

_INCIDENTAL = ("n_jobs", "verbose", "warm_start")
_MOST_NUMBERS = 1000
# From the root of an absolute path to its last slash, spaces and all.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:|~|\.\.)?[\\/](?:\S.*[\\/])?(?=\S)")
# The lines of a summary that name no file, column or value.
_NAMELESS = re.compile(
    r"Language: .*|Joined \S+ phrases\.|Dropped \S+ tokens: [^'\"]*|\S+ documents \(.* tokens\."
)
_METHODS = {
    "gibbs": "collapsed Gibbs sampling",
    "blocked": "blocked Gibbs sampling",
    "vb": "variational Bayes",
    "online": "online variational Bayes",
}


def provenance(model: TopicModel, is_private: bool) -> dict[str, Any]:
    """Return the account of the data, the settings in force, and the call that repeats the fit."""
    given = {name: value for name, value in model.get_params().items() if name not in _INCIDENTAL}
    if "random_state" in given:
        given["random_state"] = model.seed_
    edits = model.result_.edits
    if edits:
        given["n_components"] = edits[0].n_topics
    defaults = type(model)().get_params()
    chosen = {
        name: value
        for name, value in given.items()
        if name == "n_components" or _code(value) != _code(defaults[name])
    }
    arguments = [f"    {name}={_code(value)},\n" for name, value in chosen.items()]
    inside = f"\n{''.join(arguments)}" if arguments else ""
    is_stream = model.result_.training.fingerprint == STREAM
    fitting = "\nfor part in stream:\n    model.partial_fit(part)" if is_stream else ".fit(corpus)"
    fitting += "".join(f"\nmodel = model.{edit.call}" for edit in edits)
    return {
        "kind": _kind(model),
        "summary": [
            _FOLDERS.sub("", line)
            for line in model.result_.training.summary.splitlines()
            if not is_private or _NAMELESS.fullmatch(line)
        ]
        + model.edits_,
        "settings": _settings(model, given),
        "call": f"model = bayestopics.{type(model).__name__}({inside}){fitting}",
        "command": None if is_stream or edits else _command(model, chosen),
    }


def _command(model: TopicModel, chosen: dict[str, Any]) -> str | None:
    """Return the command that repeats the fit, unless a setting is one that only Python has."""
    words = ["bayestopics fit data.corpus -o again --model", type(model).__name__.lower()]
    if "n_components" in chosen:
        chosen = chosen | {"n_chains": len(model.chains_)}  # The command's default differs.
    for name, value in chosen.items():
        most_numbers = _MOST_NUMBERS if name == "doc_topic_prior" else 1
        if name not in OPTIONS or value is None or np.size(value) > most_numbers:
            return None
        words += [OPTIONS[name], ",".join(map(str, np.ravel(value).tolist()))]
    return " ".join(words)


def _kind(model: TopicModel) -> str:
    given = model.get_params()
    if "method" in given:
        return f"LDA, by {_METHODS[given['method']]}"
    return "Mixture of multinomials" if "n_components" in given else "Unigram model"


def _code(value: Any) -> str:
    """Return a setting as Python. A long array can only be described."""
    if np.size(value) > _MOST_NUMBERS:
        return f"<array of shape {np.shape(value)}>"
    return repr(np.asarray(value).tolist())


def _settings(model: TopicModel, given: dict[str, Any]) -> dict[str, str]:
    rows = {"Model": _kind(model)}
    if "n_components" in given:
        rows["Seed"] = str(model.seed_)
        rows["Chains"] = str(len(model.chains_))
        burn_in = f", of which {model.burn_in_:,} burn-in" if model.burn_in_ else ""
        rows["Iterations"] = f"{model.n_iter_:,}{burn_in}"
        rows["Topic prior α"] = _prior(model.doc_topic_prior_, given["doc_topic_prior"])
    rows["Word prior β"] = _prior(model.topic_word_prior_, given["topic_word_prior"])
    if recipe := model.recipe_:
        steps = [
            ", ".join(recipe.languages),
            f"{len(recipe.stop_words):,} stop words",
            "lemmas" * recipe.lemmas,
            f"{len(recipe.phrases):,} phrases" * bool(recipe.phrases),
            *(f"{kind} kept" for kind in sorted(recipe.keep)),
        ]
        rows["Text"] = "; ".join(filter(None, steps))
    rows["Fingerprint of the counts"] = model.result_.training.fingerprint[:16]
    rows["Fitted by"] = f"bayestopics {model.version_}"
    return rows


def _prior(values: Any, given: Any) -> str:
    ends = dict.fromkeys(f"{end:.3g}" for end in (np.min(values), np.max(values)))
    return f"{' to '.join(ends)} ({'learned' if given is None else 'given'})"
