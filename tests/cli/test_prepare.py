import io

import pytest

from bayestopics import read
from bayestopics.cli import main
from bayestopics.cli.reading import Reading
from bayestopics.cli.terminal import plain

CSV = "name,title,body\na,Red fox,The hen\nb,Old owl,The red cat\n"


@pytest.mark.parametrize("name", ["x.corpus", "x.uci", "x.ldac", "x.mm"])
def test_prepare_saves_or_exports(save, tmp_path, capsys, name):
    options = ["--text", "title", "--text", "body", "--id", "name"]
    options += ["--extra-stop-words", str(save("stop.txt", "OWL # a bird\n"))]
    main(["prepare", str(save("a.csv", CSV)), "-o", str(tmp_path / "new" / name), *options])
    corpus = read(tmp_path / "new" / name)
    assert corpus.vocabulary == ["cat", "fox", "hen", "old", "red"]
    assert corpus.counts.toarray().tolist() == [[0, 1, 1, 0, 1], [1, 0, 0, 1, 1]]
    assert "2 documents (0 empty), 5 words, 6 tokens" in capsys.readouterr().err
    assert not list((tmp_path / "new").glob(".partial-*"))


def test_prepare_never_overwrites_its_input(save):
    path = save("a.csv", CSV)
    with pytest.raises(SystemExit, match="also an input"):
        main(["prepare", str(path), "-o", str(path), "--text", "body"])
    assert path.read_text() == CSV


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"red fox\nblue hen\n")))
    assert Reading().read(["-"]).excerpts == ["red fox", "blue hen"]


def test_the_example_needs_no_file():
    corpus = Reading().read(["example:scipy"])
    assert len(corpus) > 500
    assert corpus["linalg.svd"].metadata["label"].iloc[0] == "linalg"
    assert {"matrix", "filter", "hypothesis"} <= set(corpus.vocabulary)


def test_text_cannot_act_in_a_terminal():
    assert plain("é\x1b[2J\r\x9b\u202e中\n") == "é\\x1b[2J\\r\\x9b\\u202e中\n"
