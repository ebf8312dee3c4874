"""LDA's pilots: short Gibbs runs that begin with too many topics, and merge them down to K.

A run with K topics settles in its first sweeps which themes get one. With more, every theme does,
and the data decide which pairs to give up. So these runs agree with each other far more often.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from bayestopics.arrays import Floats, Integers
from bayestopics.corpus import Corpus
from bayestopics.inference.algorithm import Problem, State
from bayestopics.inference.chain import Chain, Job
from bayestopics.inference.lda.gibbs import Gibbs, affordable, gibbs_layout
from bayestopics.inference.search import effort
from bayestopics.inference.start import Assignments, Start, Topics
from bayestopics.inference.stopping import FixedRule
from bayestopics.inference.warmup import Cooling, Learning, Warmup
from bayestopics.kernels.merges import add_overlaps
from bayestopics.posterior.draws import Nonzeros
from bayestopics.posterior.regrouping import membership
from bayestopics.priors import DocumentPrior, Priors, WordPrior

# Each pilot takes its own sample of a larger corpus, from a pool of a few times that size.
MOST_TOKENS, _SAMPLES_IN_POOL = 1_000_000, 4
_FIRST_SWEEPS, _ROUNDS, _SWEEPS_PER_ROUND = 55, 8, 8
_SHORT = 20  # Words.
_LAST_ALPHA = 1 / 25  # Where cooling ends, as a share of a document's length.


def prepare(problem: Problem) -> Problem:
    """Return the pool of documents that the pilots draw on."""
    pool = _sample(problem, _SAMPLES_IN_POOL * MOST_TOKENS)
    priors = replace(problem.priors, docs=problem.priors.docs.shared)
    priors = replace(priors, words=replace(priors.words, pseudo=_pseudo_for(pool, problem)))
    return replace(
        problem, corpus=pool, priors=priors, n_blocks=None, keeps_draws=False, n_pooled=0
    )


def _pseudo_for(sample: Corpus, problem: Problem) -> sparse.csr_matrix | None:
    """Return pseudo-counts that weigh as much against a sample as the problem's do in the whole."""
    pseudo, share = problem.priors.words.pseudo, sample.lengths.sum() / problem.corpus.lengths.sum()
    return None if pseudo is None else (pseudo * share).ceil().astype(np.int64)


def n_pilots(problem: Problem) -> int:
    """Return 16, or fewer if many topics make them costly, or the fit is to be short."""
    n_each = 1 + sum(problem.n_topics <= most for most in (30, 66, 100))  # In each of four parts.
    return 4 * max(1, min(n_each, int(4 * effort(problem.max_iter))))


def bytes_per_pilot(problem: Problem) -> float:
    """Return the memory that a pilot takes, with its lists of counts."""
    (n_docs, n_words), n_tokens = problem.corpus.shape, int(problem.corpus.lengths.sum())
    share, width = min(1, MOST_TOKENS / n_tokens), _first_width(problem.n_topics)
    return 8.0 * (share * n_docs + n_words) * width + 24 * width**2 + 60 * share * n_tokens


def _first_width(n_topics: int) -> int:
    return n_topics + max(min(2 * n_topics, 100), n_topics // 2)


def _sample(problem: Problem, n_tokens: int) -> Corpus:
    """Return random documents with about this many tokens, or all that there are."""
    corpus = problem.corpus
    order = np.random.default_rng(problem.key("sample")).permutation(len(corpus))
    lengths = corpus.lengths[order]
    chosen = order[(np.cumsum(lengths) - lengths < n_tokens) & (lengths > 0)]
    if len(chosen) < problem.n_topics:  # Documents as long as books are cut down instead.
        chosen = order[lengths > 0][: problem.n_topics]
    counts = corpus.take(np.sort(chosen)).counts
    return affordable(Corpus(counts), 2 * n_tokens)


def pilot(
    problem: Problem,
    between_sweeps: Callable[[], None],
    anchors: Floats | None = None,
    widens: bool = True,
) -> State:
    """Return the tokens by word and topic, as a sparse V × K table, and the priors.

    The first topics may start as `anchors`. They keep their numbers, and never merge together.
    """
    n_pinned = 0 if anchors is None else len(anchors)
    corpus, n_topics = _sample(problem, MOST_TOKENS), problem.n_topics
    width, share = (
        n_pinned + _first_width(n_topics - n_pinned) if widens else n_topics,
        effort(problem.max_iter),
    )
    # Topics form slowly in very short documents, which get more sweeps while those are cheap.
    n_tokens = int(corpus.lengths.sum())
    stretch = np.clip(min(_SHORT * len(corpus), MOST_TOKENS) / n_tokens, 1, 4)
    n_first, n_between = (
        max(1, round(share * stretch * n)) for n in (_FIRST_SWEEPS, _SWEEPS_PER_ROUND)
    )
    pseudo, start = _pseudo_for(corpus, problem), None
    if pseudo is not None:
        pseudo.resize(corpus.shape[1], width)
    if anchors is not None and n_pinned:
        plain = (corpus.word_totals + 0.01) / (corpus.word_totals + 0.01).sum()
        start = Topics(np.vstack([anchors, np.tile(plain, (width - n_pinned, 1))]))
    prior = replace(WordPrior.of(None, corpus.shape[1]), pseudo=pseudo)
    priors = Priors(DocumentPrior.of(None, width), prior)
    problem = replace(problem, corpus=corpus, priors=priors)
    algorithm = partial(Gibbs, layout=gibbs_layout(problem))

    def begin(priors: Priors, n_sweeps: int, warmup: Warmup, start: Start = None) -> Chain:
        own = replace(problem, priors=priors, stream=(*problem.stream, len(priors.docs.alpha)))
        return Chain(Job(algorithm, own, FixedRule(n_sweeps, 0), warmup, start))

    watchers = [lambda chain: between_sweeps()]
    warmup = Cooling(max(1, n_first - 5), _LAST_ALPHA) if width > n_pinned else Learning()
    chain = begin(priors, n_first, warmup, start)
    # The last merges matter most, and so they are made a few at a time.
    for left in np.linspace(1, 0, max(2, round(share * _ROUNDS)) + 1)[1:] ** 1.5:
        goal = n_topics + round((width - n_topics) * left)
        while chain.job.problem.n_topics > goal:
            sampler = _gibbs(chain.advance(watchers=watchers))
            priors = sampler.likelier_priors()
            groups = _cheapest_merges(merge_costs(*sampler.nonzeros(), priors), goal, n_pinned)
            into = membership(groups)
            priors = Priors(priors.docs.regrouped(into), priors.words.regrouped(into))
            merged = Assignments(groups.astype(np.uint16)[sampler.grid.docs.gather("topics")])
            n_sweeps = n_between * (2 if into.shape[1] == n_topics else 1)
            chain = begin(priors, n_sweeps, Warmup(), merged)

    n_unused = chain.job.rule.max_iter - n_between
    sampler, tables = _gibbs(chain.advance(max(0, n_unused), watchers)), []
    while not chain.is_done:
        chain.advance(1, watchers)
        tables.append(sampler.nonzeros()[1].matrix(n_topics))
    words = sparse.csr_matrix(sum(tables) / len(tables), dtype=np.float32)[sampler.layout.word_rows]
    if priors.words.pseudo is not None:
        words = (words - priors.words.pseudo).maximum(0).astype(np.float32)
    return {"words": [words.data, words.indices, words.indptr], "beta": sampler.priors.words.beta}


def _gibbs(chain: Chain) -> Gibbs:
    assert isinstance(chain.algorithm, Gibbs)
    return chain.algorithm


def merge_costs(docs: Nonzeros, words: Nonzeros, priors: Priors) -> Floats:
    """Return the fall in ln p(W, Z) if two topics were one, were every α at their mean."""
    n_topics, alpha, beta = len(priors.docs.alpha), priors.docs.alpha.mean(), priors.words.beta
    gains = np.zeros((n_topics, n_topics))
    for table, prior in ((docs, 2 * alpha), (words, beta)):
        terms = gammaln(np.arange(2 * int(table.counts.max()) + 1) + prior) - gammaln(prior)
        add_overlaps(*table, terms, gains)
    # A merged topic has the α of both, even in a document that uses only one of them.
    cells = np.arange(int(docs.counts.max()) + 1)
    raised = (
        gammaln(cells + 2 * alpha) - gammaln(2 * alpha) - gammaln(cells + alpha) + gammaln(alpha)
    )
    own = np.bincount(docs.topics, raised[docs.counts], n_topics)
    sizes, total = np.bincount(words.topics, words.counts, n_topics), priors.words.total
    own += gammaln(sizes + total) - gammaln(total) / 2
    merged = gammaln(np.add.outer(sizes, sizes) + total)
    return np.asarray(merged - gains - gains.T - np.add.outer(own, own))


def _cheapest_merges(costs: Floats, n_left: int, n_pinned: int = 0) -> Integers:
    """Return each topic's new number, after the cheapest merges that share no topic."""
    groups, n_merges = np.arange(len(costs)), len(costs) - n_left
    ones, others = np.triu_indices(len(costs), 1)
    order, is_free = np.argsort(costs[ones, others], kind="stable"), [True] * len(costs)
    for one, other in zip(ones[order].tolist(), others[order].tolist(), strict=True):
        if is_free[one] and is_free[other] and other >= n_pinned:
            groups[other], is_free[one], is_free[other] = one, False, False
            n_merges -= 1
            if not n_merges:
                break
    return np.unique(groups, return_inverse=True)[1]
