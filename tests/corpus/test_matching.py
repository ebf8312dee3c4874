from types import SimpleNamespace

import pandas as pd
import pytest
from matching import match

from bayestopics import Corpus, InputError, read
from bayestopics.reading import as_corpus

TRAINING = ["The war and the red fox", "Men die of the cold", "The blue hen"]
NEW = ["the RED red wolf", "", "die war"]
BAGS = [{"red": 2}, {}, {"die": 1, "war": 1}]


def matched(X, training):
    return match(X, training.vocabulary, training.recipe, training.has_words)


@pytest.mark.parametrize(
    "form",
    [
        list,
        iter,
        pd.Series,
        lambda texts: pd.DataFrame({"text": texts}),
        lambda texts: [text.split() for text in texts],
        # Read on its own, under limits and a language that the model's text did not have.
        lambda texts: read(texts, max_words=1, language="de"),
        lambda texts: read(texts, like=as_corpus(TRAINING)),
    ],
)
def test_new_text_is_counted_as_the_training_text_was(bags, form):
    corpus, unknown = matched(form(NEW), as_corpus(TRAINING))
    assert (bags(corpus), unknown.tolist()) == (BAGS, [1, 0, 0])


def test_like_takes_a_model_and_reports_what_it_does_not_know(save, bags):
    training = as_corpus(TRAINING)
    model = SimpleNamespace(vocabulary_=training.vocabulary, recipe_=training.recipe)
    corpus = read(save("new.txt", "\n".join(NEW)), like=model)
    assert bags(corpus) == BAGS
    assert corpus.summary.dropped["words that the model does not know"] == 1
    with pytest.raises(InputError, match="exactly as the model's text"):
        read(NEW, like=model, language="de")


def test_words_too_common_in_training_are_not_unknown():
    training = read(["said fox", "said hen"], max_share=0.5)
    corpus, unknown = matched(["said said fox owl"], training)
    assert (corpus.lengths, unknown) == ([1], [1])


def test_counts_match_by_word_or_else_by_column():
    training = Corpus([[1, 1]], ["Cat", "dog"])
    corpus, unknown = matched(pd.DataFrame({"dog": [2], "emu": [5], "Cat": [1]}), training)
    assert (corpus.counts.toarray().tolist(), unknown) == ([[1, 2]], [5])
    assert matched(["cat DOG dog"], training)[0].counts.toarray().tolist() == [[1, 2]]
    assert matched([[0, 0]], training)[0].vocabulary == ["Cat", "dog"]
    with pytest.raises(InputError, match="X has 3 features, but TopicModel is expecting 2"):
        matched([[1, 2, 3]], training)
    with pytest.raises(InputError, match="cannot read text"):
        matched(["cat"], Corpus([[1, 1]]))


def test_a_batch_may_be_all_empty():
    assert matched(["", "the"], as_corpus(TRAINING))[0].lengths.tolist() == [0, 0]


def test_lemmas_are_made_up_for_and_phrases_are_asked_for(bags):
    assert bags(matched(read(["the mice"]), read(["the mouse"], lemmas=True))[0]) == [{"mouse": 1}]
    with pytest.raises(InputError, match="like=model"):
        matched(read(["red fox"]), read(["the red fox"] * 9, phrases=True))
