"""With --no-quotes no result points to a person, and no number changes."""

import io
import json
import re
import shlex
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayestopics as bt
from bayestopics import analysis
from bayestopics.cli import main
from bayestopics.report import write_report

pytestmark = pytest.mark.slow

QUICK = "-k 3 --max-iter 20 --tol 0 --no-search --chains 1 --jobs 1 --seed 0"
THEMES = [
    "parking queue waiting reception delay appointment",
    "nurse kind doctor listened caring explained",
    "food cold meal tea menu breakfast",
]
N = 120
# The vocabulary has these, so the model and its corpus do.
RARE_WORDS = ["okonkwo", "lymphoma"]
SECRETS = [
    *("patient-", "7700900", "06 12 34", "078-05-11", "@handle", "hospice", "dr who"),
    *("locum", "but not so", "1931-"),
]


def survey(seed=0, theme=None):
    rng = np.random.default_rng(seed)
    words = [(theme or THEMES[n % 3]).split() * 3 + " ".join(THEMES).split() for n in range(N)]
    texts = [f"But not so {' '.join(rng.choice(own, 14))}." for own in words]
    texts[7] = " ".join(
        f"Okonkwo lymphoma okonkwo {' '.join(rng.choice(words[7], 6))}." for _ in range(9)
    )
    texts[8:14] = [f"Okonkwo has lymphoma {' '.join(rng.choice(words[7], 14))}."] * 6
    ward = rng.choice(["North", "South", "West"], N).astype(object)
    ward[[20, 21, 22]] = "A Hospice"
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 330, N), "D")
    return pd.DataFrame(
        {
            "name": [f"Patient-{n:03}" for n in range(N)],
            "answer": texts,
            "mobile": [f"07700900{n:03}" for n in range(N)],
            "portable": [f"06 12 34 10 {n % 100:02}" for n in range(N)],
            "ssn": [f"078-05-11{n % 100:02}" for n in range(N)],
            "handle": [f"@handle{n}" for n in range(N)],
            "born": [f"{1931 + n % 70}-03-{1 + n % 28:02}" for n in range(N)],
            "ward": ward,
            "staff": ["Locum Smith"] * 2 + ["agency", "permanent"] * (N // 2 - 1),
            "doctor": [f"Dr Who{n % 12}" for n in rng.permutation(N)],
            "score": [1, 1, *rng.integers(2, 6, N - 2)],
            "date": ["2024-01-15", *days[1:].strftime("%Y-%m-%d")],
            "weight": rng.uniform(0.5, 2, N).round(4),
        }
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    survey().to_csv("in.csv", index=False)

    def run(line):
        fit = f"fit in.csv --text answer --id name --max-share 1 {QUICK}"
        main(shlex.split(line.replace("FIT", fit)))
        printed = capsys.readouterr()
        run.said = printed.err
        return printed.out

    return run


def readable(name, content):
    if name.endswith(".parquet"):
        return pd.read_parquet(io.BytesIO(content)).to_csv() + content.decode("latin-1")
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content.decode("latin-1")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return "".join(readable(member, archive.read(member)) for member in archive.namelist())


def leaks(*places, printed=""):
    """Return what is found in each file, however deep or hidden, and in the printed text."""
    files = [f for place in map(Path, places) for f in [place, *place.rglob("*")] if f.is_file()]
    texts = {str(file): readable(file.name, file.read_bytes()) for file in files}
    return [
        (name, secret)
        for name, text in (texts | {"printed": printed}).items()
        for secret in SECRETS + RARE_WORDS * (not name.endswith((".topics", ".corpus")))
        if secret in text.lower()
    ]


def page_data(path):
    text = Path(path).read_text(encoding="utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text, re.DOTALL)[1])


@pytest.mark.parametrize("more", ["", "--split 10 --memory 4GB --documents parquet"])
def test_no_command_shows_what_points_to_a_person(run, more):
    options = f"{more} --formula \"ward + I(staff == 'Locum Smith')\" --cluster doctor"
    run(f"FIT {options}")
    printed = run("name out 0=Parking") + run("merge out 1,2")
    assert {secret for _, secret in leaks("out", printed=printed)} == {*SECRETS, *RARE_WORDS}
    printed = run(f"FIT {options} --no-quotes --where 'ward != West'")
    survey(1, "zebra giraffe lion tiger okapi gnu").to_csv("new.csv", index=False)
    new = f"new.csv {more.partition(' --memory')[0]}"
    for line in [
        f"transform out {new} --jobs 1 -o out/new.csv",
        f"novelty out {new} --jobs 1 -o out/novel.csv",
        f"evaluate out {new} --jobs 1 -o out/scores.csv",
        f"report out {new} -o out/new.html",
        "report out/model.topics in.csv --by ward -o out/whole.html",
        "documents out -o out/typical.csv",
        "documents out in.csv --all -o out/all.xlsx",
        "cluster out -n 2 --labels ward -o out/clusters.csv",
        "topics out -n 30 --by lift -o out/words.csv",
        "diagnose out -o out/quality.csv",
        "compare out out/earlier-1 -o out/matches.csv",
        "prevalence out in.csv --by ward --differences -o out/wards.csv -o out/wards.svg",
        "effects out in.csv --formula 'ward + staff' -o out/effects.tex",
        "effects out in.csv --formula ward --over ward -o out/over.md",
        "methods out",
        "name out 0=Food",
        "drop out 2",
        f"update out {new} --jobs 1 --new 1",
    ]:
        printed += run(line)
    assert not leaks("out", printed=printed)
    assert "Parking" in run("topics out/earlier-1")
    assert "zebra" in str(page_data("out/new.html")["new"]["words"])


@pytest.mark.parametrize("more", ["", "--split 10", "--covariates ward"])
def test_no_number_changes(run, more):
    options = f"{more} --formula \"ward + I(staff == 'Locum Smith') + weight\" --cluster doctor"
    run(f"FIT {options} -o open")
    run(f"FIT {options} --no-quotes")
    run("name out 0=Parking")
    run("name open 0=Parking")
    ours, theirs = (bt.read(f"{folder}/data.corpus") for folder in ("out", "open"))
    assert np.array_equal(ours.sources, theirs.sources)
    for line in [
        "effects {} --formula 'ward + staff' --cluster doctor --weights weight -o {}.csv",
        "prevalence {} --by date --period quarter --where 'ward = North, South' -o {}.csv",
        "prevalence {} --by score --cluster doctor -o {}.csv",
        "transform {} in.csv --jobs 1 -o {}.csv",
    ]:
        run(line.format("out", "out"))
        run(line.format("open", "open"))
        shown, whole = pd.read_csv("out.csv"), pd.read_csv("open.csv")
        if "group" in shown:  # The first score and the last quarter are those of one or two people.
            whole = whole[~whole["group"].isin([1, "2024Q1"])].reset_index(drop=True)
        figures = whole.select_dtypes(float).columns.intersection(shown.columns)
        assert len(figures) > 2
        pd.testing.assert_frame_equal(shown[figures], whole[figures])
    run("report open --no-quotes -o share.html")
    private, shared, full = map(page_data, ("out/report.html", "share.html", "open/report.html"))
    assert private["effects"]["topics"] == full["effects"]["topics"]
    assert private["effects"] == shared["effects"]
    assert private["groupings"] == shared["groupings"]
    assert not leaks("out/report.html", "out/documents.csv", "share.html")


def test_a_timeline_loses_its_rare_period_and_keeps_its_figures(run):
    survey()[["name", "answer", "date"]].to_csv("in.csv", index=False)
    run("FIT -o open")
    run("FIT --no-quotes")
    full, private = page_data("open/report.html"), page_data("out/report.html")
    [whole], [shown] = full["groupings"], private["groupings"]
    rows = [whole["groups"].index(name) for name in shown["groups"]]
    assert len(rows) >= 8
    assert "2024-01" in {*whole["groups"]} - {*shown["groups"]}
    for ours, theirs in ((shown, whole), (shown["trend"], whole["trend"])):
        assert ours["prevalence"] == [
            [topic[row] for row in rows] for topic in theirs["prevalence"]
        ]
    assert pd.read_csv("out/documents.csv")["date"].isna()[0]


@pytest.mark.parametrize(
    "line",
    [
        "effects out --formula date",
        "effects out --formula score",
        "effects out --formula ward --weights weight",
        "effects out --formula ward --cluster date",
        "prevalence out --by date --period day",
        "prevalence out --by ward --where 'ward != A Hospice'",
        "prevalence out --by ward --reference 'A Hospice'",
        "effects out --formula ward --over 'ward=A Hospice'",
        "prevalence out --by born",
        "report out --by mobile",
        "cluster out --labels ssn",
    ],
)
def test_a_command_that_needs_what_was_left_out_says_why(run, line):
    run("FIT --no-quotes --no-report")
    with pytest.raises(SystemExit, match=r"--no-quotes .* name the original input"):
        run(line)


def test_remembered_columns_do_not_go_in_silence(run):
    run("FIT --no-quotes")
    run("report out in.csv --formula weight")
    run("name out 0=Parking")
    assert "kept nothing of the column 'weight'" in run.said


def test_documents_go_by_their_rows_in_the_input(run):
    run("FIT --split 10 --where 'ward = North' -o open")
    run("FIT --split 10 --where 'ward = North' --no-quotes")
    names = pd.read_csv("open/documents.csv")["id"].str.extract(r"-(\d+)#(\d+)").astype(int)
    table = pd.read_csv("out/documents.csv")
    assert table["id"].tolist() == [f"{row + 1}#{passage}" for row, passage in names.to_numpy()]
    assert table["parent"].tolist() == (names[0] + 1).tolist()
    row, passage = page_data("open/report.html")["topics"][0]["documents"][0]["id"][8:].split("#")
    write_report(bt.load("open/model.topics"), "alone.html", quotes=False)
    for page in ("out/report.html", "alone.html"):
        first = page_data(page)["topics"][0]["documents"][0]["id"]
        assert first == f"Document {int(row) + 1}, passage {passage}"


def test_files_that_a_person_may_have_changed_stay_and_are_named(run):
    run("FIT --cluster doctor")
    run("documents out -o out/typical.csv")
    with Path("out/documents.csv").open("a") as file:
        file.write("my own note\n")
    run("FIT --no-quotes --cluster doctor")
    named = {Path("out/typical.csv"), Path("out/earlier-1/documents.csv")}
    assert {Path(name) for name, _ in leaks("out")} == named
    assert all(str(file) in run.said for file in named)
    assert "my own note" in Path("out/earlier-1/documents.csv").read_text()


def test_python_leaves_out_the_same(tmp_path):
    options = {"text": "answer", "id": "name", "split": 10, "max_share": 1, "n_jobs": 1}
    corpus = bt.read(survey().set_axis(survey()["ssn"]), **options)
    formula = "staff + I(ward == 'a hospice')"
    model = bt.LDA(3, covariates=formula, max_iter=10, search=False, n_chains=1, n_jobs=1)
    model.fit(corpus)
    write_report(model, tmp_path / "a.html", corpus, quotes=False, cluster="doctor")
    write_report(model, tmp_path / "b.html", quotes=False)
    corpus.save(tmp_path / "a.corpus", excerpts=False)
    assert [secret for _, secret in leaks(tmp_path)] == ["dr who"]  # Nobody called it a cluster.
    saved = bt.read(tmp_path / "a.corpus")
    assert set(saved.metadata) == {"ward", "staff", "doctor", "score", "date", "parent", "passage"}
    with pytest.raises(bt.InputError, match=r"excerpts=False.* only the month of the column"):
        analysis.effects(model, saved[10:], "date")
    before = model.topic_word_
    assert "okonkwo" in model.topics(30)["word"].tolist()
    assert "okonkwo" not in model.anonymise().topics(30)["word"].tolist()
    assert (model.ids_, model.index_) == (saved.ids, None)
    assert np.array_equal(before, model.topic_word_)


def test_a_small_group_keeps_its_place_and_a_shared_address_is_no_group(tmp_path):
    metadata = {
        "illness": ["asthma", *["None"] * 6, *["Prefer not to say"] * 5, None, "zoster"],
        "mail": ["ann@example.org", "bo@example.org"] * 7,
        "wave": [1, 2] * 7,
        "phone": [0] * 8 + list(range(7700900000, 7700900006)),
    }
    bt.Corpus(np.ones((14, 1), int), metadata=metadata).save(tmp_path / "a.corpus", excerpts=False)
    bt.read(tmp_path / "a.corpus").save(tmp_path / "b.corpus", excerpts=False)
    first, again = (bt.read(tmp_path / name).metadata for name in ("a.corpus", "b.corpus"))
    assert list(first) == ["illness", "wave", "phone"]
    assert list(first["illness"].cat.categories) == [
        "None",
        "Prefer not to say",
        "(hidden 1)",
        "(hidden 2)",
    ]
    assert first["wave"].tolist() == metadata["wave"]
    assert first.equals(again)
    assert not leaks(tmp_path)


def test_namibia_stays_a_country_beside_hidden_ones(tmp_path):
    metadata = {"country": ["NA", "DE"] * 5 + ["FR", "IT"]}
    bt.Corpus(np.ones((12, 1), int), metadata=metadata).save(tmp_path / "a.corpus", excerpts=False)
    assert len(bt.read(tmp_path / "a.corpus", where="country != DE")) == 7


def test_passages_that_lost_their_column_of_parents_are_still_one_source(tmp_path):
    corpus = bt.read(survey(), text="answer", id="name", split=10, n_jobs=1)
    bare = corpus.replace(metadata=corpus.metadata.drop(columns="parent"))
    bare.save(tmp_path / "a.corpus", excerpts=False)
    assert np.array_equal(bt.read(tmp_path / "a.corpus").word_sources, corpus.word_sources)


def test_the_original_input_is_cut_as_it_was_for_the_fit(run):
    run("FIT --split 12 -o open")
    run("FIT --split 12 --no-quotes")
    run("effects open --formula score --weights weight -o open.csv")
    run("effects out in.csv --formula score --weights weight -o out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), pd.read_csv("open.csv"))


def test_a_word_that_comes_in_two_updates_is_learned_without_quotes_too(run):
    run("FIT --no-quotes --min-documents 2 --no-report")
    for text in ["The nurse saw hail", "Hail fell on the parking queue"]:
        pd.DataFrame({"name": ["x"], "answer": [text]}).to_csv("new.csv", index=False)
        run("update out new.csv --jobs 1")
    assert bt.load("out/model.topics").vocabulary_[-1] == "hail"


def test_a_small_update_of_an_old_folder_hides_no_common_word(run):
    released = Path(__file__).parents[1] / "fixtures/version2-released"
    with zipfile.ZipFile(released / "folder.zip") as archive:
        archive.extractall("out")
    run(f"update out '{released / 'third.csv'}' --no-quotes --jobs 1")
    assert "referee" in run("topics out")


@pytest.mark.parametrize("ids", ["", "--id name"])
def test_people_who_answer_five_times_keep_their_numbers_and_ids_to_themselves(run, ids):
    diary, person = survey()[["answer", "ward"]], np.arange(N) % 10
    diary = diary.assign(mobile=7700900000 + person, ssn=[f"078-05-110{n}" for n in person])
    diary.assign(name=[f"Patient-{n}" for n in person]).to_csv("in.csv", index=False)
    run(f"fit in.csv --text answer {ids} {QUICK} --no-quotes")
    columns = set(pd.read_csv("out/documents.csv"))
    assert "ward" in columns
    assert columns.isdisjoint(["mobile", "ssn", *ids.split()])
