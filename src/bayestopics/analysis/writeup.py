"""A paragraph for a paper's methods section: the corpus, its preparation, the fit, what to cite."""

import re

import numpy as np

from bayestopics.analysis.inputs import fitted
from bayestopics.models import TopicModel
from bayestopics.posterior.alignment import STABLE_FROM

# Each is cited by its key.
_WORKS = {
    "Blei, Ng and Jordan 2003": "Blei, D. M., Ng, A. Y. and Jordan, M. I. (2003). Latent Dirichlet "
    "allocation. Journal of Machine Learning Research 3, 993–1022.",
    "Griffiths and Steyvers 2004": "Griffiths, T. L. and Steyvers, M. (2004). Finding scientific "
    "topics. Proceedings of the National Academy of Sciences 101 (suppl. 1), 5228–5235.",
    "Hoffman, Blei, Wang and Paisley 2013": "Hoffman, M. D., Blei, D. M., Wang, C. and Paisley, J. "
    "(2013). Stochastic variational inference. Journal of Machine Learning Research 14, 1303–1347.",
    "Mimno and McCallum 2008": "Mimno, D. and McCallum, A. (2008). Topic models conditioned on "
    "arbitrary features with Dirichlet-multinomial regression. Proceedings of UAI 2008, 411–418.",
    "Vehtari et al. 2021": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Bürkner, P.-C. "
    "(2021). Rank-normalization, folding, and localization: an improved R-hat for assessing "
    "convergence of MCMC. Bayesian Analysis 16, 667–718.",
    "Yin and Wang 2014": "Yin, J. and Wang, J. (2014). A Dirichlet multinomial mixture model-based "
    "approach for short text clustering. Proceedings of KDD 2014, 233–242.",
}
_ALGORITHMS = {
    "gibbs": "collapsed Gibbs sampling (Griffiths and Steyvers 2004)",
    "blocked": "blocked Gibbs sampling",
    "vb": "variational Bayes",
    "online": "stochastic variational Bayes (Hoffman, Blei, Wang and Paisley 2013)",
}


def methods(model: TopicModel) -> str:
    """Return a paragraph on how a model was made and how stable it is, with its references."""
    fitted(model)
    sentences = [*_corpus(model), *_fit(model), *model.edits_, _stability(model)]
    paragraph = " ".join(filter(None, sentences))
    software = f"bayestopics: Bayesian topic models, version {model.version_} [software]."
    works = [work for key, work in _WORKS.items() if key in paragraph]
    return "\n".join([paragraph, "", *sorted([software, *works], key=str.casefold)])


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _documents(n: int) -> str:
    return f"{n:,} document{'s' * (n != 1)}"


def _corpus(model: TopicModel) -> list[str]:
    lengths, recipe, summary = model.doc_lengths_, model.recipe_, model.result_.training.summary
    n_empty = int(np.sum(lengths == 0))
    chosen = re.search(r"^Chose \S+ of (\S+) documents: (.*)\.$", summary, re.MULTILINE)
    sentences = [
        f"We analysed {_documents(len(lengths))}"
        + (f", those of {chosen[1]} with {chosen[2]}." if chosen else ".")
    ]
    if recipe is None or recipe.tokenized:
        sentences.append(f"They were given as {'counts of words' if recipe is None else 'tokens'}.")
    else:
        steps = ["split into words", "case-folded", *["lemmatised"] * recipe.lemmas]
        language = f" (language: {', '.join(recipe.languages)})" * bool(recipe.languages)
        phrases = f", and {len(recipe.phrases):,} frequent pairs of words were joined"
        sentences.append(
            f"The text{language} was {_listed(steps)}{phrases * bool(recipe.phrases)}."
        )
    dropped = re.findall(r"^Dropped (\S+) tokens?: (.*?)(?: \(--.*\))?\.$", summary, re.MULTILINE)
    if dropped:
        kinds = [f"{kind} ({n}{' tokens' * (not at)})" for at, (n, kind) in enumerate(dropped)]
        sentences.append(f"We removed {_listed(kinds)}.")
    words = f" of {len(model.vocabulary_):,} distinct words"
    if model.result_.is_update:
        words = f", in a vocabulary that had grown to {len(model.vocabulary_):,} words"
    return [
        *sentences,
        f"{'This left' if dropped else 'They hold'} {lengths.sum():,} tokens{words}, "
        "with a median of "
        f"{np.median(lengths[lengths > 0]):,.0f} in a document"
        + (f"; {_documents(n_empty)} had none." if n_empty else "."),
    ]


def _fit(model: TopicModel) -> list[str]:
    given, (_, edits) = model.get_params(), model.result_.origin
    software = f"with bayestopics {model.version_}"
    beta = _prior("the topics' words, β,", model.topic_word_prior_, given["topic_word_prior"])
    if "n_components" not in given:
        return [f"We fitted a unigram model {software}.", beta]
    n_topics = edits[0].n_topics if edits else len(model.topic_word_)
    if "method" in given:
        kind = f"latent Dirichlet allocation (Blei, Ng and Jordan 2003) with {n_topics} topics"
        algorithm = _ALGORITHMS[given["method"]]
    else:
        kind = f"a mixture of multinomials (Yin and Wang 2014) with {n_topics} classes"
        algorithm = "collapsed Gibbs sampling"
    alpha = _prior("topic proportions, α,", model.doc_topic_prior_, given["doc_topic_prior"])
    earlier = (
        "This was an update: an earlier model's counts, from "
        f"{_documents(model.result_.training.n_earlier)} more, served as a prior, and those "
        "documents were not read again."
    )
    if model.result_.is_update and not model.mixes_topics:
        alpha = "The prior on the classes' weights was their sizes so far."
    return [
        f"We fitted {kind} by {algorithm}, {software} and the seed {model.seed_}.",
        earlier * model.result_.is_update,
        *_embeddings(model),
        *_keywords(model),
        alpha,
        f"It varied between documents by a Dirichlet-multinomial regression (Mimno and McCallum "
        f"2008) on {given.get('covariates')}." * bool(given.get("covariates")),
        beta,
        *_course(model),
    ]


def _embeddings(model: TopicModel) -> list[str]:
    if (prior := model.result_.posterior.priors.embeddings) is None:
        return []
    averaged = "" if prior.landmarks is None else ", each averaged with its neighbours"
    return [
        f"Each class also had a Gaussian likelihood, raised to the power {prior.weight:.2g}, for "
        f"the first {prior.n_axes} principal components of sentence embeddings from "
        f"{model.encoder_}{averaged}."
    ]


def _keywords(model: TopicModel) -> list[str]:
    used = [keyword for keyword in model.result_.keywords if keyword.words]
    if not used:
        return []
    is_supported = model.keyword_support()["is_supported"]
    return [
        f"A prior on {len(used):,} keywords seeded {len(is_supported)} of the topics, and the text "
        f"bore out {is_supported.sum()} of those."
    ]


def _course(model: TopicModel) -> list[str]:
    fit, verdict = model.result_, model.convergence()
    n_pooled = fit.posterior.n_pooled
    chains = f"We pooled {n_pooled} chains, of which the first" if n_pooled > 1 else "The fit"
    burn_in = f", {model.burn_in_:,} of them burn-in" if model.burn_in_ else ""
    state = "settled, though it had not fully mixed" if verdict.settled else "not settled"
    agreed = "the topics on which many short pilot runs agreed" * bool(fit.effort)
    start = "an earlier model's topics" if fit.origin[0] else agreed
    sentences = [
        f"The fit started from {start}." * bool(start),
        f"{chains} ran for {model.n_iter_:,} iterations{burn_in}.",
        f"By then the fit had {'converged' if verdict.converged else state}",
    ]
    if np.isfinite(verdict.r_hat) and np.isfinite(verdict.ess):
        sentences[-1] += (
            f": for the topics' sizes, R-hat was at most {np.ceil(verdict.r_hat * 100) / 100:.2f} "
            f"and the effective sample size at least {np.floor(verdict.ess):,.0f} "
            "(Vehtari et al. 2021)"
        )
    return [*sentences[:-1], sentences[-1] + "."]


def _prior(on: str, values: object, given: object) -> str:
    ends = dict.fromkeys(f"{end:.3g}" for end in np.quantile(np.asarray(values), [0, 1]))
    return f"The prior on {on} was {'learned' if given is None else 'fixed'} ({' to '.join(ends)})."


def _stability(model: TopicModel) -> str:
    if "n_components" not in model.get_params():
        return ""
    scores = model.stability()["stability"].dropna()
    if scores.empty:
        return "The topics come from one run, and their stability was not assessed."
    n_runs, n_empty = len(model.result_.posterior.rivals), int(model.empty_topics_.sum())
    others = "halves of the pilot runs" if model.result_.effort else "other runs"
    others = "other run" if n_runs == 1 else others
    weak = [str(topic) for topic in scores.index[scores < STABLE_FROM]]
    return (
        f"We matched the topics with those of {n_runs} {others}: "
        f"{len(scores) - len(weak)} of {len(scores)} were stable, with a score of {STABLE_FROM} "
        f"or more on a scale from 0 to 1 (median {scores.median():.2f}, lowest {scores.min():.2f})"
        + f"; topic{'s' * (len(weak) > 1)} {_listed(weak)} fell short" * (0 < len(weak) <= 10)
        + f"; {n_empty} more stayed empty" * bool(n_empty)
        + "."
    )
