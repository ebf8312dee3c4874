"""One word for all its spellings, the user's own words, and showing a word as it is written."""

from collections import Counter

import pytest

import bayestopics as bt
from bayestopics.cli import main
from bayestopics.corpus.target import Target


def totals(texts, **options):
    corpus = bt.read(texts, **options)
    assert corpus.word_totals.sum() == sum(len(corpus.recipe.spans(text)) for text in texts)
    return dict(zip(corpus.vocabulary, corpus.word_totals.tolist(), strict=True))


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("ar", "الكتاب الكِتَابُ الكتـــاب ﺍﻟﻜﺘﺎﺏ الکتاب فِي إِلَى الي", {"الكتاب": 5}),
        ("ar", "أحمد احمد مستشفى مستشفي على علي", {"احمد": 2, "مستشفي": 2, "علي": 1}),
        (
            "fa",
            "کتاب كتاب ایران ايران آب كه اين کتاب‌ها کتابها",
            {"کتاب": 2, "ایران": 2, "آب": 1, "کتابها": 2},
        ),
        ("he", "שָׁלוֹם שלום שׁלום שֶׁל אֶת", {"שלום": 3}),
        (
            "tr",
            "IRMAK Irmak ırmak İSTANBUL İstanbul istanbul İÇİN ARTIK",
            {"ırmak": 3, "istanbul": 3},
        ),
        (
            "en,tr",
            "It is in Ireland with them. Bu IRMAK çok güzel",
            {"ireland": 1, "ırmak": 1, "güzel": 1},
        ),
        ("ro", "ţară țară Ţară", {"țară": 3}),
        ("zh", "這是學生的時候，它們還會來這裡", {"學生": 1}),
        ("zh", "这是学生的时候，它们还会来这里", {"学生": 1}),
    ],
)
def test_spellings_of_one_word_are_one_word(language, text, expected):
    assert totals([text], language=language) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ar", "ذَهَبَ الوَلَدُ إِلَى المَدْرَسَةِ فِي الصَّبَاحِ مَعَ أَبِيهِ"),
        ("he", "הַיֶּלֶד הָלַךְ אֶל בֵּית הַסֵּפֶר עִם הַחֲבֵרִים שֶׁל אָחִיו"),
    ],
)
def test_a_text_with_all_its_marks_is_recognised(language, text):
    assert bt.read([text]).recipe.languages == (language,)


SPLIT = [
    "他们 的 送餐 服务 很 快",
    "区块链 是 新 技术 ， 送餐 也 是",
    "我们 研究 区块链 和 机器学习",
]


def test_text_that_the_user_has_split_stays_so(bags):
    assert {"送餐": 2, "区块链": 2, "机器学习": 1}.items() <= totals(SPLIT).items()
    new = bt.read(["机器学习 的 服务", "我们研究区块链的送餐服务"], like=bt.read(SPLIT))
    assert bags(new) == [Counter(["机器学习", "服务"]), Counter(["研究", "区块链", "送餐", "服务"])]


def test_spaces_for_commas_are_not_a_split():
    texts = ["味道不错 送的很快 量也大", "米饭太硬了 菜是凉的 不会再点", "服务很好 价格便宜"]
    assert {"味道", "米饭", "价格"} <= totals(texts).keys()


def test_a_dictionary_keeps_words_whole(tmp_path, bags):
    (tmp_path / "words.txt").write_text("外卖 10 n\n送餐\n送餐员 3\nBank of England\nCOVID-19\n")
    texts = ["这家的外卖送餐很快", "送餐员把外卖送到了", "The Bank of England on Covid 19, bank"]
    options = {"dictionary": tmp_path / "words.txt", "language": "zh,en"}
    found = totals(texts, **options)
    assert [found[word] for word in ("外卖", "送餐", "送餐员")] == [2, 1, 1]
    bt.read(texts, **options).save(tmp_path / "x.corpus")
    again = bags(bt.read(texts, like=bt.read(tmp_path / "x.corpus")))
    assert again[2] == {"bank of england": 1, "covid-19": 1, "bank": 1}
    assert again[1]["外卖"] == 1


@pytest.mark.parametrize(
    ("texts", "options", "expected"),
    [
        (["The NHS's staff and the NHS, or nhs"], {}, ["NHS", "staff"]),
        (["Cats sleep. Cats purr. Two cats like Paris"], {}, ["cats", "Paris", "purr", "sleep"]),
        (["Die Maßnahmen, die Maßnahmen und die MASSNAHMEN"], {}, ["Maßnahmen"]),
        (["Die Maßnahmen und die Maßnahmen"], {"lemmas": True}, ["Maßnahme"]),
        (["It is a Caf&eacute; or a Ca\xadfe\u0301"], {"language": "en"}, ["Café"]),
        (["أَحمد في أحمد مع احمد"], {}, ["أحمد"]),
        (
            ["the Prime Minister of the " + "and the " * 9] * 6,
            {"phrases": True},
            ["Prime Minister"],
        ),
    ],
)
def test_a_word_is_shown_as_the_corpus_commonly_writes_it(tmp_path, texts, options, expected):
    bt.Unigram().fit(bt.read(texts, **options)).save(tmp_path / "x.topics")
    model = bt.load(tmp_path / "x.topics")
    assert [model.recipe_.shown(word) for word in model.vocabulary_] == expected
    assert list(model.vocabulary_) == [model.recipe_.fold(word) for word in expected]


NEWS = ["The staff of the NHS met the US envoy, said Ann"] * 3 + ["A ward in the NHS said no"]


def test_the_terminal_and_plots_show_spellings_and_tables_keep_folded_words(tmp_path, capsys):
    model = bt.Unigram().fit(NEWS)
    model.transform(NEWS)  # What this leaves behind must not get in the way of saving.
    model.save(tmp_path / "x.topics")
    for options in ([], ["--level", "0.9"]):
        main(["topics", str(tmp_path / "x.topics"), "-o", str(tmp_path / "x.csv"), *options])
        assert "NHS" in capsys.readouterr().out
    assert "NHS" in str(model)
    assert "nhs" in (tmp_path / "x.csv").read_text()
    assert "nhs" in model.overview()["words"][0]
    axes = bt.plots.top_words(model, words=["NHS", "us", "Staff"])
    assert [label.get_text() for label in axes[0].get_yticklabels()] == ["NHS", "US", "staff"]
    with pytest.raises(bt.InputError, match="stop words"):
        bt.plots.top_words(model, words=["the"])


def test_a_query_is_read_as_the_corpus_was_with_the_true_reason_for_a_miss():
    corpus = bt.read(NEWS, lemmas=True, max_share=0.9, min_documents=2)
    found = dict(Target.like(corpus).look_up("Envoys tell us 12 NHS wards in the US"))
    assert [corpus.vocabulary[found[word]] for word in ("Envoys", "US")] == ["envoy", "us"]
    for word, reason in {"us": "stop", "12": "numbers", "NHS": "too many", "wards": "few"}.items():
        assert reason in found[word]
