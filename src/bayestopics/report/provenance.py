"""What it takes to repeat a fit: its data, settings and seed."""

import re
import shlex
from contextlib import suppress
from typing import Any

import numpy as np

from bayestopics.corpus import Recipe
from bayestopics.corpus.encoder import OWN
from bayestopics.corpus.privacy import nameless
from bayestopics.errors import InputError
from bayestopics.models import TopicModel
from bayestopics.models.keywords import codebook_of
from bayestopics.models.result import STREAM
from bayestopics.reading.text import version1
from bayestopics.wording import OPTIONS

_INCIDENTAL = ("n_jobs", "verbose", "warm_start")
_MOST_NUMBERS = 1000
# From the root of an absolute path to its last slash, spaces and all.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:|~|\.\.)?[\\/](?:\S.*[\\/])?(?=\S)")
_LABEL = re.compile(
    r" \([^()]*\)"
)  # In the record of an edit: a name, or else words that may be rare.
_METHODS = {
    "gibbs": "collapsed Gibbs sampling",
    "blocked": "blocked Gibbs sampling",
    "vb": "variational Bayes",
    "online": "online variational Bayes",
}


def provenance(model: TopicModel, is_private: bool, quotes: bool) -> dict[str, Any]:
    """Return the account of the data, the settings in force, and the call that repeats the fit."""
    given = {name: value for name, value in model.get_params().items() if name not in _INCIDENTAL}
    if "random_state" in given:
        given["random_state"] = model.seed_
    origin, edits = model.result_.origin
    if given.get("keywords") is not None:
        given["keywords"] = codebook_of(model.result_.keywords)
    for edit in reversed(edits):
        given |= {name: value for name, value in (edit.settings or {}).items() if name in given}
    if given.get("keywords") is not None and not quotes:  # Some may be rare words.
        given["keywords"] = "your-codebook.csv"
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
    opening = "import bayestopics as bt\n\n" + 'corpus = bt.read("data.corpus")\n' * (not is_stream)
    building = f"bt.{type(model).__name__}({inside})"
    if origin is not None:
        opening += 'earlier = bt.load("EARLIER/model.topics")\n'
        building = "earlier" if model.result_.is_update else building
        fitting = fitting.replace("fit(corpus)", origin.call, 1)
    return {
        "kind": _kind(model),
        "summary": _summary(model.result_.training.summary, is_private),
        "edits": [text if quotes else _LABEL.sub("", text) for text in model.edits_],
        "lacks_embeddings": bool(model.encoder_) and not quotes,
        "settings": _settings(model, given),
        "preparation": _preparation(model.recipe_, quotes),
        "call": f"{opening}model = {building}{fitting}",
        "command": None if is_stream or model.edits_ else _command(model, chosen),
    }


def _summary(text: str, is_private: bool) -> list[str]:
    lines = nameless(text.splitlines()) if is_private else text.splitlines()
    return [_FOLDERS.sub("", line) for line in lines]


def own_stop_words(recipe: Recipe) -> list[str]:
    """Return the extra stop words. Format 1 has them only among the others."""
    if recipe.version == 1:
        with suppress(InputError):  # Its lists of some languages may be gone.
            usual = version1.with_stop_words(recipe, (), use_lists=True).stop_words
            return sorted(recipe.stop_words - usual)
    return list(recipe.options.get("extra_stop_words", ()))


def _preparation(recipe: Recipe | None, quotes: bool) -> str | None:
    """Return the options that count the text again. Users' lists may hold people's names."""
    if recipe is None:
        return None
    options = {"language": list(recipe.languages), "keep": sorted(recipe.keep)}
    flags = {"lemmas": recipe.lemmas, "phrases": bool(recipe.phrases)}
    given = {**options, **flags, **recipe.options, "extra_stop_words": own_stop_words(recipe)}
    words = []
    for name, value in given.items():
        option = name.replace("_", "-")
        if name == "stop_words":
            words.append(f"--no-{option}")
        elif value and name in ("extra_stop_words", "dictionary") and not quotes:
            words.append(f"--{option} ({len(value):,}, not shown)")
        elif value:
            text = ",".join(value) if isinstance(value, list) else str(value)
            words.append(f"--{option}" if value is True else f"--{option} {shlex.quote(text)}")
    return " ".join(words)


def _command(model: TopicModel, chosen: dict[str, Any]) -> str | None:
    """Return the command that repeats the fit, unless a setting is one that only Python has."""
    words = ["bayestopics fit data.corpus -o again --model", type(model).__name__.lower()]
    if chosen.get("search") is False:
        words.append("--no-search")
        chosen = {name: value for name, value in chosen.items() if name != "search"}
    for name, value in chosen.items():
        most_numbers = _MOST_NUMBERS if name == "doc_topic_prior" else 1
        if name not in OPTIONS or value is None or np.size(value) > most_numbers:
            return None
        words += [OPTIONS[name], shlex.quote(",".join(map(str, np.ravel(value).tolist())))]
    if (encoder := model.encoder_) == OWN:
        words.append("--embeddings FILE")
    elif encoder:
        words += ["--embed", shlex.quote(encoder.name) if encoder.revision else "FOLDER"]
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
    if model.encoder_:
        rows["Embeddings"] = _FOLDERS.sub("", f"from {model.encoder_}")
    rows["Fingerprint of the counts"] = model.result_.training.fingerprint[:16]
    rows["Fitted by"] = f"bayestopics {model.version_}"
    return rows


def _prior(values: Any, given: Any) -> str:
    ends = dict.fromkeys(f"{end:.3g}" for end in (np.min(values), np.max(values)))
    return f"{' to '.join(ends)} ({'learned' if given is None else 'given'})"
