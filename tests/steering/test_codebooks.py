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
    "lines.txt": "# Ours\nSport: goal, team, world cup\n\nCafé: no, migra*\n",
    "plain.json": json.dumps(BOOK),
    "twice.json": '{"Sport": ["goal"], "Café": "no, migra*", "Sport": ["team", "world cup"]}',
    "records.json": json.dumps({"topics": [{"name": k, "keywords": v} for k, v in BOOK.items()]}),
    "plain.yaml": "Sport:\n  - goal\n  - team\n  - world cup\nCafé: [no, migra*]\n",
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
        "Thema;Stichwörter\nSport;goal, team, world cup\nCafé;no, migra*\n",
        "Mot,Sujet\ngoal,Sport\nteam,Sport\nworld cup,Sport\nno,Café\nmigra*,Café\n",
        "Our codebook,\nSport,Café\ngoal,no\nteam,migra*\nworld cup,\n",
    ],
)
def test_titles_and_headings_in_any_language_are_told(tmp_path, text):
    (tmp_path / "book.csv").write_text(text, "utf-8")
    with pytest.warns(UserWarning, match="taken as (headings|a title)"):
        assert as_codebook(tmp_path / "book.csv") == BOOK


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
        ("a.csv", "", "empty"),
        ("a.json", '["goal", "team"]', "needs a name"),
        ("a.json", '{"Sport": ["goal",]}', "not valid JSON"),
        ("a.yaml", "Sport: [*ball]", "in quotes"),
        ("a.yaml", "Sport:\n  Golf: [tee]\nFood: [soup]", "topics within it"),
    ],
)
def test_a_bad_codebook_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(bt.InputError, match=cause):
        as_codebook(tmp_path / name)
