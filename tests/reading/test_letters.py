"""Terms that a lone letter or a number tells apart."""

from pathlib import Path

import pytest

import bayestopics as bt
from bayestopics.corpus import Recipe
from bayestopics.results.migrations.text import counting_as
from bayestopics.storage.codec import decode, encode

TERMS = {
    "Hepatitis B, hepatitis C and hepatitis A.": "hepatitis b|hepatitis c|hepatitis a",
    "vitamin d or VITAMIN D-deficient": "vitamin d|vitamin d|deficient",
    "IL-2, il-6, anti-IL-1β and COVID-19": "il-2|il-6|anti|il-1β|covid-19",
    "activated T cells, a T-cell, and group B cells": "activated|t cells|t cell|group|b cells",
    "an X-ray, an e-mail, TNF-α and the F-16": "x-ray|e-mail|tnf-α|f-16",
    "type I diabetes in group A and Plan B": "type i|diabetes|group a|plan b",
    "IL\u20102, IL\u20116 and an X\u2010ray": "il-2|il-6|x-ray",
    "R&D in C++ or C#": "r&d|c++|c#",
    "We plan a trip. How To Plan A Trip": "plan|trip|plan|trip",
    "the type I eat, and in class I sleep": "type|eat|class|sleep",
    "John F. Kennedy, J K Rowling, wild-type E. coli": "john|kennedy|rowling|wild|type|coli",
    "Options: (a) cats, b) dogs, C. hens": "options|cats|dogs|hens",
    "rent-a-car, mid-20s, 3-to-1, 20-Apr-93, pre-1945": "rent|car|mid|20s|apr|pre",
    "hepatitis, B cats; Windows 10": "hepatitis|cats|windows",
}


@pytest.mark.parametrize("text", TERMS)
@pytest.mark.parametrize("n_copies", [1, 200])  # Long texts are broken up another way.
def test_a_letter_joins_its_word_and_prose_gains_nothing(bags, text, n_copies):
    corpus, expected = bt.read([f"{text}\n\n" * n_copies], language="en"), TERMS[text].split("|")
    assert bags(corpus) == [{term: n_copies * expected.count(term) for term in expected}]
    recipe = decode(Recipe, encode(corpus.recipe))
    assert [term for *_, term in recipe.spans(text)] == expected


def test_such_terms_are_shown_as_written_and_obey_the_users_lists():
    text = "IL-2, IL-6, hepatitis B, an e-mail, T cells and vitamin-C-rich food"
    lists = {"extra_stop_words": ["IL-6", "hepatitis", "e-mail"], "dictionary": ["vitamin C rich"]}
    corpus = bt.read([text], language="en", **lists)
    shown = set(map(corpus.recipe.shown, corpus.vocabulary))
    assert shown == {"IL-2", "T cells", "vitamin C rich", "food"}


def test_their_words_become_lemmas(bags):
    texts = ["T cells and a T-cell", "x-rays"]
    lemmas = bt.read(texts, language="en", lemmas=True)
    assert bags(lemmas) == [{"t cell": 2}, {"x-ray": 1}]
    assert bags(bt.read(bt.read(texts, language="en"), like=lemmas)) == bags(lemmas)


@pytest.mark.parametrize("lemmas", [False, True])
def test_a_model_of_the_earlier_rules_counts_as_it_did(bags, lemmas):
    texts = ["hepatitis B and hepatitis C, in T cells", "IL-2 by e-mail for R&D"]
    with counting_as(2):
        old = bt.read(texts, language="en", lemmas=lemmas)
    assert bags(old) == [{"hepatitis": 2, "cell" if lemmas else "cells": 1}, {"il": 1, "mail": 1}]
    for new in (texts, bt.read(texts, language="en", lemmas=lemmas)):
        again = bt.read(new, like=old)
        assert (bags(again), again.unknown.sum()) == (bags(old), 0)


def test_a_stored_model_of_format_2_keeps_its_rules():
    model = bt.load(Path(__file__).parents[1] / "fixtures/version2-released/blocked.topics")
    word = model.vocabulary_[0]
    assert bt.read([f"{word}-2 and x-{word}"], like=model).counts[0, 0] == 2
