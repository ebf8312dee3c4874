"""`fit`, `transform` and `topics` as users run them, and with real faults."""

import os
import pty
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayestopics as bt
from bayestopics.cli import main
from bayestopics.storage.ledger import LEDGER

RESULTS = ["data.corpus", "documents.csv", "model.topics", "report.html", "topics.csv"]
SHORT = ["--max-iter", "30", "--tol", "0", "--chains", "1"]
# A process that saves after every iteration spends most of its time writing checkpoints.
EAGER = (
    "from bayestopics.fitting import checkpoint as c; c.SHORTEST_WAIT = c.WAIT_PER_SAVE = 0\n"
    "from bayestopics.cli import main; main()"
)
PLAIN = "from bayestopics.cli import main; main()"


@pytest.fixture(autouse=True)
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts").mkdir()
    rng = random.Random(0)
    themes = ["rain wind cloud storm snow", "goal team match coach league", "bread soup salt oven"]
    for number in range(30):
        words = rng.choices(themes[number % 3].split(), k=30 * (number != 4))
        (tmp_path / "texts" / f"{number:02}.txt").write_text(" ".join(words))


def start(code, *options, **how):
    how = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | how
    return subprocess.Popen([sys.executable, "-c", code, "fit", "texts", *options], **how)


def wait_for(found, process):
    deadline = time.monotonic() + 120
    while not found():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def contents(folder):
    return {
        file.name: file.read_bytes()
        for file in folder.iterdir()
        if file.is_file() and file.name != LEDGER
    }


def test_from_a_folder_to_results_and_back(tmp_path, capsys):
    main(["fit", "texts", "-k", "3", "-o", "out"])
    assert "storm" in capsys.readouterr().out
    assert sorted(contents(tmp_path / "out")) == RESULTS
    model, documents = bt.load("out/model.topics"), pd.read_csv("out/documents.csv")
    assert (model.seed_, len(model.chains_)) == (0, 4)
    np.testing.assert_allclose(documents.filter(regex=r"topic_\d"), model.doc_topic_)
    assert list(documents["top_topic"].isna()) == [number == 4 for number in range(30)]
    assert documents["top_topic"][:3].nunique() == 3

    main(["transform", "out", "texts", "-o", "new.csv"])
    assert pd.read_csv("new.csv")["top_topic"].equals(documents["top_topic"])
    capsys.readouterr()
    main(["topics", "out/model.topics"])
    assert "league" in capsys.readouterr().out


def test_a_count_file_gives_the_same_tables_on_any_number_of_cores(tmp_path, data):
    kos = [str(data / "kos/docword.kos.txt.gz"), "--vocabulary", str(data / "kos/vocab.kos.txt")]
    for jobs in "12":
        main(["fit", *kos, "-k", "8", "-o", jobs, "--jobs", jobs, *SHORT])
    for name in ("topics.csv", "documents.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()
    assert "bush" in set(pd.read_csv("1/topics.csv")["word"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["texts", "-k", "0"], "number of topics"),
        (["missing.csv"], "missing.csv"),
        (["bad.mm"], "bad.mm.*line 3"),
        (["texts", "--alpha", "1,2"], "one per topic"),
        (["texts", "--model", "mixture", "--method", "vb"], "takes no --method"),
        (["out/documents.csv"], "also an input"),
        (["texts", "--continue", "--max-iter", "10"], "above the 30"),
    ],
)
def test_bad_input_gets_one_message_and_harms_nothing(tmp_path, arguments, message):
    main(["fit", "texts", "-k", "2", *SHORT])
    before = contents(tmp_path / "out")
    (tmp_path / "bad.mm").write_text(
        "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 -3\n"
    )
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        main(["fit", *arguments])
    assert contents(tmp_path / "out") == before


def test_a_finished_fit_can_be_continued(capsys):
    options = ["fit", "texts", "-k", "3", "--alpha", "1", "--beta", "1", "--chains", "1"]
    main(options)
    longer = str(bt.load("out/model.topics").n_iter_ + 50)
    main([*options, "--continue", "--max-iter", longer])
    assert "Resuming" in capsys.readouterr().err
    main([*options, "--max-iter", longer, "--tol", "0", "-o", "whole"])
    assert pd.read_csv("out/documents.csv").equals(pd.read_csv("whole/documents.csv"))


@pytest.mark.slow
def test_kills_signals_and_another_fit_in_the_folder_cost_no_result(tmp_path, capsys):
    out, options = (
        tmp_path / "out",
        ["-k", "3", "--max-iter", "1500", "--tol", "0", "--chains", "1"],
    )
    main(["fit", "texts", "-k", "2", *SHORT])
    earlier = contents(out)
    for number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT):
        process = start(EAGER, *options)
        wait_for(lambda p=process: list(out.glob(f".partial-*-{p.pid}-*")), process)
        wait_for(lambda: list(out.glob("*.checkpoint")), process)
        time.sleep(random.Random(number).uniform(0, 0.1))
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == (130 if number == signal.SIGINT else -number)
        assert {name: contents(out)[name] for name in RESULTS} == earlier

    main(["fit", "texts", "-k", "4", *SHORT])
    assert len(list(out.glob("*.checkpoint"))) == 1
    main(["fit", "texts", *options])
    assert "Resuming" in capsys.readouterr().err
    assert sorted(contents(out)) == RESULTS
    main(["fit", "texts", *options, "-o", "whole"])
    assert contents(out)["model.topics"] == contents(tmp_path / "whole")["model.topics"]


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_results(tmp_path):
    main(["fit", "texts", "-k", "2", *SHORT])
    earlier = contents(tmp_path / "out")
    room = len(earlier["model.topics"]) // 2
    process = start(
        PLAIN,
        *("-k", "3", *SHORT),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    message = process.communicate()[1].decode()
    assert process.returncode == 1
    assert message.splitlines()[-1].startswith("error: ")
    assert "Traceback" not in message
    assert contents(tmp_path / "out") == earlier


@pytest.mark.slow
def test_two_runs_in_one_folder_take_turns_and_show_their_progress(tmp_path):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    on_terminal = start(EAGER, "-k", "2", *SHORT, stderr=terminal, env=environment)
    in_log = start(EAGER, "-k", "3", *SHORT)
    assert b"\x1b" not in in_log.communicate()[1]
    assert (on_terminal.wait(), in_log.returncode) == (0, 0)
    assert "━" in os.read(screen, 100_000).decode(errors="ignore")
    os.close(screen)
    os.close(terminal)

    assert sorted(contents(tmp_path / "out")) == RESULTS
    model = bt.load("out/model.topics")
    np.testing.assert_allclose(
        pd.read_csv("out/documents.csv").filter(regex=r"topic_\d"), model.doc_topic_
    )
    assert pd.read_csv("out/topics.csv")["topic"].nunique() == model.n_components


@pytest.mark.slow
def test_help_loads_no_heavy_library():
    code = "import sys, bayestopics.cli; print(*{'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_a_command_that_the_first_release_left_unfinished_resumes(capsys):
    """Commit 6bd797a wrote these files. It dropped "US" and "May", which are counted now."""
    shutil.copytree(
        Path(__file__).parents[1] / "fixtures/version1-command", ".", dirs_exist_ok=True
    )
    command = ["fit", "lines.txt", "-k", "2", "--tol", "0", "--no-report", "--max-iter"]
    main([*command, "60", "-o", "unfinished"])
    assert "Resuming chain 1 after iteration 40" in capsys.readouterr().err
    resumed, then = bt.load("unfinished/model.topics"), bt.load("finished.topics")
    np.testing.assert_allclose(resumed.doc_topic_, then.doc_topic_)
    assert (resumed.search, resumed.n_chains, resumed.vocabulary_) == (False, 3, then.vocabulary_)
    assert not list(Path("unfinished").glob("*.checkpoint"))

    main([*command, "80", "-o", "unfinished", "--continue"])
    assert bt.load("unfinished/model.topics").n_iter_ == 80
    main([*command, "60", "-o", "fresh"])
    assert "us" in bt.load("fresh/model.topics").vocabulary_
