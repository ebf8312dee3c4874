import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import bayestopics as bt

TEXTS = [
    *("=SUM(A1)", "a|b", "*bold* _it_ `code`", "<b>x</b> &amp;", "[link](http://example.org)"),
    *("back\\slash\\|", "$5 & 10% #1 {a}_b^c~", r"\input{secret}", "<r>1</r>", "日本語", "007"),
]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    frame = pd.DataFrame({"=name": TEXTS, "share": 0.25, "id": 2**60 + 1, "flag": True})
    frame = frame.assign(day=pd.Timestamp("2020-03-01"), gap=np.nan, bell="a\x07b")
    bt.write_table(tmp_path / "t.xlsx", [frame[:3], frame[3:]])
    header, *rows = openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows()
    assert [(row[0].value.strip(), row[0].data_type) for row in (header, *rows)] == [
        (text, "s") for text in ("=name", *TEXTS)
    ]
    values = [cell.value for cell in rows[0][1:6]]
    assert values == [0.25, str(2**60 + 1), True, pd.Timestamp("2020-03-01"), None]


def test_a_workbooks_limits_are_never_passed_in_silence(tmp_path, monkeypatch):
    with pytest.warns(UserWarning, match="cut at Excel's limit"):
        bt.write_table(tmp_path / "t.xlsx", pd.DataFrame({"text": ["a" * 40_000]}))
    monkeypatch.setattr("bayestopics.storage.publishing._MOST_ROWS", 3)
    with pytest.raises(bt.InputError, match=r"use \.csv"):
        bt.write_table(tmp_path / "u.xlsx", pd.DataFrame({"n": range(3)}))
    assert [path.name for path in tmp_path.iterdir()] == ["t.xlsx"]


def test_markdown_shows_text_as_it_was_written(tmp_path):
    bt.write_table(tmp_path / "t.md", pd.DataFrame({"p_value": [*TEXTS, "two\n\nlines"]}))
    tokens = MarkdownIt().enable("table").parse((tmp_path / "t.md").read_text("utf-8"))
    cells = [[(part.type, part.content) for part in t.children] for t in tokens if t.children]
    assert cells == [[("text", text)] for text in ("p_value", *TEXTS, "two lines")]


def test_latex_holds_no_command_but_its_own(tmp_path):
    numbers = [-0.012345, 1.5e-7, 2010, np.nan, *[0.5] * (len(TEXTS) - 4)]
    bt.write_table(tmp_path / "t.tex", pd.DataFrame({"a_b": TEXTS, "x": numbers}))
    text = (tmp_path / "t.tex").read_text("utf-8")
    commands = {c for c in re.findall(r"\\([a-z]+)", text) if not c.startswith("text")}
    assert commands == {"begin", "end", "hline", "times"}
    assert r"\$5 \& 10\% \#1 \{a\}\_b\textasciicircum{}c\textasciitilde{} & $0.500$ \\" in text
    assert re.findall(r" & (.*) \\\\", text)[1:5] == [
        *("$-0.0123$", r"$1.50 \times 10^{-7}$", "$2010$", "")
    ]


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(bt.InputError, match=r"\.xlsx"):
        bt.write_table(tmp_path / "t.xls", pd.DataFrame({"n": [1]}))
