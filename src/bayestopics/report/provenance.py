"""What it takes to repeat a fit: its data, settings and seed."""

import re
import shlex
from typing import Any

import numpy as np

from bayestopics.corpus import Recipe
from bayestopics.corpus.privacy import nameless
from bayestopics.models import TopicModel
from bayestopics.report.repeating import repetition
from bayestopics.results.migrations.text import own_stop_words

# From the root of an absolute path to its last slash, spaces and all.
_FOLDERS = re.compile(r"(?<![^\s'\"(])(?:[A-Za-z]:|~|\.\.)?[\\/](?:\S.*[\\/])?(?=\S)")
_LABEL = re.compile(
    r" \([^()]*\)"
)  # In the record of an edit: a name, or else words that may be rare.


def provenance(model: TopicModel, is_private: bool, quotes: bool) -> dict[str, Any]:
    """Return the account of the data, the settings in force, and how to repeat the fit."""
    given = model.fitted_params_
    return {
        "kind": _kind(model),
        "summary": _summary(model.result_.training.summary, is_private),
        "edits": [text if quotes else _LABEL.sub("", text) for text in model.edits_],
        "lacks_embeddings": bool(model.encoder_) and not quotes,
        "settings": _settings(model, given),
        "preparation": _preparation(model.recipe_, quotes),
        **repetition(model, quotes),
    }


def _summary(text: str, is_private: bool) -> list[str]:
    lines = nameless(text.splitlines()) if is_private else text.splitlines()
    return [_FOLDERS.sub("", line) for line in lines]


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


def _kind(model: TopicModel) -> str:
    return model.family.describe(model.result_.settings).title


def _settings(model: TopicModel, given: dict[str, Any]) -> dict[str, str]:
    rows = {"Model": _kind(model)}
    if model.result_.kind != "exact":
        rows["Seed"] = str(model.seed_)
        rows["Chains"] = str(len(model.chains_))
        burn_in = f", of which {model.burn_in_:,} burn-in" if model.burn_in_ else ""
        rows["Iterations"] = f"{model.n_iter_:,}{burn_in}"
        rows["Topic prior α"] = _prior(model.doc_topic_prior_, given.get("doc_topic_prior"))
    rows["Word prior β"] = _prior(model.topic_word_prior_, given.get("topic_word_prior"))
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
