"""A codebook means the same in every form that people keep it in."""

import json

import pandas as pd
import pytest

import bayestopics as bt
from bayestopics.reading.codebook import as_codebook

BOOK = {"Sport": ["goal", "team", "world cup"], "Café": ["no", "migra*"]}
FORMS = {
    "long.csv": "topic,keyword\nSport,goal\nSport,team\nCafé,no\nsport. ,world cup\nCafé,migra*\n",
    "bare.csv": "Sport,goal\nSport,team\nSport,world cup\nCafé,no\nCafé,migra*\n",
    "turned.csv": "Word;Note;Theme\ngoal;x;Sport\nteam;;Sport\nworld cup;;Sport\nno;;Café\n"
    "migra*;a pattern;Café\n",
    "outline.csv": "Our codebook,\n,\nCategory,Terms\nSport,goal\n,team\n,world cup\nCafé,no\n"
    ",migra*\n",
    "cells.csv": 'Code,Name,Keywords\n1,Sport,"goal, team, world cup"\n2,Café,no; migra*\n',
    "bare-cells.tsv": "Sport\tgoal, team, world cup\nCafé\tno, migra*\n",
    "columns.csv": "Sport,Café\ngoal,no\nteam,migra*\nworld cup,\n",
    "again.csv": "Sport,Café\ngoal,no\nteam,migra*\nworld cup,\ngoal,\n",
    "indexed.csv": ",Sport,Café\n0,goal,no\n1,team,migra*\n2,world cup,\n",
    "rows.csv": "Sport,goal,team,world cup\nCafé,no,migra*\n",
    "headed.csv": "topic,keyword1,keyword2,keyword3\nSport,goal,team,world cup\nCafé,no,migra*,\n",
    "german.csv": "Thema;Definition;Stichwörter\nSport;Spiele;goal, team, world cup\n"
    "Café;Orte;no, migra*\n",
    "described.csv": "Issue,Definition,Keywords (with commas)\n"
    'Sport,Games,"goal, team, world cup"\nCafé,Places,"no, migra*"\n',
    "signed.csv": "Codebook,March,\ntopic,label,keywords\n1,Sport,goal; team; world cup\n"
    "2,Café,no; migra*\n",
    "printed.csv": "topic,words\nSport,\"['goal', 'team', 'world cup']\"\nCafé,• no; • migra*\n",
    "gap.csv": "Sport,Café\ngoal,no\n,migra*\nteam,\nworld cup,\n",
    "margin.csv": "Theme,Sport,Café\nKeywords,goal,no\n,team,migra*\n,world cup,\n",
    "numbered.csv": "#,Sport,Café\n1,goal,no\n2,team,migra*\n3,world cup,\n",
    "blocks.txt": "Sport:\n- goal\n- team\n- world cup\n\nCafé = no, migra*\n",
    "titled.json": json.dumps(
        {"title": "Ours", "themes": [{"code": k[0], "name": k, "words": BOOK[k]} for k in BOOK]}
    ),
    "lines.txt": "# Ours\nSport: goal, team, world cup\n\nCafé: no, migra*\n",
    "plain.json": json.dumps(BOOK),
    "twice.json": '{"Sport": ["goal"], "Café": "no, migra*", "Sport": ["team", "world cup"]}',
    "records.json": json.dumps({"topics": [{"name": k, "keywords": v} for k, v in BOOK.items()]}),
    "plain.yaml": "Sport:\n  - goal\n  - team\n  - world cup\nCafé: [no, migra*]\n",
    "noted.json": json.dumps({"_comment": "Second draft"} | BOOK),
    "rich.yml": "Sport:\n  about: games\n  keywords: [goal, team, world cup]\nCafé: no, migra*\n",
}


@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_codebook(tmp_path, name, saved):
    (tmp_path / name).write_text(FORMS[name], saved, newline="\n" if saved == "utf-8" else "\r\n")
    assert list(as_codebook(tmp_path / name).items()) == list(BOOK.items())


@pytest.mark.parametrize(
    "text",
    [
        "Sport,Café,Notes\ngoal,no,from the pilot\nteam,migra*,\nworld cup,,\n",
        "Sport,goal,checked\nSport,team,\nSport,world cup,\nCafé,no,why?\nCafé,migra*,\n",
        "Onderwerp;Trefwoorden\nSport;goal, team, world cup\nCafé;no, migra*\n",
        "Mot,Sujet\ngoal,Sport\nteam,Sport\nworld cup,Sport\nno,Café\nmigra*,Café\n",
        "Our codebook,\nSport,Café\ngoal,no\nteam,migra*\nworld cup,\n",
    ],
)
def test_titles_notes_and_headings_in_any_language_are_told(tmp_path, text):
    (tmp_path / "book.csv").write_text(text, "utf-8")
    with pytest.warns(UserWarning, match="taken as (headings|a title|notes)"):
        assert as_codebook(tmp_path / "book.csv") == BOOK


def test_a_table_that_reads_both_ways_says_which_was_taken(tmp_path):
    (tmp_path / "book.csv").write_text("sport,goal,team\nfood,soup,bread\n")
    with pytest.warns(UserWarning, match="names are taken to be 'sport', 'goal', 'team'. If"):
        as_codebook(tmp_path / "book.csv")


def test_a_comma_parts_names_only_where_each_part_is_a_topic(tmp_path):
    book = {"Law, order": ["court", "ban"], "Sport": ["goal", "ban"], "Food": ["ban", "soup"]}
    pd.DataFrame(book).to_csv(tmp_path / "wide.csv", index=False)
    (tmp_path / "long.csv").write_text(
        'word,theme\ncourt,"Law, order"\nban,"Law, order"\ngoal,Sport\nban,"Sport, Food"\nsoup,Food'
    )
    assert as_codebook(tmp_path / "wide.csv") == as_codebook(tmp_path / "long.csv") == book


def test_a_workbook_may_be_long_or_wide_and_have_other_sheets(tmp_path):
    wide = pd.DataFrame({name: pd.Series(words) for name, words in BOOK.items()})
    wide.to_excel(tmp_path / "wide.xlsx", index=False)
    with pd.ExcelWriter(tmp_path / "long.xlsx") as book:
        wide.to_excel(book, sheet_name="Draft")
        wide.melt(var_name="Topic", value_name="Seed word").to_excel(book, sheet_name="Keywords")
    assert as_codebook(tmp_path / "wide.xlsx") == as_codebook(tmp_path / "long.xlsx") == BOOK


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "topic,keyword\nSport,goal\nFood,\n", "'Food' has no keyword"),
        ("a.csv", "topic,keyword\n,goal\n", "needs a name"),
        ("a.csv", "word,theme\ngoal,Sport\nsoup,\n", "needs a name"),
        ("a.csv", "keyword,Sport,Food\ngoal,x,\nsoup,,x\n", "unclear which"),
        ("a.csv", "", "empty"),
        ("a.md", "# Sport\n- goal\n", "save the codebook as"),
        ("a.json", '["goal", "team"]', "needs a name"),
        ("a.json", '{"Sport": ["goal",]}', "not valid JSON"),
        ("a.yaml", "goal: Sport\nteam: Sport\nsoup: Food\nbun: Food", "If 'Sport' is a topic"),
        ("a.yaml", "Sport: [*ball]", "in quotes"),
        ("a.yaml", "Sport:\n  Golf: [tee]\nFood: [soup]", "topics within it"),
    ],
)
def test_a_bad_codebook_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(bt.InputError, match=cause):
        as_codebook(tmp_path / name)


LAUGHS = "".join(f"  - &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
TOO_LARGE = {
    "lines.yaml": lambda: "A:\n" + "  - word\n" * 600_000,
    "list.yaml": lambda: f"a: &a [{'[],' * 1000}x]\n" + "b: *a\n" * 1000,
    "text.yaml": lambda: f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]",
    "laughs.yaml": lambda: f"- - &a0 [x]\n{LAUGHS}",
    "blank.json": lambda: json.dumps({"A": [""] * 600_000}),
    "name.txt": lambda: f"{'x' * 1_000_000}: a\n" + "b\n" * 100,
    "ragged.csv": lambda: "a," * 1000 + "\nb" * 1000,
    "bytes.txt": lambda: "A: " + "x" * 20_000_000,
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_codebook_past_the_limit_is_refused_however_small_its_file(tmp_path, name):
    (tmp_path / name).write_text(TOO_LARGE[name]())
    with pytest.raises(bt.InputError, match=f"{name}: too large for a codebook"):
        as_codebook(tmp_path / name)


def test_aliases_are_read_and_deep_nesting_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("A: &both [x, y]\nB: *both")
    assert as_codebook(tmp_path / "a.yaml") == {"A": ["x", "y"], "B": ["x", "y"]}
    (tmp_path / "a.yaml").write_text("- " * 200_000)
    with pytest.raises(bt.InputError, match="nested"):
        as_codebook(tmp_path / "a.yaml")


def test_the_end_of_a_long_table_is_read(tmp_path):
    (tmp_path / "a.csv").write_text("topic,keyword\nA,b\n" + "A,\n" * 200_000 + "Z,z")
    assert as_codebook(tmp_path / "a.csv") == {"A": ["b"], "Z": ["z"]}
