"""Dates, labels and orders mean after reading what they meant in their file."""

import datetime as dt
import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import bayestopics as bt
from bayestopics.cli import main
from bayestopics.corpus.columns import typed

TEXTS = ["red fox runs home", "brown hen lays eggs"]
# No two are copies, which would count as one document.
VARIED = [f"{TEXTS[n % 2]} {'owl ' * (n % 30)}{'bee ' * (n // 30)}" for n in range(600)]
SCALE = ["Never", "Sometimes", "Often", "Always"]


def survey(path, columns, **options):
    frame = pd.DataFrame(columns)
    frame["text"] = VARIED[: len(frame)]
    write = getattr(pyreadstat, "write_" + path.suffix[1:].replace("xpt", "xport"))
    write(frame, path, **options)
    return path


@pytest.mark.parametrize(
    ("ending", "form", "number"),
    [
        *(("dta", form, 22_736) for form in ("%td", "%tdDD/NN/CCYY", "%-tdMon_dd", "%d")),
        *(("dta", form, 22_736 * 86_400_000) for form in ("%tcnn/dd/ccYY_hh:MM", "%tC")),
        *[("dta", "%tm", 747), ("dta", "%tmMon_CCYY", 747), ("dta", "%tq", 249)],
        *(("sav", form, 13_868_150_400) for form in ("MOYR8", "QYR8", "WKYR10", "DATETIME17")),
        *(("xpt", form, 22_736) for form in ("MONYY7.", "YYQ6.", "DDMMYYP10.", "WORDDATE18.")),
    ],
)
def test_a_date_is_read_in_any_display_format(tmp_path, ending, form, number):
    path = survey(tmp_path / f"a.{ending}", {"x": [number, np.nan]}, variable_format={"x": form})
    assert typed(bt.read(path).metadata["x"]).tolist() == [pd.Timestamp("2022-04-01"), pd.NaT]


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        ({90: "90 or older"}, [90]),
        ({0: "None", 41: "Fully agree"}, [0, 41]),
        ({41: "Don’t know", 42: "weiß nicht", 99: "Not asked", -9: "Filter"}, [pd.NA] * 4),
    ],
)
def test_a_number_with_a_few_labels_is_a_number(tmp_path, ending, labels, wanted):
    columns = {"age": [*range(20, 41), *labels]}
    corpus = bt.read(
        survey(tmp_path / f"a.{ending}", columns, variable_value_labels={"age": labels})
    )
    assert corpus.metadata["age"].tolist() == [*range(20, 41), *wanted]
    assert "'age' has few labels" in str(corpus.summary)


def test_a_labelled_code_among_open_answers_is_no_answer(tmp_path):
    frame = pd.DataFrame({"why": [*TEXTS, "-66"], "land": ["s", "north", "s"]})
    labels = {"why": {"-66": "Item skipped by design"}, "land": {"north": "North", "s": "South"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    corpus = bt.read(tmp_path / "a.sav", text="why")
    assert corpus.excerpts == [*TEXTS, ""]
    assert corpus.metadata["land"].tolist() == ["South", "North", "South"]


@pytest.fixture(params=["sav", "dta", "parquet", "frame", "waves"])
def scaled(request, tmp_path):
    """Answers on a scale, of which the first half have only some levels."""
    codes = np.concatenate([np.resize([3, 2], 300), np.resize([1, 0, 2, np.nan], 300)])
    labels = {"variable_value_labels": {"often": dict(enumerate(SCALE))}}
    if request.param in ("sav", "dta"):
        return survey(tmp_path / f"a.{request.param}", {"often": codes}, **labels)
    if request.param == "waves":
        halves = enumerate(np.split(codes, 2))
        return [survey(tmp_path / f"{n}.sav", {"often": half}, **labels) for n, half in halves]
    often = pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), SCALE, True)
    frame = pd.DataFrame({"often": often, "text": VARIED})
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=200)
    return frame if request.param == "frame" else tmp_path / "a.parquet"


def test_the_order_of_levels_holds_everywhere(scaled, tmp_path):
    corpus = bt.read(scaled, max_share=1, out=tmp_path / "a.corpus")
    model = bt.LDA(2, search=False, n_chains=1, max_iter=20, tol=0, n_jobs=1).fit(corpus)
    assert bt.analysis.prevalence(model, corpus, "often")["group"].unique().tolist() == SCALE
    terms = bt.analysis.effects(model, corpus, "often")["term"].unique().tolist()
    assert terms[1:] == [f"often[T.{level}]" for level in SCALE[1:]]
    grid = bt.analysis.predictions(model, corpus, "often", "often")["often"]
    assert grid.unique().tolist() == SCALE
    for source in (scaled, corpus):
        assert len(bt.read(source, where="often >= Often")) == 375


def test_a_rare_first_level_keeps_its_place_but_is_no_reference():
    often = pd.Categorical.from_codes([0] * 5 + [1, 2, 3, 3, 3] * 40, SCALE)
    corpus = bt.read(pd.DataFrame({"often": often, "text": VARIED[:205]}), max_share=1)
    model = bt.LDA(2, search=False, n_chains=1, max_iter=20, tol=0, n_jobs=1).fit(corpus)
    grid = bt.analysis.predictions(model, corpus, "often", "often")["often"]
    assert grid.unique().tolist() == SCALE
    assert set(bt.analysis.contrasts(model, corpus, "often", "often")["versus"]) == {"Always"}


def test_pieces_and_files_keep_the_order_of_any_categories(tmp_path):
    size = 60_000
    frame = pd.DataFrame({"text": TEXTS * (size // 2)})
    frame["grade"] = pd.Categorical([10, 2] * (size // 2), [10, 2, 1], ordered=True)
    frame["often"] = pd.Categorical(["Often"] * (size - 2) + ["Never", None], SCALE, ordered=True)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        stored = bt.read(source, out=tmp_path / "a.corpus", n_jobs=1)
        assert typed(stored.metadata["often"]).dtype == frame["often"].dtype
        if source is frame:
            assert list(map(str, stored.metadata["grade"].cat.categories)) == ["10", "2", "1"]
            assert len(bt.read(stored, where="grade > 10")) == size // 2


def test_parquet_keeps_periods_and_partitions(tmp_path):
    months = pd.period_range("2020-01", periods=2, freq="M")
    columns = {"text": TEXTS, "month": months, "year": [2020, 2021], "town": ["São Paulo", "a/b"]}
    pd.DataFrame(columns).to_parquet(tmp_path / "set", partition_cols=["year", "town"])
    for name in ("_SUCCESS", "_committed_1", "_started_1"):
        (tmp_path / "set" / name).write_text("{}")
    found = bt.read(tmp_path / "set").metadata[["month", "year", "town"]]
    assert found.to_numpy().tolist() == [["2020-01", 2020, "São Paulo"], ["2020-02", 2021, "a/b"]]


def test_a_date_of_infinity_is_missing(tmp_path):
    days, times = (
        pa.array([2**31 - 1, 1], pa.date32()),
        pa.array([2**63 - 1, 0], pa.timestamp("us")),
    )
    pq.write_table(pa.table({"text": TEXTS, "day": days, "time": times}), tmp_path / "a.parquet")
    found = bt.read(tmp_path / "a.parquet").metadata
    assert found.iloc[0].isna().all()
    assert found.iloc[1].tolist() == [dt.date(1970, 1, 2), pd.Timestamp(0)]


@pytest.mark.parametrize(
    "name",
    ["Thinking about your last visit, " * 3, "Why?\n(open)", 'It\'s "so"', "a\xa0b", "word " * 200],
    ids=range(5),
)
def test_a_name_in_a_message_can_be_pasted_back(tmp_path, name):
    def shown(call):
        with pytest.raises(bt.InputError) as error:
            call()
        return re.search(r"(?:has|are:) '(.*?)', 'n'", str(error.value))[1]

    frame = pd.DataFrame({f"{name}?": TEXTS * 20, "n": range(40), "text": VARIED[:40]})
    frame.to_parquet(path := tmp_path / "a.parquet")
    assert bt.read(path, text=shown(lambda: bt.read(path, text="x"))).excerpts[:2] == TEXTS
    corpus = bt.read(path, text="text")
    model = bt.LDA(2, search=False, n_chains=1, max_iter=20, tol=0, n_jobs=1).fit(corpus)
    pasted = shown(lambda: bt.analysis.prevalence(model, corpus, "x"))
    assert len(bt.analysis.prevalence(model, corpus, pasted)) == 4
    assert len(bt.analysis.effects(model, corpus, f"`{pasted}`")) == 4
    assert len(bt.read(path, text="text", where=f"`{pasted}` = {TEXTS[0]}")) == 20


@pytest.mark.parametrize("encoding", ["cp1252", "mac-roman"])
@pytest.mark.parametrize(
    "text",
    ["El niño pidió más café en la reunión", "A refeição não estava boa", "They said “it’s fine”"],
)
def test_what_excel_saves_on_windows_and_on_a_mac_reads_alike(save, text, encoding):
    assert bt.read(save("a.csv", f"id,text\r1,{text}\r", encoding)).excerpts == [text]


@pytest.mark.slow
def test_the_command_line_takes_a_pasted_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    columns = {"Why?\n(open)": ["yes", "no"] * 30, "Rating (1=bad)": [1, 2, 3] * 20}
    pd.DataFrame(columns | {"text": VARIED[:60]}).to_csv("a.csv", index=False)
    quick = "-k 2 --max-share 1 --max-iter 20 --chains 1 --jobs 1"
    named = r"--by 'Why?\n(open)' --covariates '`Why?\n(open)`'"
    main(shlex.split(f"fit a.csv --text text {quick} {named} --no-quotes -o out"))
    assert "lack the covariate" not in capsys.readouterr().err
    assert '"groups":["no","yes"]' in (tmp_path / "out/report.html").read_text()
    main(shlex.split("effects out --formula '`Rating (1=bad)`' --over 'Rating (1=bad)' -o e.csv"))
    assert pd.read_csv("e.csv")["Rating (1=bad)"].unique().tolist() == [1, 2, 3]
