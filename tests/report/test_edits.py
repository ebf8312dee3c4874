import json

import numpy as np
import pytest

import bayestopics as bt
from bayestopics.cli import main
from bayestopics.report.edits import fit_mark


@pytest.fixture(scope="module")
def five(corpus):
    return bt.LDA(
        5, doc_topic_prior=1, max_iter=4, tol=0, search=False, random_state=0, n_jobs=1
    ).fit(corpus)


@pytest.fixture
def apply(five, tmp_path):
    five.save(tmp_path / "model.topics")

    def apply(encoding="utf-8", **content):
        content = {"kind": "edits", "version": 1, "fit": fit_mark(five)} | content
        (tmp_path / "edits.json").write_text(json.dumps(content), encoding)
        main(["apply", str(tmp_path), str(tmp_path / "edits.json")])
        return bt.load(tmp_path / "model.topics")

    return apply


def test_every_edit_goes_by_the_numbers_in_the_page(apply, five):
    names = dict(enumerate("ABCDE"))
    edited = apply(names=names, merge=[[3, 1]], drop=[4, 0])
    assert edited.topic_names_ == ["D", "C"]
    np.testing.assert_allclose(edited.topic_word_[1], five.topic_word_[2], rtol=1e-6)
    with pytest.raises(SystemExit, match="another fit"):
        apply(names=names)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_names_alone_can_be_applied_again_however_the_file_was_saved(apply, encoding, tmp_path):
    for name in ("Süd", "Nord"):
        assert apply(encoding, names={1: name}).topic_names_[1] == name
    [kept] = tmp_path.glob("earlier-*/model.topics")
    assert bt.load(kept).topic_names_[1] == "Süd"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"kind": "model"}, "not a file of edits"),
        ({"version": 2}, "upgrade"),
        ({"names": ["A"]}, 'write "names" as'),
        ({"names": {0: 7}}, "must be text"),
        ({"drops": [1]}, "not names, merge or drop"),
        ({"drop": [5]}, "from 0 to 4"),
        ({"drop": [[1]]}, "from 0 to 4"),
        ({"drop": [0, 1, 2, 3, 4]}, "keep at least one"),
        ({"merge": [[0, 1]], "drop": [1]}, "twice"),
        ({"merge": [[0]]}, "two topics"),
    ],
)
def test_a_bad_file_names_its_fault_and_changes_nothing(apply, tmp_path, content, cause):
    before = (tmp_path / "model.topics").read_bytes()
    with pytest.raises(SystemExit, match=cause):
        apply(**content)
    assert (tmp_path / "model.topics").read_bytes() == before
