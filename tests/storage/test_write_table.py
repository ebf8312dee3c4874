import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestopics.storage.tables import write_table


def cells(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =1", "\t=1", "-"]
    harmless = ["-3.5", "+1e-3", "007", "é=中", "-3,5", "", "NA"]
    frame = pd.DataFrame({"=a": formulas, "b": harmless, "c": -1.5, "d": pd.Categorical(formulas)})
    write_table(tmp_path / "t.csv", frame)
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    header, *rows = cells(tmp_path / "t.csv")
    assert header == ["'=a", "b", "c", "d"]
    assert rows == [[f"'{a}", b, "-1.5", f"'{a}"] for a, b in zip(formulas, harmless, strict=True)]


def test_blanks_mixed_values_and_repeated_names(tmp_path):
    frame = pd.DataFrame([[None, 1, [1, 2], np.nan], [3, "=x", [], 0.5]], columns=list("aabc"))
    write_table(tmp_path / "t.csv", frame.convert_dtypes())
    expected = [list("aabc"), ["", "1", "[1, 2]", ""], ["3", "'=x", "[]", "0.5"]]
    assert cells(tmp_path / "t.csv") == expected


def test_times_have_no_needless_fraction(tmp_path):
    times = ["2020-01-02 03:04:00", "2020-01-02 03:04:00.050000"]
    write_table(tmp_path / "t.csv", pd.DataFrame({"t": map(pd.Timestamp, times)}))
    assert [row[0] for row in cells(tmp_path / "t.csv")[1:]] == times


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0=+-@\t\r"))


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@given(st.lists(st.tuples(TEXT, st.floats(allow_nan=False)), min_size=1), st.integers(0, 3))
def test_frames_in_a_stream_read_back_exactly(tmp_path_factory, name, rows, cut):
    path = tmp_path_factory.getbasetemp() / name
    frame = pd.DataFrame(rows, columns=['the "text",', "x"])
    write_table(path, iter([frame[:cut], frame[cut:]]))
    if name == "t.parquet":
        assert pd.read_parquet(path).equals(frame)
    else:
        header, *written = cells(path)
        assert (header, [(text, float(x)) for text, x in written]) == (list(frame), rows)


def test_a_failure_leaves_the_earlier_table(tmp_path):
    def frames():
        yield pd.DataFrame({"a": [2]})
        raise KeyboardInterrupt

    write_table(tmp_path / "t.csv", pd.DataFrame({"a": [1]}))
    with pytest.raises(KeyboardInterrupt):
        write_table(tmp_path / "t.csv", frames())
    assert cells(tmp_path / "t.csv") == [["a"], ["1"]]
    assert len(list(tmp_path.iterdir())) == 1
