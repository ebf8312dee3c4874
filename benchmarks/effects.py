"""Whether estimates of effects are unbiased and calibrated, on studies with a known truth.

    python benchmarks/effects.py planted LDA|Mixture|covariates|topica [STUDIES [WORDS [FILE]]]
    python benchmarks/effects.py scale | prior | speed [K SWEEPS EVERY]

Seeds run from 0. Everything uses one core, and times are CPU times. FILE keeps each planted
study as a line of JSON, and a later run goes on from it.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

import bayestopics as bt

BASE, DIRECTION = np.array([0.25, 0.45, 0.3]), np.array([1, -1, 0])
EFFECT, URBAN = 0.15, 0.1
SHAPES = {5: 2000, 100: 400}  # Words in a document, and documents.
PLACEBOS = 5


def study(length, seed, is_mixture=False):
    """Three topics over 200 words, and speakers with 20 documents each.

    `treated` moves 0.15 from one topic to another, and `urban` 0.1; the urban are half of the
    population and four fifths of the sample. Each speaker has a taste of their own. The `noise`
    columns vary by document and the `party` columns by speaker, and neither has any effect.
    """
    random, n_documents = np.random.default_rng(seed), SHAPES[length]
    speaker = np.arange(n_documents) // 20
    n_speakers = speaker[-1] + 1
    columns = pd.DataFrame({"speaker": speaker, "treated": random.integers(2, size=n_documents)})
    columns["urban"] = (random.random(n_documents) < 0.8).astype(int)
    columns["weight"] = np.where(columns["urban"], 0.5 / 0.8, 0.5 / 0.2)
    for number in range(PLACEBOS):
        columns[f"noise{number}"] = random.normal(size=n_documents)
        columns[f"party{number}"] = random.permutation(np.arange(n_speakers) % 2)[speaker]
    shift = EFFECT * columns["treated"] + URBAN * columns["urban"]
    tastes = 0.4 * (random.dirichlet(np.ones(3), n_speakers) - 1 / 3)
    means = BASE + np.outer(shift, DIRECTION) + tastes[speaker]
    if is_mixture:
        theta = random.multinomial(1, means).astype(float)
    else:
        theta = np.array([random.dirichlet(1.5 * mean) for mean in means])
    drawn = bt.simulate.lda(n_documents, length, doc_topic=theta, n_words=200, random_state=random)
    return bt.Corpus(drawn.corpus.counts, metadata=columns), drawn.topic_word


def covers(table, truth):
    return np.mean((table["lower"] <= truth) & (truth <= table["upper"]))


def ours(kind, corpus, topics, seed):
    model = bt.Mixture(3) if kind == "Mixture" else bt.LDA(3)
    if kind == "covariates":
        parties = " + ".join(f"party{number}" for number in range(PLACEBOS))
        model.set_params(covariates=f"treated + urban + noise0 + {parties}")
    start = time.process_time()
    model.set_params(n_jobs=1, random_state=seed).fit(corpus)
    fitted = time.process_time()
    table = bt.analysis.effects(model, corpus, "treated", cluster="speaker").query(
        "term == 'treated'"
    )
    done = time.process_time()
    order = bt.analysis.compare(model, topics)["match"].to_numpy(int)
    direction, population = DIRECTION[order], (BASE + (EFFECT + URBAN) / 2 * DIRECTION)[order]

    def alarms(name, n_terms=PLACEBOS, **options):
        terms = [f"{name}{number}" for number in range(n_terms)]
        tables = [bt.analysis.effects(model, corpus, term, **options) for term in terms]
        return np.mean(pd.concat(tables).query("term != 'Intercept'")["p_value"] < 0.05)

    weighted, unweighted = (
        bt.analysis.effects(model, corpus, "1", cluster="speaker", weights=weights)
        for weights in ("weight", None)
    )
    is_treated = corpus.metadata["treated"] == 1
    averaged = model.doc_topic_[is_treated].mean(0) - model.doc_topic_[~is_treated].mean(0)
    return {
        "bias": table["estimate"] @ direction / 2 / EFFECT - 1,
        "bias of averaging": averaged @ direction / 2 / EFFECT - 1,
        "covered": covers(table, EFFECT * direction),
        "alarms": alarms("noise", 1 if kind == "covariates" else PLACEBOS),
        "clustered alarms": alarms("party", cluster="speaker"),
        "unclustered alarms": alarms("party", 1),
        "weighted error": (weighted["estimate"] - population) @ direction / 2,
        "unweighted error": (unweighted["estimate"] - population) @ direction / 2,
        "weighted covered": covers(weighted, population),
        "fit s": fitted - start,
        "effects s": done - fitted,
    }


def stm(_, corpus, topics, seed):
    """topica's STM with its defaults, and its method of composition."""
    import topica

    words = np.array(corpus.vocabulary)
    documents = [list(np.repeat(words[row.indices], row.data)) for row in corpus.counts]
    columns, start = corpus.metadata, time.process_time()
    model = topica.STM(3, seed=seed)
    model.fit(documents, columns[["treated"]].to_numpy(float), num_threads=1, progress=False)
    fitted = time.process_time()

    def slopes(name, **options):
        X = columns[[name]].to_numpy(float)
        found = topica.estimate_effect(model, X, nsims=25, seed=seed, **options)
        rows = [(e.coef[1], e.ci_low[1], e.ci_high[1]) for e in found]
        return pd.DataFrame(rows, columns=["estimate", "lower", "upper"])

    table = slopes("treated", cluster=columns["speaker"])
    done = time.process_time()
    theirs = np.asarray(model.topic_word), list(model.vocabulary)
    direction = DIRECTION[bt.analysis.compare(theirs, (topics, words))["match"].to_numpy(int)]
    return {
        "bias": table["estimate"] @ direction / 2 / EFFECT - 1,
        "covered": covers(table, EFFECT * direction),
        "alarms": 1 - covers(slopes("noise0"), 0),
        "clustered alarms": 1 - covers(slopes("party0", cluster=columns["speaker"]), 0),
        "fit s": fitted - start,
        "effects s": done - fitted,
    }


def planted(kind, n_studies=200, length=None, file=None):
    rows = []
    if file and Path(file).exists():
        rows = [json.loads(line) for line in Path(file).read_text().splitlines()]
    done = {(row["kind"], row["words"], row["seed"]) for row in rows}
    for words in [int(length)] if length else SHAPES:
        for seed in range(int(n_studies)):
            if (kind, words, seed) in done:
                continue
            corpus, topics = study(words, seed, kind == "Mixture")
            found = (stm if kind == "topica" else ours)(kind, corpus, topics, seed)
            rows.append({"kind": kind, "words": words, "seed": seed} | found)
            if file:
                with Path(file).open("a") as kept:
                    print(json.dumps(rows[-1]), file=kept)
    groups = pd.DataFrame(rows).drop(columns="seed").groupby(["kind", "words"])
    print(groups.size().rename("studies").to_string())
    print(pd.concat({"mean": groups.mean(), "error": groups.sem()}).T.round(3).to_string())


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def scale():
    """100,000 documents of 20 words at K = 50, with 20 terms and 5,000 clusters."""
    random, n = np.random.default_rng(0), 100_000
    columns = {"party": random.choice(list("abcd"), n), "year": random.uniform(1990, 2020, n)}
    counts = bt.simulate.lda(n, 20, n_components=50, n_words=5000, random_state=0).corpus.counts
    corpus = bt.Corpus(counts, metadata=columns | {"speaker": np.arange(n) // 20})
    # One chain of 200 sweeps is several times less work than a default fit.
    model = bt.LDA(50, search=False, max_iter=200, tol=0, n_jobs=1, random_state=0)
    clone(model).set_params(max_iter=4).fit(corpus[:1000])  # Compiles.
    fit = timed(model.fit, corpus)[1]
    formula = "party * bs(year, df=4)"
    table, seconds = timed(bt.analysis.effects, model, corpus, formula, cluster="speaker")
    print(f"fit {fit:.1f} s; {table['term'].nunique()} terms {seconds:.1f} s")


def prior(n_studies=5):
    """Covariates against plain LDA: 3,000 documents of 6 words at K = 5, and 1,000 held out."""
    rows = []
    for seed in range(int(n_studies)):
        random = np.random.default_rng(seed)
        columns = {"party": random.integers(3, size=4000), "age": random.normal(size=4000)}
        logs = random.normal(size=(3, 5))[columns["party"]]
        logs += np.outer(columns["age"], random.normal(0, 0.5, 5))
        theta = np.array([random.dirichlet(0.3 * np.exp(row)) for row in logs])
        drawn = bt.simulate.lda(4000, 6, doc_topic=theta, n_words=300, random_state=random)
        corpus = bt.Corpus(drawn.corpus.counts, metadata=columns)
        for formula in (None, "C(party) + age"):
            model = bt.LDA(5, covariates=formula, n_jobs=1, random_state=seed).fit(corpus[:3000])
            order = bt.analysis.compare(drawn.topic_word, model)["match"].fillna(0).to_numpy(int)
            error = np.abs(model.doc_topic_[:, order] - theta[:3000]).sum(axis=1).mean() / 2
            scores = {"perplexity": model.perplexity(corpus[3000:]), "error of theta": error}
            rows.append({"seed": seed, "covariates": bool(formula)} | scores)
    plain, ours = (part.set_index("seed") for _, part in pd.DataFrame(rows).groupby("covariates"))
    print(pd.concat({"plain": plain.mean(), "ours": ours.mean(), "wins": (ours < plain).sum()}))


def speed(n_topics=20, sweeps=100, every=1, repeats=3):
    """A fit beside tomotopy's DMRModel, on the newsgroup posts with their group as covariate."""
    from corpora import DATA, token_lists
    from tomotopy import DMRModel

    corpus = bt.read(DATA / "newsgroups/posts.jsonl.gz", text="text", n_jobs=1)
    corpus = corpus.take(corpus.lengths > 0)[:: int(every)]
    settings = {"covariates": "group", "search": False, "n_chains": 1, "tol": 0, "n_jobs": 1}
    n_topics = int(n_topics)
    bt.LDA(n_topics, max_iter=8, **settings).fit(corpus)  # Compiles.
    times = []
    for seed in range(int(repeats)):
        model = bt.LDA(n_topics, max_iter=int(sweeps), random_state=seed, **settings)
        theirs = DMRModel(k=n_topics, seed=seed)
        for tokens, group in zip(token_lists(corpus.counts), corpus.metadata["group"], strict=True):
            theirs.add_doc(tokens, metadata=group)
        times.append([timed(model.fit, corpus)[1], timed(theirs.train, int(sweeps), workers=1)[1]])
    ratio = np.median([theirs / ours for ours, theirs in times])
    print(f"K = {n_topics}: {np.median(times, axis=0).round(1)} s, ratio {ratio:.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {f.__name__: f for f in (planted, scale, prior, speed)}[sys.argv[1]](*sys.argv[2:])
