"""Two commands in one folder, and one that is killed, lose nothing."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayestopics as bt
from bayestopics.cli import main
from bayestopics.report.edits import fit_mark

pytestmark = pytest.mark.slow

QUICK = "-k 4 --max-iter 5 --tol 0 --no-search --chains 1 --jobs 1"
LONGER = QUICK.replace("5", "9")
THEMES = ["rain wind cloud", "goal team match", "soup bread salad", "bank loan debt"]
# A command that stops at its first rename, until it is sent a line.
PAUSING = """
import os, sys
from bayestopics.cli import main
replace = os.replace
def pause(*paths):
    os.replace = replace
    print("paused", flush=True)
    sys.stdin.readline()
    replace(*paths)
os.replace = pause
main(sys.argv[1:])
"""


def run(line):
    main(line.split() if isinstance(line, str) else line)


def write_texts(name, seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(THEMES[n % 4].split(), 30)) for n in range(40)]
    pd.DataFrame({"text": texts, "desk": ["a", "b"] * 20}).to_csv(name, index=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["in.csv", "new.csv", "later.csv"]):
        write_texts(name, seed)
    run(f"fit in.csv {QUICK}")
    shutil.copy("out/model.topics", "x.topics")


def start(line, script="from bayestopics.cli import main; main()"):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", script, *line.split()], text=True, **pipes)


@contextmanager
def under_way(line):
    with start(line, PAUSING) as process:
        assert "paused\n" in process.stdout, process.stderr.read()
        yield process
        process.communicate("\n")


def files(place="out"):
    return {file.name: file.read_bytes() for file in Path(place).iterdir() if file.is_file()}


def names(place):
    return bt.load(place).topic_names_


def write_edits(model, **edits):
    mark = fit_mark(bt.load(model))
    Path("edits.json").write_text(json.dumps({"kind": "edits", "version": 1, "fit": mark} | edits))


def test_a_command_that_names_topics_is_refused_while_another_is_at_work():
    with under_way("merge out 0,1") as merging:
        for line in [
            "name out 2=Politics",
            "name out/model.topics 2=Politics",
            "merge out 2,3",
            "drop out 2",
            "drop x.topics 2 -o out",
        ]:
            with pytest.raises(SystemExit, match="another command is changing out"):
                run(line)
        run("topics out -o out/words.csv")
        run("name x.topics 0=Elsewhere")
    assert merging.returncode == 0
    assert names("out/model.topics") == [""] * 3
    assert set(pd.read_csv("out/topics.csv")["topic"]) == {0, 1, 2}


@pytest.mark.parametrize(("place", "more"), [("out", ""), ("x.topics", "-o x.topics")])
def test_two_updates_take_effect_in_turn(place, more):
    with under_way(f"update {place} new.csv --jobs 1 {more}") as first:
        second = start(f"update {place} later.csv --jobs 1 {more}")
        assert "Waiting" in second.stderr.readline()
    second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    assert len(bt.load("x.topics" if more else "out/model.topics").edits_) == 2


@pytest.mark.parametrize("more", ["", "--from out", "--continue"])
def test_a_fit_waits_for_another_and_keeps_its_results(more):
    with under_way(f"fit in.csv {QUICK} --seed 7"):
        second = start(f"fit in.csv {LONGER} --seed 7 {more}")
        assert "Waiting" in second.stderr.readline()
    second.communicate()
    models = [bt.load(f"{place}/model.topics") for place in ("out/earlier-1", "out")]
    assert [(model.seed_, model.n_iter_) for model in models] == [(7, 5), (7, 9)]


def test_a_report_waits_and_edits_for_the_earlier_numbers_are_refused():
    write_edits("out/model.topics", names={"2": "Politics"})
    with under_way("merge out 0,1"):
        waiting = [start("report out --title Ours"), start("apply out edits.json")]
        assert all("Waiting" in process.stderr.readline() for process in waiting)
    assert "made for another fit" in [process.communicate()[1] for process in waiting][1]
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Ours" in page
    assert fit_mark(bt.load("out/model.topics")) in page


def test_a_killed_command_leaves_no_lock():
    with under_way("merge out 0,1") as merging:
        merging.kill()
    run("name out 3=Last")
    assert names("out/model.topics") == ["", "", "", "Last"]
    assert [name for name in files() if name.endswith(".lock")] == []


def killed_states(line, monkeypatch):
    """Copy the folder as a kill would leave it, before each rename or deletion."""
    numbers, states = count(), []

    def copying(call):
        def copy_first(*paths, **options):
            states.append(Path(shutil.copytree("out", f"killed-{next(numbers)}")))
            return call(*paths, **options)

        return copy_first

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, copying(getattr(os, name)))
        run(line)
    return states


def test_after_a_kill_at_any_point_the_next_command_finds_one_models_results(monkeypatch):
    before = files()
    states = killed_states("update out new.csv --new 1 --jobs 1", monkeypatch)
    after, n_mixed = files(), 0

    def is_whole(state):
        found = {name: data for name, data in files(state).items() if name[0] != "."}
        is_full = found.keys() >= before.keys() - {"report.html", ".bayestopics.json"}
        return is_full and any(found.items() <= one.items() for one in (before, after))

    for state in states:
        n_mixed += not is_whole(state)
        run(f"topics {state}")
        assert is_whole(state), state
    assert n_mixed >= 3
    bare = next(state for state in states if not (state / "report.html").exists())
    run(f"name {bare} 0=Weather")
    assert "Weather" in (bare / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "line", ["name {} 0=Weather", "methods {}/model.topics", "prepare {}/data.corpus -o x.corpus"]
)
def test_any_command_finishes_the_work_and_keeps_what_was_changed_since(line, monkeypatch):
    old = files()
    states = killed_states("merge out 0,1", monkeypatch)
    state = next(one for one in states if files(one)["model.topics"] != old["model.topics"])
    (state / "documents.csv").write_text("mine")
    run(line.format(state))
    assert "topic_3" not in pd.read_csv(state / "documents.csv")
    assert "topic_2" in pd.read_csv(state / "documents.csv")
    assert files(state / "earlier-2")["documents.csv"] == b"mine"


def test_reading_a_folder_writes_nothing_in_it():
    os.utime("out", (0, 0))
    for line in ["topics out", "report out -o a.html", "drop out 1 -o b"]:
        run(line)
    assert Path("out").stat().st_mtime == 0


@pytest.mark.parametrize("model", ["out/model.topics", "x.topics"])
def test_a_name_that_is_replaced_is_kept(model):
    earlier = [Path(model).parent / f"earlier-{n}" / Path(model).name for n in (1, 2)]
    run(f"name {model} 0=Mine")
    run(f"name {model} 0=Mine 1=More")
    assert not earlier[0].exists()
    write_edits(model, names={"0": "Theirs"})
    run(f"apply {model} edits.json")
    run(f"name {model} 1=")
    assert [names(file)[:2] for file in (*earlier, model)] == [
        ["Mine", "More"],
        ["Theirs", "More"],
        ["Theirs", ""],
    ]


@pytest.mark.parametrize(
    ("line", "page"),
    [
        ("report out new.csv", "report-new-*.html"),
        ("report out new.csv -o out", "out/report-new-*.html"),
        ("report out --where desk=a", "report-desk-a-*.html"),
        ("report x.topics -o out", "out/report-x-*.html"),
    ],
)
def test_another_page_leaves_the_fits_report(line, page):
    before = files()["report.html"]
    run(line)
    assert len(list(Path().glob(page))) == 1
    with pytest.raises(SystemExit, match="is the report of the fit"):
        run(f"{line.removesuffix('-o out')} -o out/report.html")
    assert files()["report.html"] == before


def test_a_slip_in_a_formula_is_refused_before_the_fit():
    pd.read_csv("new.csv").assign(age=range(40)).to_csv("ages.csv", index=False)
    with pytest.raises(SystemExit, match="a power of age"):
        run(f"fit ages.csv {QUICK} --formula age^2 -o ages")
    assert not Path("ages/model.topics").exists()


def test_a_page_replaces_only_that_of_the_same_command():
    Path("later").mkdir()
    write_texts("later/new.csv", 7)
    for shown in ("new.csv", "later/new.csv", "--where desk=a", "--where desk!=a", "new.csv"):
        run(f"report out {shown}")
    assert len(list(Path().glob("*.html"))) == 4


@pytest.mark.parametrize(
    "line",
    [
        "update out new.csv --jobs 1",
        "merge out 0,1",
        "drop out 0",
        "apply out edits.json",
        f"fit new.csv {QUICK}",
        f"fit new.csv {QUICK} --from out",
    ],
)
def test_an_output_that_ends_in_topics_is_the_model_alone(line):
    write_edits("x.topics", names={"0": "Mine"})
    before = files()
    run(f"{line} -o models/y.TOPICS")
    assert [file.name for file in Path("models").glob("[!.]*")] == ["y.TOPICS"]
    run(f"{line} -o x.topics")
    assert Path("x.topics").read_bytes() == Path("models/y.TOPICS").read_bytes()
    assert files("earlier-1")["x.topics"] == before["model.topics"]
    assert files() == before


def test_a_lone_model_can_be_continued():
    run(f"fit in.csv {LONGER} --continue -o x.topics")
    assert bt.load("x.topics").n_iter_ == 9


def test_a_folders_model_changes_with_its_tables():
    run("drop x.topics 0 -o out/model.topics")
    assert set(pd.read_csv("out/topics.csv")["topic"]) == {0, 1, 2}


@pytest.mark.parametrize("name", ["R+D", "Law, order", "C++", "+", "a=b (c*)", "[x]", "2020", "R"])
def test_topics_are_found_by_any_name(name):
    run(["name", "x.topics", f"1={name}", "3=R+D, too"])
    for entries in ([f"{name},2"], [f"{name} + 2"], [name, "2"], [f"2, {name}"]):
        run(["merge", "x.topics", *entries, "-o", "y.topics"])
        assert names("y.topics") == ["", name, "R+D, too"]
    run(["drop", "x.topics", f"R+D, too,{name}", "-o", "y.topics"])
    assert names("y.topics") == ["", ""]


@pytest.mark.parametrize("stem", ["x" * 248, "é" * 124, "語" * 82])
def test_the_longest_file_names_can_be_written(stem):
    for line in ("topics out -o {}.xlsx", "drop out 0 -o {}.topics", "prepare in.csv -o {}.corpus"):
        run(line.format(stem))
        assert Path(line.format(stem).split()[-1]).stat().st_size
