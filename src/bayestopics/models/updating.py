"""Updating a fit with new documents alone: what it has counted so far becomes the prior."""

import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy import sparse

from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.corpus.rows import unknown_tokens
from bayestopics.corpus.target import UNKNOWN_WORDS
from bayestopics.errors import InputError
from bayestopics.execution.threads import Threads
from bayestopics.inference.algorithm import State
from bayestopics.inference.lda import anchored
from bayestopics.models import fitting, settings
from bayestopics.models.baseline import baseline_of
from bayestopics.models.intake import with_waiting
from bayestopics.models.placement import check_room_to_update
from bayestopics.models.result import Edit, Fit, Training, Unedited
from bayestopics.models.steering import starting_at, with_pseudo
from bayestopics.posterior.alignment import STABLE_FROM, similarities
from bayestopics.posterior.heldout import class_probabilities
from bayestopics.posterior.posterior import Posterior
from bayestopics.posterior.regrouping import membership, regrouped
from bayestopics.posterior.updating import as_prior, enlarged, updated
from bayestopics.priors import DocumentPrior
from bayestopics.priors.carried import CarriedPrior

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


def update(fit: Fit, plan: fitting.Plan, given: State, n_learned: int) -> Fit:
    """Return the fit that has also learned from the plan's corpus.

    `given` are the settings, and `n_learned` the documents that were left out of the corpus.
    """
    before, corpus = (fit.unedited or fit).posterior, plan.corpus
    if not corpus.lengths.any():
        raise InputError("the new documents have no word to learn from")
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
    training = run.training.after(fit.training).remembering(corpus, posterior.topic_word)
    training = replace(with_waiting(training, fit.training, corpus), summary=_summary(corpus))
    if isinstance(docs := posterior.priors.docs, CarriedPrior):
        posterior = replace(
            posterior, priors=replace(posterior.priors, docs=DocumentPrior(docs.alpha))
        )
    n_new, unedited = shape[0] - len(before.topic_word), None
    if fit.unedited is not None:  # The same merges and drops hold for the new documents.
        groups = np.append(fit.unedited.groups, fit.n_topics + np.arange(n_new))
        unedited = Unedited.of(posterior, groups)
        posterior = _edited_likewise(posterior, groups, training, corpus)
    names = [*fit.names, *[None] * n_new]
    result = replace(run, posterior=posterior, training=training, names=names, seed=fit.seed)
    result = replace(result, unedited=unedited, keywords=fit.keywords, snapshots=[])
    if unedited and fit.unedited and fit.unedited.sizes is not None:
        result = replace(result, unedited=unedited._replace(sizes=_class_sizes(fit, result)))
    baseline = baseline_of(result, corpus, fit.baseline)
    return replace(result, baseline=baseline, edits=[*fit.edits, _record(fit, result, n_learned)])


def _summary(corpus: Corpus) -> str:
    """Return the account of the reading, with the tokens that are unknown even now."""
    summary, n_unknown = corpus.summary, sum(unknown_tokens(c).sum() for c in corpus.chunks())
    dropped = +Counter(summary.dropped | {UNKNOWN_WORDS: int(n_unknown)})
    return str(replace(summary, dropped=dict(dropped.most_common())))


def _edited_likewise(
    fitted: Posterior, groups: Integers, training: Training, corpus: Corpus
) -> Posterior:
    """Merge and drop as before. A new document of a dropped class goes to its next best."""
    edited = regrouped(fitted, groups, training.word_frequencies)
    if edited.class_weights is not None:
        moved = np.flatnonzero((groups[fitted.doc_topic.argmax(axis=1)] < 0) & (corpus.lengths > 0))
        if len(moved):
            parts = corpus.take(moved).counts, edited.topic_word, edited.class_weights
            edited.doc_topic[moved] = class_probabilities(*parts)
    return edited


def _class_sizes(before: Fit, after: Fit) -> Floats:
    """Add the new documents to the classes' sizes, which hold those of dropped classes too."""
    alpha = (before.unedited or before).posterior.priors.docs.alpha
    members = before.sizes * (alpha.sum() + np.count_nonzero(before.training.doc_lengths))
    members = np.pad(members, (0, after.n_topics - before.n_topics)) + after.class_members
    return np.asarray(members / members.sum())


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


def _record(before: Fit, after: Fit, n_learned: int) -> Edit:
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
    was, now = before.training.unit, after.training.unit
    text = (
        f"Updated a model of {before.training.n_documents:,} {was}s with "
        f"{len(after.training.ids):,} more{f' {now}s' * (now != was)}, "
        f"adding {n_words:,} word{'s' * (n_words != 1)} "
        f"and {n_new} topic{'s' * (n_new != 1)}."
    )
    text += f" Left out {n_learned:,} that it had learned before." * bool(n_learned)
    moves = {"similarity": alike, "names": list(before.names)}
    return Edit("update", text, f"update(corpus, n_new={n_new})", n_old, moves=moves)
