import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import bayestopics as bt
from bayestopics.cli import main

QUICK = {"max_iter": 40, "tol": 0, "random_state": 0, "n_jobs": 1}
WORDS = [f"w{number}" for number in range(40)]


@pytest.fixture(scope="module")
def split():
    lengths = np.random.default_rng(0).integers(0, 80, 400)
    drawn = bt.simulate.lda(400, lengths, n_components=4, vocabulary=WORDS, random_state=0)
    return drawn.corpus.split(0.5, random_state=0)


@pytest.fixture(scope="module")
def models(split):
    return [bt.LDA(4, **QUICK).fit(split[0]), bt.Mixture(4, **QUICK).fit(split[0])]


@pytest.mark.parametrize("method", ["whole", "completion"])
def test_the_table_holds_each_models_own_perplexity(models, split, method):
    table = bt.evaluate(models, split[1], method)
    own = [m.perplexity(split[1], method) for m in [*models, bt.Unigram().fit(split[0])]]
    assert table["model"].tolist() == ["LDA(4)", "Mixture(4)", "unigram baseline"]
    assert table["perplexity"].tolist() == pytest.approx(own)
    assert table["difference"].tolist() == pytest.approx(np.subtract(own, min(own)))
    assert table["vs_unigram"].tolist() == pytest.approx(np.divide(own, own[2]))
    assert (2 ** table["bits_per_word"]).tolist() == pytest.approx(own)


def test_standard_errors_match_the_bootstrap(models, split):
    test, table = split[1], bt.evaluate(models, split[1])
    resamples = np.random.default_rng(0).integers(len(test), size=(4000, len(test)))
    lda, mixture = (
        np.exp(-m.score_samples(test)[resamples].sum(1) / test.lengths[resamples].sum(1))
        for m in models
    )
    assert table["perplexity_se"][:2].tolist() == pytest.approx(
        [lda.std(), mixture.std()], rel=0.06
    )
    assert table["difference_se"][:2].tolist() == pytest.approx(
        [0, (mixture - lda).std()], rel=0.06
    )


@pytest.mark.parametrize("method", ["whole", "completion"])
def test_knowing_more_words_neither_helps_nor_hurts(split, method):
    train, test = split
    fewer = bt.Corpus(train.counts[:, 29::-1], WORDS[29::-1])
    models = {"all": bt.Unigram(1).fit(train), "fewer": bt.Unigram(1).fit(fewer)}
    table = bt.evaluate(models, test, method)
    assert table["perplexity"][0] == pytest.approx(table["perplexity"][1])
    assert table["unknown_share"][0] == test.word_totals[30:].sum() / test.lengths.sum()
    backwards = bt.evaluate(dict(reversed(models.items())), test, method)
    pd.testing.assert_frame_equal(
        table.drop(columns="model"), backwards.drop(columns="model"), atol=1e-9
    )
    assert models["all"].topic_word_.shape == (1, 40)


@pytest.mark.parametrize("method", ["whole", "completion"])
def test_every_kind_of_model_can_be_held_to_fewer_words(models, split, method):
    train, test = split
    fewer = bt.Corpus(train.counts[:, 2:], WORDS[2:])
    wider = [*models, bt.LDA(4, method="vb", **QUICK).fit(train)]
    native = [clone(model).fit(fewer) for model in wider]
    perplexity = bt.evaluate([*wider, *native], test, method)["perplexity"].to_numpy()
    assert perplexity[:3] == pytest.approx(perplexity[3:6], rel=0.05)


def test_names_stay_distinct_and_a_given_baseline_is_not_repeated(models, split):
    table = bt.evaluate([models[0], models[0], bt.Unigram().fit(split[0])], split[1])
    assert table["model"].tolist() == ["LDA(4)", "LDA(4) #2", "Unigram"]


def test_an_impossible_document_spoils_only_its_own_model():
    table = bt.evaluate(bt.Unigram(0).fit([[3, 0]]), [[1, 1], [2, 0]])
    assert table["perplexity"][0] == table["difference"][0] == np.inf
    assert np.isfinite(table.drop(columns="model").iloc[1]).all()


def test_training_data_is_called_so_even_in_another_order(models, split):
    with pytest.raises(bt.InputError, match=r"training documents of LDA\(4\), Mixture\(4\)"):
        bt.evaluate(models, split[0][::-1])


def test_what_cannot_be_compared_is_refused(models, split):
    texts = ["mice chase cats", "cats chase mice"]
    lemmas = bt.Corpus.from_texts(texts, lemmas=True, language="en")
    for given, cause in [
        ([bt.Unigram().fit(texts), bt.Unigram().fit(lemmas)], "lemmas"),
        ([models[0], bt.Unigram().fit(texts)], "no word in common"),
        ([models[0], bt.Unigram().fit([[1, 2]])], "numbers of columns"),
        ([], "fitted models first"),
        (models, "nothing to score"),
    ]:
        with pytest.raises(bt.InputError, match=cause):
            bt.evaluate(given, ["zebra"])


@pytest.fixture
def files(models, split, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bayestopics.corpus.corpus.CHUNK_DOCUMENTS", 70)
    (tmp_path / "fit").mkdir()
    models[0].save("fit/model.topics")
    models[1].save("mixture.topics")
    split[1].save("test.corpus")


@pytest.mark.usefixtures("files")
def test_the_command_prints_the_table_and_writes_each_document(models, split, capsys):
    main(["evaluate", "fit", "mixture.topics", "test.corpus", "-o", "scores.csv", "--jobs", "1"])
    printed, table = capsys.readouterr().out, bt.evaluate(models, split[1])
    for row in table.itertuples():
        assert f"{row.nats_per_word:.4f}" in printed
    assert "unigram baseline" in printed
    assert "0.00% of the tokens" in printed
    scores = pd.read_csv("scores.csv", dtype={"id": str})
    assert scores["id"].tolist() == split[1].ids
    assert scores["fit"].tolist() == pytest.approx(models[0].score_samples(split[1]))


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit"], "then the documents"),
        (["fit", "mixture.topics"], "then the documents"),
        (["missing", "test.corpus"], "no model"),
        (["fit", "test.corpus", "-o", "test.corpus"], "also an input"),
        (["fit", "test.corpus", "-o", "fit/model.topics"], "also an input"),
    ],
)
def test_the_command_names_what_is_wrong(arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["evaluate", *arguments])
