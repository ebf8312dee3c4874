"""Stop words and frequency limits for input that came as counts. None applies unless asked for."""

from dataclasses import replace

import numpy as np

from bayestopics.corpus.corpus import Corpus
from bayestopics.corpus.counts import regroup
from bayestopics.corpus.lexicon.spelling import fold
from bayestopics.errors import InputError
from bayestopics.reading.text.limits import select_words
from bayestopics.reading.text.options import TextOptions


def filter_counts(corpus: Corpus, options: TextOptions) -> Corpus:
    """Return the corpus without the words that the options rule out."""
    if replace(options, stop_words=True).is_default:
        return corpus
    if options.lemmas or options.phrases or options.keep or options.dictionary:
        raise InputError(
            "lemmas, phrases, keep and dictionary need text, and this input is already counted"
        )
    if not corpus.has_words:
        raise InputError("words can be dropped from counts only if --vocabulary names them")
    lists = options.recipe(options.plain_recipe([], tokenized=True), [])[0]
    # Counts have no neighbours to go by, so what may be a content word stays.
    stop_words = lists.stop_words - lists.homographs.words
    is_cased = any(word.islower() for word in corpus.vocabulary)
    names = lists.exceptions.names if is_cased else frozenset()
    candidates = {
        word: frequency
        for word, frequency in zip(corpus.vocabulary, corpus.word_documents.tolist(), strict=True)
        if word in names or fold(word, lists.languages) not in stop_words
    }
    limits = replace(
        options,
        min_documents=options.min_documents or 1,
        max_share=options.max_share or 1,
        max_words=options.max_words or corpus.shape[1],
    )
    chosen = set(select_words(lambda: [candidates], len(corpus), limits).vocabulary)
    is_kept = np.array([word in chosen for word in corpus.vocabulary])
    recipe, n_dropped = corpus.recipe, int(corpus.word_totals[~is_kept].sum())
    earlier, given = recipe.options if recipe else {}, options.given()
    own = [*earlier.get("extra_stop_words", ()), *given.get("extra_stop_words", ())]
    given = {**earlier, **given} | ({"extra_stop_words": own} if own else {})
    recipe = recipe and replace(
        recipe, common_words=recipe.common_words | stop_words, options=given
    )
    return corpus.replace(
        notes=[*corpus.notes, *[f"Extra stop words: {', '.join(own)}."] * bool(own and not recipe)],
        counts=regroup(corpus.counts, np.where(is_kept, np.cumsum(is_kept) - 1, -1), len(chosen)),
        vocabulary=[word for word in corpus.vocabulary if word in chosen],
        recipe=recipe,
        dropped=[*corpus.dropped, ("by the options given", n_dropped)],
    )
