"""Run the manual's examples, and check its references and links against the product.

The fence says whether a block runs. Each page's `python` blocks, and the `bayestopics` lines of its
`sh`, `bash` and `console` blocks, run in order in a folder that holds the files of `inputs`. A `py`
block is only compiled, and the commands of a `shell` block are only parsed.
"""

import dataclasses
import doctest
import inspect
import pkgutil
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib import pyplot

import bayestopics as bt
from bayestopics.cli import app, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ALL_PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
COMMANDS = [name for name in app if not name.startswith("-")]
SUBJECTS = {
    "food": "bread cheese soup garlic dinner waiter kitchen pepper",
    "film": "actor scene camera director plot cinema script award",
    "sport": "goal team match coach season league player stadium",
    "weather": "rain wind cloud storm winter forecast thunder frost",
}


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder of the files that examples may name."""
    folder, random = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)

    def reviews(n):
        labels = random.choice(list(SUBJECTS), n)
        bodies = [" the ".join(random.choice(SUBJECTS[label].split(), 12)) for label in labels]
        columns = {"ticket": range(n), "title": labels, "body": bodies, "label": labels}
        columns["speaker"] = np.arange(n) // 3
        dates = pd.date_range("2020-01-01", periods=n).astype(str)
        return pd.DataFrame(columns | {"party": random.choice(["red", "blue"], n), "date": dates})

    table = reviews(60)
    for name in ("exports", "reviews"):
        (folder / name).mkdir()
    for name in ("reviews", "speeches", "titles", "exports/first", "reviews/first"):
        table.to_csv(folder / f"{name}.csv", index=False)
    for name in ("new", "held-out"):
        reviews(20).to_csv(folder / f"{name}.csv", index=False)
    (folder / "codebook.csv").write_text("Food,Sport\nsoup,goal\ngarlic,team\n")
    table.to_excel(folder / "reviews.xlsx", index=False)
    table.to_json(folder / "reviews.jsonl.gz", orient="records", lines=True)
    return folder


def commands_in(block):
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:\$ )?bayestopics (.*)", line):
            yield shlex.split(found[1], comments=True)


def shortened(arguments):
    is_open_ended = arguments[0] in ("fit", "select") and not {"--max-iter", "unigram"} & {
        *arguments
    }
    return [*arguments, "--max-iter", "20"] if is_open_ended else arguments


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, inputs, tmp_path, monkeypatch):
    mpl.use("agg")
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "page"))
    names = {"__name__": "example"}
    for block in (token for token in tokens_of(page) if token.type == "fence"):
        if block.info in ("python", "py"):
            code = compile("\n" * (block.map[0] + 1) + block.content, page, "exec")
            if block.info == "python":
                exec(code, names)
        elif block.info in ("sh", "bash", "console", "shell"):
            for arguments in commands_in(block.content):
                app.parse_args(arguments, exit_on_error=False)
                # Whatever its fence, no example may reach for a scheduler's address.
                if block.info != "shell" and "--scheduler" not in " ".join(arguments):
                    main(shortened(arguments))
    pyplot.close("all")


@pytest.mark.slow
def test_the_examples_in_docstrings_run():
    names = [module.name for module in pkgutil.walk_packages(bt.__path__, "bayestopics.")]
    results = [doctest.testmod(import_module(n)) for n in names if not n.endswith("__main__")]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def public_things():
    for name in bt.__all__:
        thing = getattr(bt, name)
        yield name, thing
        if inspect.ismodule(thing):
            yield from ((member, getattr(thing, member)) for member in thing.__all__)


def members_of(kind):
    """The attributes of a class that this package defines, without scikit-learn's."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("bayestopics")]
    members = {name: value for base in reversed(ours) for name, value in vars(base).items()}
    if dataclasses.is_dataclass(kind):
        members |= dict.fromkeys(field.name for field in dataclasses.fields(kind))
    return {n: value for n, value in members.items() if not re.match(r"_|set_\w+_request", n)}


def parameters_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name for p in parameters if p.kind != p.VAR_KEYWORD} - {"self"}


def test_the_api_reference_has_every_name_and_parameter():
    spans = re.findall(r"`([^`]+)`", (ROOT / "docs/api.md").read_text("utf-8"))
    listed, missing = set(re.findall(r"\w+", " ".join(spans))), set()
    for name, thing in public_things():
        members = {name: thing}
        if inspect.isclass(thing):
            members |= members_of(thing)
            missing |= set() if thing is bt.InputError else parameters_of(thing) - listed
        missing |= set(members) - listed
        for member, value in members.items():
            if inspect.isfunction(value):
                # `read` has a row of its own for its many options.
                calls = " ".join(span for span in spans if re.search(rf"\b{member}\(", span))
                shown = listed if value is bt.read else set(re.findall(r"\w+", calls))
                missing |= {f"{member}({p})" for p in parameters_of(value) - shown}
    assert not missing


def options_in(text):
    return set(re.findall(r"`(--?[a-z][a-z-]*)`", text))


def options_of(command):
    arguments = app[command].assemble_argument_collection()
    return {n for a in arguments if a.show for n in a.names if n.startswith("-")}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_reference_has_every_option(command):
    sections = re.split(r"(?m)^#+ ", (ROOT / "docs/cli.md").read_text("utf-8"))
    [own] = [section for section in sections if section.startswith(f"`{command} ")]
    shared = [section for section in sections if re.match(r"\w+ options\n", section)]
    options = options_of(command)
    assert options <= options_in(own + "".join(shared))
    assert options_in(own) <= options


def anchors_of(page):
    tokens = tokens_of(page)
    titles = (tokens[n + 1].content for n, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    broken = []
    for token in (child for block in tokens_of(page) for child in block.children or ()):
        link = token.attrs.get("href") or token.attrs.get("src")
        if link and not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(link)
    assert not broken
