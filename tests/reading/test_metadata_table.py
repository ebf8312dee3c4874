"""Texts in a folder, with a table about them."""

import shlex
import shutil
import unicodedata

import numpy as np
import pandas as pd
import pytest

from bayestopics import InputError, read
from bayestopics.cli import main

TEXTS = {"1990/Zoë.txt": "red fox runs", "1990/007.txt": "brown hen", "1991/J. Doe.txt": "grey owl"}
PARTIES = ["red", "blue", "green"]


@pytest.fixture
def folder(save, tmp_path):
    for name, text in TEXTS.items():
        save("texts/" + unicodedata.normalize("NFD", name), text)
    return tmp_path / "texts"


def parties(corpus):
    by_text = dict(zip(corpus.excerpts, corpus.metadata["party"], strict=True))
    return [by_text[text] for text in TEXTS.values()]


@pytest.mark.parametrize(
    "names",
    [
        list(TEXTS),
        ["Zoë.txt", "007.txt", "J. Doe.txt"],
        ["zoë", "7", " J. Doe"],
        ["1990/Zoë", "./1990/007.PDF", r"C:\archive\texts\1991\J. Doe.txt"],
    ],
)
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_row_names_its_file_with_or_without_folder_and_ending(folder, names, ending):
    table, path = pd.DataFrame({"party": PARTIES, "source": names})[::-1], folder / f"a.{ending}"
    (table.to_csv if ending == "csv" else table.to_excel)(path, index=False)
    corpus = read(folder, metadata=path)
    assert parties(corpus) == PARTIES
    assert "Metadata for 3 of 3 documents, by the column 'source'." in corpus.notes


def test_what_found_no_match_is_named(folder):
    table = pd.DataFrame({"party": PARTIES, "year": [1, 2, 3]}, index=["Zoë", "007", "lost"])
    corpus = read(folder, metadata=table)
    assert corpus.metadata["year"].tolist() == [2, 1, pd.NA]
    assert "Documents with no row (1): 1991/J. Doe.txt." in corpus.notes
    assert "Rows with no document (1): lost." in corpus.notes


def test_conditions_and_passages_have_the_tables_columns(folder, tmp_path):
    table = pd.DataFrame({"file": list(TEXTS), "party": PARTIES, "label": ["a", "b", "c"]})
    packed = shutil.make_archive(tmp_path / "texts", "zip", folder)
    corpus = read(packed, metadata=table, where="party != blue", split=2, out=tmp_path / "a.corpus")
    assert corpus.metadata[["party", "label", "label_metadata"]].to_numpy().tolist() == [
        *[["red", "1990", "a"]] * 2,
        ["green", "1991", "c"],
    ]
    again = read(corpus.path, metadata=table.assign(n=[1, 2, 3])[["file", "n"]])
    assert again.metadata["n"].tolist() == [1, 1, 3]


def test_a_corpus_without_quotes_has_no_ids_to_match(folder, tmp_path):
    read(folder).save(tmp_path / "a.corpus", excerpts=False)
    with pytest.raises(InputError, match="with the original texts"):
        read(tmp_path / "a.corpus", metadata=pd.DataFrame({"id": [1, 2, 3], "party": PARTIES}))


def test_rows_of_a_table_are_matched_by_id(save):
    texts = save("texts.csv", "id,text\nr2,red fox\nr1,brown hen\n")
    corpus = read(texts, metadata=save("people.csv", "age;respondent\n31;r1\n45;r2\n31;r1\n"))
    assert corpus.metadata["age"].tolist() == ["45", "31"]


def test_a_count_of_the_rows_is_not_taken_for_the_names(save, tmp_path):
    for n in (1, 2, 3, 4):
        save(f"texts/{n}.txt", "red fox")
    table = pd.DataFrame({"n": [1, 2, 3, 4], "file": ["4", "3", "2", "9"], "party": [*"dcbx"]})
    assert read(tmp_path / "texts", metadata=table).metadata["party"][1:].tolist() == [*"bcd"]
    table = table.rename(columns={"file": "letter"})
    with pytest.raises(InputError, match="could name the documents: 'n', 'letter'"):
        read(tmp_path / "texts", metadata=table)
    assert read(tmp_path / "texts", metadata=table, id="letter").metadata["party"][3] == "d"


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a", "b"], "names none of the documents"),
        (["J. Doe", "J. Doe"], "2 different rows for '1991/J. Doe.txt'"),
        (["007", "J. Doe"], "could be '1990/007.txt' or '1991/007.txt'"),
    ],
)
def test_a_doubtful_match_is_refused(folder, save, names, cause):
    save("texts/1991/007.txt", "white swan")
    with pytest.raises(InputError, match=cause):
        read(folder, metadata=pd.DataFrame({"file": names, "party": PARTIES[:2]}))


@pytest.mark.parametrize("place", ["texts/letters.csv", "metadata.csv"])
def test_a_table_near_the_texts_is_pointed_to(folder, save, place):
    name = save(place, "file,party\n007,red\n").name
    assert f"If {name} describes the texts, join it with --metadata." in read(folder).notes


def test_commands_take_the_table_with_the_texts_or_after_the_fit(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(40):
        save(f"texts/{n}.txt", ["wage union strike ", "tax market firm "][n % 2] * (5 + n))
    save("about.csv", "file,party\n" + "".join(f"{n},{PARTIES[n % 2]}\n" for n in range(40)))
    main(shlex.split("fit texts -k 2 --max-iter 50 --chains 1 --jobs 1 --no-report -o out"))
    for inputs in ("texts", ""):
        main(f"prevalence out {inputs} --metadata about.csv --by party -o shares.csv".split())
        assert pd.read_csv("shares.csv")["documents"].tolist() == [20] * 4
        main(
            f"documents out {inputs} --all --metadata about.csv --where party=red -o a.csv".split()
        )
        assert pd.read_csv("a.csv")["party"].tolist() == ["red"] * 20


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame])
def test_a_condition_also_chooses_among_own_embeddings(save, form):
    path = save("a.csv", "year,text\n" + "2020,red fox\n2021,brown hen\n" * 3)
    rows = np.arange(12.0).reshape(6, 2)
    for source in (path, pd.read_csv(path), read(path)):
        for given in (rows, rows[1::2]):
            if form is pd.DataFrame and len(given) == 3 and isinstance(source, pd.DataFrame):
                continue  # Its index would name other rows.
            corpus = read(source, where="year = 2021", embeddings=form(given))
            np.testing.assert_array_equal(corpus.embeddings, rows[1::2])
