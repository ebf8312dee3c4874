"""The estimator that all the models share: how it is fitted and saved.

It tops one line of classes, each of which uses only those before it: `Fitted` holds the fit,
`Summarised` describes it, `Predictor` applies it to new documents, and `Editable` changes it.
"""

from abc import abstractmethod
from dataclasses import replace
from os import PathLike
from typing import Any, Self

from bayestopics.arrays import Floats
from bayestopics.corpus import Corpus, StoredCorpus
from bayestopics.errors import InputError
from bayestopics.execution.cluster.chunks import survey
from bayestopics.execution.cluster.connection import Cluster
from bayestopics.execution.threads import Threads
from bayestopics.inference.checkpoint import Checkpoint
from bayestopics.inference.method import Method
from bayestopics.inference.start import Start
from bayestopics.models import files, fitting, intake, resuming, settings, updating
from bayestopics.models.baseline import baseline_of
from bayestopics.models.editable import Editable
from bayestopics.models.result import STAGE
from bayestopics.models.steering import Steering
from bayestopics.priors import DocumentPrior, Priors, WordPrior
from bayestopics.reading import as_corpus
from bayestopics.storage.atomic import StrPath


class TopicModel(Editable):
    """The base of `LDA`, `Mixture` and `Unigram`.

    Attributes
    ----------
    result_ : Fit
        All that the fit found, as one immutable value. The other attributes are parts of it.
    topic_word_ : array of shape (K, V)
        The posterior mean of each topic's word probabilities.
    components_ : array of shape (K, V)
        The topics' Dirichlet parameters: counts plus prior, or β* for VB.
    doc_topic_ : array of shape (D, K)
        The posterior mean of each training document's topic proportions.
    doc_topic_prior_ : array of shape (K,)
    topic_word_prior_ : float, or array of shape (V,) if it was given as one
        The priors in force at the end.
    trace_ : DataFrame
        `chain`, `iteration` and `objective`, every `evaluate_every` iterations and at the last.
        It has the first chain, or all if `n_chains` was given. `result_.trace` always has all.
    n_iter_, burn_in_, converged_ : int, int, bool
        The first chain's iterations, how many were burn-in, and whether the rule stopped it.
    chains_ : DataFrame
        The same for every chain, and whether `max_iter` cut its burn-in short.
    seed_ : int
        The seed, also when it was drawn.
    version_ : str
        The version of bayestopics that made the fit.
    vocabulary_, ids_ : list of str
        The words of the columns, and the ids of the training documents.
    index_ : pandas.Index or None
        The index of training documents that came from pandas.
    doc_lengths_, word_totals_ : arrays of shape (D,) and (V,)
        The training tokens by document and by word.
    empty_topics_ : array of shape (K,)
        Whether each topic holds less than an average document, and under 1% of an even share.
    recipe_ : Recipe or None
        How text becomes counts.
    keywords_ : DataFrame
        For each keyword: its `topic`, the `words` that it stands for, their `tokens`, its `support`
        (see `keyword_support`), and a `note` if it could not be used as it is.
    encoder_ : Encoder or None
        The `name` and `revision` of what embeds text, if the model uses embeddings.
    moves_ : DataFrame
        Straight after a refit or an update: each earlier `topic`, its `similarity` to what it has
        become, and its `earlier_name`.
    edits_ : list of str
        The merges, drops, refits and updates that led to this model, in order.
    """

    @abstractmethod
    def fitting_method(self) -> Method:
        """Return the method that the settings name."""

    def _word_prior(self, vocabulary: list[str]) -> float | Floats | None:
        given = settings.by_word(self.topic_word_prior, vocabulary, "topic_word_prior")
        return settings.prior(given, "topic_word_prior", len(vocabulary), "word")

    def _start(self, corpus: Corpus) -> Start:
        return None

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        start: "TopicModel | None" = None,
        checkpoint: StrPath | Checkpoint | None = None,
        client: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : Corpus, count matrix, or list of strings or of token lists
        y : ignored
        start : fitted model, optional
            Start from its topics, matched by word. They keep their numbers, and their names unless
            they become something else: see `moves_`. A larger `n_components` adds topics.
        checkpoint : path, optional
            A file, or an existing folder, to save the state to as the fit runs. The same fit goes
            on from there after a crash, and deletes its checkpoint when it is done.
        client : dask.distributed.Client, optional
            A cluster to run on, with the same result. A corpus on disk is read by the workers.
        """
        self.check_settings()
        threads, cluster = Threads(self.n_jobs), None if client is None else Cluster(client)
        if cluster is not None and isinstance(X, StoredCorpus):
            survey(cluster, X)
        corpus = as_corpus(X, threads.count)
        if start is not None and not (isinstance(start, TopicModel) and hasattr(start, "_result")):
            raise InputError("start must be a fitted model: `bayestopics.load` opens a saved one")
        is_warm = self.get_params().get("warm_start") and hasattr(self, "_result")
        earlier = self._result if is_warm else None
        resuming.require_chains(earlier)
        steering = Steering.of(self.get_params(), corpus, start and start.result_, earlier)
        plan, saved = steering.identified(self._plan(corpus)), None
        keeper = Checkpoint(checkpoint) if isinstance(checkpoint, str | PathLike) else checkpoint
        if keeper is not None:
            asked = self.get_params()
            saved = resuming.take_up(keeper, self, plan.fingerprint, plan.method.max_iter)
            if any(value is not asked[name] for name, value in self.get_params().items()):
                plan = steering.identified(self._plan(corpus))
        given, identity = self.get_params(), resuming.identity(self, plan.fingerprint)
        if earlier:
            resuming.require_same_fit(identity, earlier.identity)
            plan = plan.continuing(earlier, given["max_iter"], given["tol"])
            saved = saved or fitting.left_by(earlier)
        saved = saved or {"seed": settings.seed(given.get("random_state", 0)), "snapshots": []}
        plan = steering.planned(plan)
        fit = fitting.run(plan, identity, saved, threads, cluster, keeper, given.get("verbose"))
        fit = replace(steering.recorded(fit, corpus), baseline=baseline_of(fit, corpus))
        training = fit.training.remembering(corpus, fit.posterior.topic_word)
        stages = [*(earlier.stages if earlier else ()), {name: given.get(name) for name in STAGE}]
        fit = replace(fit, training=training, stages=stages, tried=earlier.tried if earlier else ())
        self._result = fit.with_names_of(earlier) if earlier else fit
        if keeper is not None and keeper is not checkpoint:  # Whoever made it clears it.
            keeper.clear()
        return self

    def update(self, X: Any, n_new: int = 0) -> Self:
        """Return a new model that has also learned from these documents, without the earlier ones.

        The vocabulary grows, the topics keep their numbers and names, and `n_new` spare topics take
        up new themes. `doc_topic_`, `ids_` and LDA's sizes then describe the new documents. Any
        that the model `has_learned` already are left out.
        """
        fit, given = self.result_, self._plain_settings()
        updating.check(fit, n_new)
        new = X if isinstance(X, intake.Intake) else intake.taken_in(fit.training, self.match(X))
        corpus = new.corpus.with_arrays(embeddings=None)
        changes = updating.run_settings(given, fit, n_new, corpus.shape[1])
        try:
            plan = self._with(fit, **changes)._plan(corpus)
        except InputError as error:
            if fit.training.features is None:
                raise
            raise InputError(
                f"an update learns the covariates' effects from the new documents alone: {error}"
            ) from None
        result = updating.update(fit, plan, given, new.n_learned)
        return self._with(result, **updating.final_settings(given, changes, result))

    def check_settings(self) -> None:
        """Raise `InputError` for a setting that no corpus could make right."""
        settings.check(self.get_params())
        self.fitting_method()

    def _plan(self, corpus: Corpus) -> fitting.Plan:
        """Check the settings against the corpus."""
        given, n_words = self.get_params(), corpus.shape[1]
        n_topics = int(given.get("n_components", 1))
        limits = {name: given.get(name) for name in ("max_iter", "tol", "evaluate_every")}
        chosen = {name: value for name, value in limits.items() if value is not None}
        alpha = settings.prior(given.get("doc_topic_prior"), "doc_topic_prior", n_topics, "topic")
        docs = DocumentPrior.of(alpha if "doc_topic_prior" in given else 1.0, n_topics)
        return fitting.Plan(
            corpus,
            replace(self.fitting_method(), **chosen),
            Priors(docs, WordPrior.of(self._word_prior(corpus.vocabulary), n_words)),
            self._start(corpus),
            given.get("n_chains"),
            given.get("search") in (True,),
            given.get("n_blocks"),
            corpus.fingerprint,
        )

    def save(self, path: StrPath) -> None:
        """Write the fitted model to one file, atomically. `bayestopics.load` opens it."""
        files.write_model(path, type(self).__name__, self._plain_settings(), self.result_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # This is how scikit-learn's checks learn that we take whole numbers only.
        tags.input_tags.categorical = True
        return tags
