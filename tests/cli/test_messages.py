"""Messages on the command line name options, not Python's parameters."""

import pytest

from bayestopics.cli import main
from bayestopics.wording import with_options


@pytest.fixture
def fit(tmp_path):
    file = tmp_path / "lines.txt"
    file.write_text("rain wind rain cloud\ngoal team goal match\n" * 10)
    return ["fit", str(file), "-o", str(tmp_path / "out")]


@pytest.mark.parametrize(
    "option",
    ["-k", "--alpha", "--beta", "--max-iter", "--tol", "--blocks", "--chains", "--seed",
     "--min-documents", "--max-share", "--max-words"],
)  # fmt: skip
def test_a_bad_value_is_blamed_on_its_option(fit, option):
    with pytest.raises(SystemExit, match=option):
        main([*fit, option, "-1"])


def test_the_advice_for_a_short_run_can_be_typed(fit, capsys):
    main([*fit, "-k", "2", "--max-iter", "4", "--jobs", "1"])
    printed = capsys.readouterr()
    assert "reached --max-iter 4 " in printed.err
    main(["diagnose", fit[-1]])
    for verdict in (printed.out, capsys.readouterr().out):
        assert "--max-iter 1000 --tol 0." in verdict


@pytest.mark.parametrize(
    "message",
    ["max_iter.csv: no such file", "runs/n_jobs is a folder", "no column 'the n_words one'",
     "this has another method"],
)  # fmt: skip
def test_the_users_own_words_are_left_alone(message):
    assert with_options(message) == message
