"""Updating a fit with new documents alone: what it has counted so far becomes the prior."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from bayestopics.corpus import Batch, Corpus
from bayestopics.corpus.batch import Digest
from bayestopics.corpus.rows import unknown_tokens
from bayestopics.corpus.target import UNKNOWN_WORDS, Target
from bayestopics.errors import InputError
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import State
from bayestopics.inference.lda import anchored
from bayestopics.models import fitting, settings
from bayestopics.models.baseline import baseline_of
from bayestopics.models.placement import check_room_to_update
from bayestopics.models.result import Edit, Fit, Training, Unedited
from bayestopics.models.steering import starting_at, with_pseudo
from bayestopics.posterior.alignment import STABLE_FROM, similarities
from bayestopics.posterior.regrouping import membership, regrouped
from bayestopics.posterior.updating import as_prior, enlarged, updated
from bayestopics.priors import DocumentPrior
from bayestopics.priors.carried import CarriedPrior
from bayestopics.reading.reader import conform
from bayestopics.reading.text.limits import default_min_documents

_TOKENS_FOR_BETA = 2000  # Fewer may have no surprising word, and take β to 0 for the whole model.


def check(fit: Fit, n_new: int) -> None:
    """Refuse an update that no documents could make right."""
    if fit.kind == "exact":
        raise InputError("the unigram has no topics to update: fit it to all the documents")
    if fit.posterior.priors.embeddings is not None:
        raise InputError(
            "a model with embeddings cannot be updated: refit it to all the documents, with "
            "fit(X, start=model) or --from"
        )
    n_fitted = len((fit.unedited or fit).posterior.topic_word)
    settings.whole_number(n_new, "n_new", 0, settings.MAX_TOPICS - n_fitted)


def with_new_words(training: Training, corpus: Corpus) -> Corpus:
    """Return matched documents with columns for their unknown words too, but for the rarest."""
    in_documents = Counter[str]()
    for chunk in corpus.chunks():
        if chunk.leftover is not None:
            unknown = chunk.leftover.content(chunk.recipe)
            in_documents.update(dict(zip(unknown.words, unknown.counts.getnnz(0), strict=True)))
    least = max(2, default_min_documents(len(corpus))) if training.recipe else 1
    if training.word_documents is not None:  # No stricter than the model's own text was read.
        least = min(least, max(1, int(training.word_documents.min())))
    if training.recipe and (asked := training.recipe.options.get("min_documents")):
        least = asked
    words = {word for word, n in in_documents.items() if n >= least} - set(training.vocabulary)
    if not words:
        return corpus
    if type(corpus) is Corpus:  # They are about to be counted again.
        corpus = corpus.replace(dropped=[d for d in corpus.dropped if d[0] != UNKNOWN_WORDS])
    return conform(corpus, Target([*training.vocabulary, *sorted(words)], training.recipe, True))


def run_settings(given: State, fit: Fit, n_new: int, n_words: int) -> State:
    """Return the changes to a model's settings for the run, which has the topics as fitted."""
    priors = (fit.unedited or fit).posterior.priors
    changes: State = {name: None for name in given if name.endswith("_init") or name == "keywords"}
    changes |= {"n_components": len(priors.docs.alpha) + n_new, "warm_start": False}
    changes |= {"init": "auto"} if "init" in given else {}
    for name, values, size in (
        ("doc_topic_prior", priors.docs.alpha, changes["n_components"]),
        ("topic_word_prior", priors.words.rows, n_words),
    ):
        if np.ndim(given[name]):
            changes[name] = np.pad(values, (0, size - len(values)), "median")
    return changes


def final_settings(given: State, changes: State, result: Fit) -> State:
    """Return the changes to a model's settings for the result, which has the topics as edited."""
    changes = changes | {"n_components": result.n_topics, "keywords": given.get("keywords")}
    if "doc_topic_prior" in changes and result.unedited is not None:
        changes["doc_topic_prior"] = changes["doc_topic_prior"] @ membership(result.unedited.groups)
    return {name: value for name, value in changes.items() if name in given}


def update(fit: Fit, plan: fitting.Plan, given: State) -> Fit:
    """Return the fit that has also learned from the plan's corpus. `given` are the settings."""
    before, corpus = (fit.unedited or fit).posterior, plan.corpus
    if not corpus.lengths.any():
        raise InputError("the new documents have no word to learn from")
    learned = _learned_so_far(fit.training, corpus)
    shape = len(plan.priors.docs.alpha), corpus.shape[1]
    check_room_to_update(*shape)
    random = np.random.default_rng([fit.seed, len(fit.edits)])
    seed, kept = int(random.integers(2**32)), before.priors.words.pseudo
    pseudo = as_prior(enlarged(before.word_counts(), shape))
    if kept is not None:
        kept = kept.copy()
        kept.resize(pseudo.shape)
        pseudo = sparse.csr_matrix(pseudo + kept)
    words = plan.priors.words.moved_to(before.priors.words.values[0])
    if corpus.lengths.sum() < _TOKENS_FOR_BETA:
        words = replace(words, is_learned=False)
    priors = replace(plan.priors, docs=_document_prior(fit, plan), words=words)
    anchors = enlarged(before.components, (len(before.topic_word), shape[1]))
    anchors[:, before.topic_word.shape[1] :] = words.rows[before.topic_word.shape[1] :]
    anchors /= anchors.sum(axis=1, keepdims=True)
    plan = starting_at(
        with_pseudo(replace(plan, priors=priors), pseudo),
        anchors,
        anchored.around(anchors, widens=True),
    )

    saved, threads = {"seed": seed, "snapshots": []}, Threads(given["n_jobs"])
    run = fitting.run(plan, fit.identity, saved, threads, None, None, given["verbose"])
    posterior = updated(before, run.posterior, kept, random)
    training = replace(run.training.after(fit.training), earlier=learned, summary=_summary(corpus))
    if isinstance(docs := posterior.priors.docs, CarriedPrior):
        posterior = replace(
            posterior, priors=replace(posterior.priors, docs=DocumentPrior(docs.alpha))
        )
    n_new, unedited = shape[0] - len(before.topic_word), None
    if fit.unedited is not None:  # The same merges and drops hold for the new documents.
        groups = np.append(fit.unedited.groups, fit.n_topics + np.arange(n_new))
        unedited = Unedited.of(posterior, groups)
        posterior = regrouped(posterior, groups, training.word_frequencies)
    names = [*fit.names, *[None] * n_new]
    result = replace(run, posterior=posterior, training=training, names=names, seed=fit.seed)
    result = replace(result, unedited=unedited, keywords=fit.keywords, snapshots=[])
    baseline = baseline_of(result, corpus, fit.baseline)
    return replace(result, baseline=baseline, edits=[*fit.edits, _record(fit, result)])


def _summary(corpus: Corpus) -> str:
    """Return the account of the reading, with the tokens that are unknown even now."""
    summary, n_unknown = corpus.summary, sum(unknown_tokens(c).sum() for c in corpus.chunks())
    dropped = +Counter(summary.dropped | {UNKNOWN_WORDS: int(n_unknown)})
    return str(replace(summary, dropped=dict(dropped.most_common())))


def _learned_so_far(training: Training, corpus: Corpus) -> list[Sequence[Any]]:
    """List the corpora that a model has learned from, and refuse one of them."""
    own = len(training.ids), len(training.vocabulary), training.fingerprint
    for n_documents, n_words, fingerprint in (learned := [*training.earlier, own]):
        as_then = (Batch(batch.counts[:, :n_words], {}) for batch in corpus.batches())
        if n_documents == len(corpus) and Digest(as_then).of_counts == fingerprint:
            raise InputError(
                "the model has already learned from these documents, and would count them twice"
            )
    return learned


def _document_prior(fit: Fit, plan: fitting.Plan) -> DocumentPrior:
    before, docs = (fit.unedited or fit).posterior, plan.priors.docs
    alpha, n_documents = before.priors.docs.alpha, len(plan.corpus)
    room = (0, len(docs.alpha) - len(alpha))
    if before.class_weights is not None:  # The sizes of the classes so far are simply counts.
        total = alpha.sum() + np.count_nonzero(fit.training.doc_lengths)
        return DocumentPrior(
            np.pad(before.class_weights * total, room, constant_values=alpha.min())
        )
    if not docs.is_learned or docs.patterns is not None:
        return docs
    weight = n_documents / (n_documents + fit.training.n_documents)
    return CarriedPrior(docs.alpha, True, earlier=np.pad(alpha, room), weight=weight)


def _record(before: Fit, after: Fit) -> Edit:
    n_old, n_new = before.n_topics, after.n_topics - before.n_topics
    topics = after.posterior.topic_word[:n_old]
    earlier = enlarged(before.posterior.topic_word, topics.shape)
    alike = similarities(topics, earlier, after.training.word_frequencies).diagonal()
    if moved := [
        f"{k} ({name})" for k, name in enumerate(before.names) if name and alike[k] < STABLE_FROM
    ]:
        warnings.warn(
            f"these topics have changed much, so check their names: {', '.join(moved)}",
            stacklevel=4,
        )
    n_words = topics.shape[1] - len(before.training.vocabulary)
    text = (
        f"Updated a model of {before.training.n_documents:,} documents with "
        f"{len(after.training.ids):,} more, adding {n_words:,} word{'s' * (n_words != 1)} "
        f"and {n_new} topic{'s' * (n_new != 1)}."
    )
    moves = {"similarity": alike, "names": list(before.names)}
    return Edit("update", text, f"update(corpus, n_new={n_new})", n_old, moves=moves)
