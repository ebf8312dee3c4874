"""The recipe in a form that the page's search can follow, and why a word may be missing."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from bayestopics.corpus import Recipe
from bayestopics.corpus.lexicon.languages import clitic_patterns
from bayestopics.corpus.privacy import FEWEST_SOURCES
from bayestopics.models import TopicModel
from bayestopics.report.vocabulary import MOST_SEARCHABLE
from bayestopics.results.migrations.text import own_stop_words
from bayestopics.results.training import Training
from bayestopics.storage.codec import encode

# Past these, no letter folds to anything but its lower case.
_LETTERS = (*range(0x41, 0x700), *range(0x1E00, 0x2061), 0xFE0E, 0xFE0F)
_TOO_RARE = re.compile(r"tokens: words (in fewer than .*)\.$", re.MULTILINE)


def reading_rules(training: Training, words: Sequence[str], quotes: bool) -> dict[str, Any]:
    """Return what `reading.js` needs to turn a query into these words, or to say why it can't."""
    known = training.recipe or Recipe()
    # The recipe counted documents, and five of those may be the passages of one.
    are_sources = (
        training.word_sources is not None
        and (training.word_sources == training.word_documents).all()
    )
    fewest = 0 if quotes else FEWEST_SOURCES if are_sources else math.inf
    own = {" ".join(known.phrase(entry)) for entry in own_stop_words(known)}
    usual = known.stop_words.union(map(" ".join, known.stop_phrases)) - own
    common = known.common_words if quotes else ()
    # Users add stop words to be rid of names, which a page with no quotations must not hold.
    dropped = {"stop": usual, "own": own if quotes else (), "common": common}
    letters = (letter for letter in map(chr, _LETTERS) if unicodedata.is_normalized("NFKC", letter))
    folded = {letter: known.fold(f"{letter}a")[:-1] for letter in letters}
    clitics = () if known.tokenized else clitic_patterns(known.languages)
    return {
        "fromText": training.recipe is not None,
        "tokenized": known.tokenized,
        "keep": sorted(known.keep),
        "letters": {a: b for a, b in folded.items() if b != a.lower() and not known.tokenized},
        "clitics": [p.removeprefix("(?i)").replace(r"\w", r"[\p{L}\p{N}]") for p in clitics],
        "takeLetters": encode(known.letters) if known.joins_letters else None,
        "dropped": {why: sorted(listed) for why, listed in dropped.items()},
        "forms": _forms(known, words, fewest),
    }


def _forms(recipe: Recipe, words: Sequence[str], fewest: float) -> dict[int, list[str]]:
    """Return, by a word's id, the other spellings that counted as it."""
    ids, forms = {word: id for id, word in enumerate(words)}, defaultdict(list)
    for spelling, (term, n_documents) in recipe.inflections.items():
        if term in ids and n_documents >= fewest:
            forms[ids[term]].append(spelling)
    return dict(forms)


def absences(model: TopicModel, quotes: bool) -> list[str]:
    """Return what may be the case with a word that is neither in the page nor on a list."""
    recipe, training = model.recipe_, model.result_.training
    summary, n_words = training.summary, len(training.vocabulary)
    found = [
        "None of the model’s documents uses it."
        if recipe
        else "It is not among the words of the counts."
    ]
    if too_rare := _TOO_RARE.search(summary):
        found.append(f"It was dropped as rare, with the words {too_rare[1]}.")
    elif recipe and training.word_totals.sum() > training.doc_lengths.sum():
        found.append("It was dropped as rare, when the model was fitted or updated.")
    if "by the options given" in summary:
        found.append("It was dropped by the options given for this fit.")
    if recipe and recipe.lemmas:
        found.append("The model has it in another form: try the one that a dictionary lists.")
    if not quotes:
        found.append(
            f"This page leaves it out: under {FEWEST_SOURCES} sources have it, or it was dropped "
            "as too common or as an extra stop word."
        )
    if n_words > MOST_SEARCHABLE:
        found.append(f"It is past the {MOST_SEARCHABLE:,} commonest words, which this page holds.")
    return found
