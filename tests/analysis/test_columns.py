"""Dates, numbers and groups, as people and programs write them."""

import csv
import datetime as dt

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayestopics as bt
from bayestopics.analysis.groups import column_of, groups_of
from bayestopics.corpus.columns import typed


def groups(values, period=None, name=None):
    found = groups_of(column_of(None, pd.Series(values, name=name), len(values)), period, None)
    return dict(found.value_counts().items())


FORMS = [
    "%Y-%m-%d",
    "%Y/%m/%d %H:%M",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%f-05:00",
    "%Y-%m-%d %H:%M:%S UTC",
    "%m/%d/%y",
    "%d/%m/%y %H:%M",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y",
    "%d-%b-%y",
    "%d%b%Y:%H:%M:%S",
    "%B %d, %Y",
    "%A, %dth of %B %Y at %I:%M %p",
    "%Y %b %d",
    "%a %b %d %H:%M:%S +0000 %Y",
    "%a %b %d %H:%M:%S CEST %Y",
    "%a, %d %b %Y %H:%M:%S -0700 (PDT)",
    "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)",
    "%Y年%m月%d日 %H時%M分",
    "%Y년 %m월 %d일",
    "%Y. %m. %d.",
    "%Y%m%d",
]


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(st.datetimes(dt.datetime(2022, 1, 1), dt.datetime(2024, 12, 31)), max_size=4))
def test_a_written_date_is_read_back(form, moments):
    moments = [dt.datetime(2023, 1, 31, 13, 5), *moments]
    found = typed(pd.Series([*(moment.strftime(form) for moment in moments), "NA", ""]))
    unit = "min" if "%M" in form else "D"
    assert found.dt.floor(unit).tolist() == [*pd.DatetimeIndex(moments).floor(unit), pd.NaT, pd.NaT]


@pytest.mark.parametrize(
    ("values", "period", "expected"),
    [
        (["Feb 2023", "December 2022", "Sept. 2023"], None, ["2022-12", "2023-02", "2023-09"]),
        (["Feb-23", "Dec-22"], None, ["2022-12", "2023-02"]),
        (["2023年2月", "11/2022"], None, ["2022-11", "2023-02"]),
        (["Q1 2023", "2022Q4", "2022-Q3"], None, ["2022Q3", "2022Q4", "2023Q1"]),
        (["2023-W02"], None, ["2023-01-09/2023-01-15"]),
        (["2020", "2021 Jan-Feb", "2021 Mar 5"], None, ["2020", "2021"]),
        (["2020", "2021 Jan-Feb", "2021 Mar 5"], "month", ["2021-01", "2021-03"]),
        (
            ["3. März 2023", "1er août 2022", "mar, 4 de julio de 2023"],
            "month",
            ["2022-08", "2023-03", "2023-07"],
        ),
        (
            ["5 января 2023 г.", "令和元年5月1日", "２０２３年３月５日"],
            "month",
            ["2019-05", "2023-01", "2023-03"],
        ),
        (["01.02.2023", "14.03.2023"], "month", ["2023-02", "2023-03"]),
        (
            ["2023년 1월 3일 화요일", "2023年2月1日(水)", "2023年3月1日 周三", "2023/4/2(日)"],
            "month",
            ["2023-01", "2023-02", "2023-03", "2023-04"],
        ),
        (["2023年1月2日月曜日", "2023年1月3日星期二"], None, ["2023-01-02", "2023-01-03"]),
        (["2023-01-05 10:00:00 America/New_York"], None, ["2023-01-05"]),
        (["1/5/99", "1/14/01"], "year", ["1999", "2001"]),
        (["1672920000", "NA", "1680004800"], None, ["2023-01-05", "2023-03-28"]),
        ([1672920000123, 1680004800000], "month", ["2023-01", "2023-03"]),
        ([44931, 45013], "month", ["2023-01", "2023-03"]),
        ([dt.date(2023, 1, 5), None], None, ["2023-01-05"]),
        (["2023-01-05", "2023-01-06", "unknown", "0000-00-00"], "year", ["2023"]),
        (["March", "january", "Dec", "February"], None, ["january", "February", "March", "Dec"]),
        (["Fri", "Mon", "Wed"], None, ["Mon", "Wed", "Fri"]),
        (["Jan 2023", "Feb 2023", "Baseline"], None, ["Baseline", "Feb 2023", "Jan 2023"]),
        (["T1-2020", "T2-2020"], None, ["T1-2020", "T2-2020"]),
        (["3.2.10", "3.1.12"], None, ["3.1.12", "3.2.10"]),
        (["2021", "NA", "-", "1999"], None, ["1999", "2021"]),
        ([1000000002, 1000000001], None, [1000000001, 1000000002]),
    ],
)
def test_groups_in_time(values, period, expected):
    assert list(groups(values, period)) == expected


def test_seasons_and_ids_are_not_dates():
    assert typed(pd.Series(["2010-11", "2011-12"])).dtype == "category"
    assert typed(pd.Series([1672920000, 1680004800], name="user_id")).dtype == float
    assert typed(pd.Series([44931, 45013], name="candidate")).dtype == float
    assert typed(pd.Series([44931, 45013], name="EndDate"))[0] == pd.Timestamp("2023-01-05")


@pytest.mark.parametrize(
    ("values", "period", "cause"),
    [
        (["01/02/23", "03/04/23"], None, "'01/02/23' could have the day or the month first"),
        (["01.02.2023", "01.03.2023"], None, "could have the day or the month first"),
        ([f"23/01/{day}" for day in range(10, 30)], None, "day or the year first"),
        (["13/01/2023", "01/13/2023"], None, "different orders"),
        (["2023-01-05"] * 20 + ["2023-02-30"], None, "'2023-02-30' is not a date"),
        (["Jan 2023"], "day", "only a month"),
    ],
)
def test_dates_in_doubt_are_refused_by_name(values, period, cause):
    with pytest.raises(bt.InputError, match=cause):
        groups(values, period)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["north", "North", " north ", "south", "NA", "n/a", " "], {"north": 3, "south": 1}),
        (["New  York", "new york", "New\xa0York", "None"], {"New York": 3, "None": 1}),
        (["Caf\xe9", "cafe\u0301"], {"Café": 2}),
        (["SPD", "FDP", "NA"], {"FDP": 1, "SPD": 1}),
        (["ZA", "NA", "DE", "", "N/A"], {"DE": 1, "NA": 1, "ZA": 1}),
        (["EMEA", "NA", "APAC"], {"APAC": 1, "EMEA": 1, "NA": 1}),
        (["NY", "TX", "CA", "NA"], {"CA": 1, "NY": 1, "TX": 1}),
        (["aZ3k", "Az3K"], {"Az3K": 1, "aZ3k": 1}),
        (["3", "3.0", "10", "1.1", "1.10"], {"1.1": 1, "1.10": 1, "3": 2, "10": 1}),
        (
            pd.Categorical(["low", "High", "high", "NA"], ["low", "NA", "High", "high"]),
            {"low": 1, "High": 2},
        ),
    ],
)
def test_one_group_for_all_the_spellings_of_a_label(values, expected):
    assert list(groups(values).items()) == list(expected.items())


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1,200", "３５", "NA"], [1200, 35]),
        (["3,5", "0,25", "1.200,5"], [3.5, 0.25, 1200.5]),
        (["12%", "−3.5 %"], [12, -3.5]),
        (["1,3", "2,4", "1"], ["1,3", "2,4", "1"]),
        (
            ["1234567890123456789", "1234567890123456788"],
            ["1234567890123456789", "1234567890123456788"],
        ),
        ([True, False], [True, False]),
    ],
)
def test_numbers_as_spreadsheets_write_them(values, expected):
    column = typed(pd.Series(values, index=list("xyz")[: len(values)]))
    assert (column.dropna().tolist(), column.index[0]) == (expected, "x")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_namibia_comes_through_a_file(tmp_path, quoting):
    rows = {"country": ["ZA", "NA", "DE"], "text": ["red fox in a wood", "old hen", "grey owl"]}
    pd.DataFrame(rows).to_csv(tmp_path / "x.csv", index=False, quoting=quoting)
    assert typed(bt.read(tmp_path / "x.csv").metadata["country"]).tolist() == rows["country"]


def test_real_parties_and_dates(data):
    frame = bt.read(data / "languages/parlspeech-v2-sample-bundestag.zip").metadata
    assert typed(frame["party"]).isna().sum() == 193
    assert typed(frame["date"]).dt.year.between(1990, 2019).all()
