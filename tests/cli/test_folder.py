"""Nothing that a person made is lost, and what a folder leaves out stays out."""

import io
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayestopics as bt
from bayestopics.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
RESULTS = {"data.corpus", "documents.csv", "model.topics", "report.html", "topics.csv"}
QUICK = "-k 2 --max-iter 5 --tol 0 --no-search --jobs 1"
THEMES = ["rain wind cloud storm snow", "goal team match coach league"]
SECRETS = ["but not so", "@example.org", "my neighbour", "Respondent"]


def survey():
    rng = np.random.default_rng(0)
    texts = [
        f"Yesterday, but not so, the {' '.join(rng.choice(THEMES[n % 2].split(), 9))}"
        for n in range(30)
    ]
    texts[3] += " Okonkwo" * 20
    return pd.DataFrame(
        {
            "ticket": [f"T-{n}" for n in range(30)],
            "answer": texts,
            "remark": [f"About my neighbour at number {n}" for n in range(30)],
            "mail": [f"person{n % 3}@example.org" for n in range(30)],
            "who": [f"Respondent {chr(65 + n % 26)}{'x' * (n // 26)}" for n in range(30)],
            "desk": ["weather-desk", "sport-desk"] * 15,
            "day": pd.date_range("2020-01-01", periods=30).strftime("%d %B %Y"),
        }
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    survey().to_csv("in.csv", index=False)

    def run(line):
        fit = f"fit in.csv --text answer {QUICK}"
        main(line.replace("FIT", fit).replace("QUICK", QUICK).split())
        return "".join(capsys.readouterr())

    return run


def files(folder):
    return {f.name: f.read_bytes() for f in Path(folder).glob("[!.]*") if f.is_file()}


def readable(path):
    """Return all that can be read in a file, or in all the files under a folder."""
    if path.is_dir():
        return "".join(map(readable, path.iterdir()))
    if not zipfile.is_zipfile(path):
        return path.read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return "".join(
        pd.read_parquet(io.BytesIO(data)).to_csv()
        if name.endswith(".parquet")
        else data.decode("latin-1")
        for name, data in members.items()
    )


def leaks(path, secrets=SECRETS):
    text = readable(Path(path))
    return [secret for secret in secrets if secret in text]


@pytest.mark.parametrize("name", sorted(RESULTS - {"model.topics"}))
def test_fit_refuses_a_folder_where_it_would_replace_the_users_file(run, name):
    Path("mine").mkdir()
    Path("mine", name).write_text("mine")
    with pytest.raises(SystemExit, match=f"would replace your {name}"):
        run("FIT -o mine")
    assert files("mine") == {name: b"mine"}


def test_fit_never_replaces_the_corpus_that_it_reads(run):
    run("prepare in.csv --text answer -o q/data.corpus")
    before = files("q")
    for option in ("--no-quotes", "--min-documents 3"):
        with pytest.raises(SystemExit, match="also an input"):
            run(f"fit q/data.corpus -o q QUICK {option}")
        assert files("q") == before
    for _ in range(2):
        assert "Kept" not in run("fit q/data.corpus -o q QUICK")
    run("FIT -o q --max-share 0.9")
    assert files("q/earlier-1")["data.corpus"] == before["data.corpus"]


def test_a_plain_rerun_just_replaces_the_results(run):
    run("FIT")
    Path("out/notes.txt").write_text("mine")
    run("report out --title Ours")
    run("FIT --seed 1 --documents parquet --no-report")
    expected = RESULTS - {"documents.csv", "report.html"} | {"documents.parquet", "notes.txt"}
    assert {file.name for file in Path("out").glob("[!.]*")} == expected
    Path("out/model.topics").unlink()
    assert "Kept" not in run("FIT --seed 2")


@pytest.mark.slow
def test_a_second_fit_keeps_named_results(run):
    run("FIT")
    for number, name in enumerate(["Weather", "Games"], 1):
        run(f"name out 0={name}")
        before = files("out")
        assert f"in out/earlier-{number}" in run(f"FIT --seed {number}")
        assert files(f"out/earlier-{number}") == before
    assert "Kept" not in run("FIT")
    bt.load("out/model.topics").name_topics({1: "In Python"}).save("out/model.topics")
    run("FIT")
    assert "In Python" in run("topics out/earlier-3")


@pytest.mark.parametrize("line", ["name out 0=Weather", "FIT --documents parquet"])
def test_a_table_that_was_changed_by_hand_is_kept(run, line):
    run("FIT")
    pd.read_csv("out/documents.csv").assign(code="mine").to_csv("out/documents.csv")
    assert "in out/earlier-1" in run(line)
    assert set(pd.read_csv("out/earlier-1/documents.csv")["code"]) == {"mine"}
    assert "Kept" not in run("name out 1=Games")


def test_kept_results_are_not_read_as_documents(run):
    Path("texts").mkdir()
    for number, text in enumerate(survey()["answer"]):
        Path(f"texts/{number}.txt").write_text(text)
    run("fit texts -o texts QUICK")
    Path("texts/report.html").write_text("Changed by hand")
    run("report texts")
    assert "30 documents" in run("fit texts -o texts QUICK")
    assert files("texts/earlier-1") == {"report.html": b"Changed by hand"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("topics out -o x.csv", "x.csv"),
        ("transform out in.csv --jobs 1 -o x.csv", "x.csv"),
        ("evaluate out new.csv --jobs 1 -o x.csv", "x.csv"),
        ("report out -o x.html", "x.html"),
        ("prepare in.csv --text answer -o x.corpus", "x.corpus"),
        ("prepare in.csv --text answer -o x.mm", "x.mm.vocab"),
    ],
)
def test_every_output_keeps_a_persons_file_and_replaces_its_own(run, line, name):
    run("FIT --no-report")
    survey()[:4].assign(answer="rain and a goal").to_csv("new.csv", index=False)
    Path(name).write_text("mine")
    assert f"Kept the earlier {name} in earlier-1" in run(line)
    assert files("earlier-1") == {name: b"mine"}
    survey()[:20].to_csv("in.csv", index=False)
    run("FIT --no-report")
    assert "Kept" not in run(line)
    edited = Path(name).read_bytes() + b"a note"
    Path(name).write_bytes(edited)
    run(line)
    assert files("earlier-2") == {name: edited}


@pytest.mark.parametrize("line", ["FIT --seed 1", "name out 1=Games"])
def test_a_file_that_is_open_elsewhere_leaves_all_the_old_results(run, line, monkeypatch):
    run("FIT")
    run("name out 0=Weather")
    before, replace = {f.name: f.read_bytes() for f in Path("out").iterdir()}, Path.replace

    def locked(self, target):
        if Path(target).name == "documents.csv":
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(SystemExit, match=r"cannot replace .*documents\.csv"):
        run(line)
    assert {f.name: f.read_bytes() for f in Path("out").iterdir()} == before


def test_a_disk_with_no_links_keeps_copies(run, monkeypatch):
    def refuse(*arguments):
        raise OSError("not supported")

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    monkeypatch.setattr(os, "link", refuse)
    run("FIT")
    run("name out 0=Weather")
    run("FIT")
    assert "Weather" in run("topics out/earlier-1")


def test_a_failed_report_costs_no_other_result(run, monkeypatch):
    run("FIT")

    def fail(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr("bayestopics.report.write_report", fail)
    assert "the report failed (out of memory)" in run("FIT --seed 7")
    assert set(files("out")) == RESULTS - {"report.html"}
    assert bt.load("out/model.topics").seed_ == 7


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "--memory 4GB", "--id mail", "--id remark"])
def test_no_quotes_leaves_no_text_in_any_result(run, more):
    run("FIT")
    assert leaks("out") == SECRETS
    run("name out 0=Weather")
    run(f"FIT --no-quotes {more}")
    run("transform out in.csv --jobs 1 -o out/new.csv")
    run("documents out -o out/typical.csv")
    assert not leaks("out")
    assert "Weather" in run("topics out/earlier-1")
    for name in ("documents.csv", "new.csv"):
        table = pd.read_csv(f"out/{name}")
        assert [column for column in table if column in survey()] == ["desk"]
        assert table["desk"].equals(survey()["desk"])
    assert "okonkwo" not in readable(Path("out/report.html")).lower()
    assert "storm" in readable(Path("out/report.html"))


@pytest.mark.parametrize("option", ["--no-quotes", "--no-groups"])
def test_a_private_page_names_no_file(run, option):
    for number, text in enumerate(survey()["answer"]):
        Path(f"texts/ward{number % 2}").mkdir(parents=True, exist_ok=True)
        Path(f"texts/ward{number % 2}/patient{number}.txt").write_text(text)
    Path("texts/hunter-consent.png").write_bytes(b"\x89PNG")
    names = ["patient", "hunter", "ward0"][: 2 + (option == "--no-groups")]
    run("fit texts QUICK")
    assert leaks("out/report.html", names) == names
    run(f"fit texts QUICK {option}")
    assert not leaks("out/report.html", names)


@pytest.mark.slow
def test_every_command_keeps_the_privacy_options_until_told_otherwise(run):
    run("FIT --no-quotes --no-groups")
    Path("out/report.html").unlink()
    secrets = [*SECRETS, "weather-desk"]
    for line, page in [
        ("report out in.csv", "out/report.html"),
        ("report out --title Ours", "out/report.html"),
        ("report out/model.topics in.csv -o copy.html", "copy.html"),
        ("name out 0=Weather", "out/report.html"),
        ("FIT --seed 1", "out/report.html"),
        ("report out/earlier-1 in.csv -o old.html", "old.html"),
        ("fit out/data.corpus -o next QUICK", "next/report.html"),
    ]:
        run(line)
        assert not leaks(page, secrets), line
    run("FIT --quotes --groups")
    assert leaks("out/report.html", secrets) == ["but not so", "weather-desk"]


def test_a_private_copy_of_the_page_stays_private_and_leaves_the_folder_as_it_was(run):
    run("FIT")
    for line in ("report out --no-quotes -o share.html", "report out -o share.html"):
        run(line)
        assert not leaks("share.html")
    run("name out 0=Weather")
    assert leaks("out/report.html")
    run("report out --no-quotes")
    assert "but not so" not in run("documents out")
    assert "but not so" in run("documents out --quotes")
    run("FIT")
    assert not leaks("out")


@pytest.mark.parametrize("has_page", [True, False])
def test_a_folder_of_the_first_release_keeps_its_names_and_its_privacy(run, has_page):
    """It was made by `FIT --id ticket --no-quotes --no-groups`, and `name out 0=Weather`."""
    shutil.unpack_archive(FIXTURES / "version1-folder.zip", "out")
    if not has_page:
        Path("out/report.html").unlink()
    before = files("out")
    run("transform out in.csv --jobs 1")
    assert pd.read_csv("transformed.csv")["id"].tolist() == list(range(1, 31))
    run("report out in.csv")
    assert not leaks("out/report.html", SECRETS + ["weather-desk"] * has_page)
    run("FIT --documents parquet")
    assert not Path("out/documents.csv").exists()
    assert files(f"out/earlier-{1 + has_page}")["model.topics"] == before["model.topics"]
    assert not any(leaks(f"out/{name}") for name in RESULTS - {"documents.csv"})


def test_a_model_remembers_where_its_text_and_ids_were(run):
    with pd.ExcelWriter("in.xlsx") as book:
        survey()[:3].to_excel(book, sheet_name="Pilot", index=False)
        survey().to_excel(book, sheet_name="Wave", index=False)
    run("fit in.xlsx --table Wave --text answer --id ticket QUICK --no-report")
    shutil.copy("out/model.topics", "alone.topics")
    for name in ("in.xlsx", "in.csv"):
        run(f"transform alone.topics {name} --jobs 1")
        new, old = pd.read_csv("transformed.csv"), pd.read_csv("out/documents.csv")
        assert new[["id", "tokens"]].equals(old[["id", "tokens"]])
    survey().drop(columns="ticket").to_csv("in.csv", index=False)
    assert "no column 'ticket'" in run("transform out in.csv --jobs 1")
