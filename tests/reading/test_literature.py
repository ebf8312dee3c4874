"""Exports of references: the title and the abstract are the text, and nothing else is."""

import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayestopics import InputError, read

FILES = {
    "a.ris": """Provider: A Library

1.
TY  - JOUR
AU  - Lee, A.
AU  - Roy, B.
T1  - Owls at
night
Y1  - 2019/05//
JF  - Birds
N2  - Barn owls hunt 50% of the café voles.
N2  - Hawks watch. © 2019 Some Press. All rights reserved.
KW  - raptor
prey
ER  -
NL  - Brds

Link to the full text: somewhere

TY  - BOOK
TI  - Wrens
PY  - 2021
AB  - [No abstract available]
ER  -
""",
    "b.nbib": """
PMID- 101
DP  - 2019 May
TI  - Owls at
      night
AB  - Barn owls hunt 50% of the café voles.
      Hawks watch.
CI  - Copyright Some Press.
FAU - Lee, A.
FAU - Roy, B.
JT  - Birds

PMID- 102
DP  - 2021
BTI - Wrens
""",
    "c.ciw": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Lee, A.
   Roy, B.
TI Owls at
   night
SO Birds
ID RAPTOR
AB Barn owls hunt 50% of the café voles.
   Hawks watch. (C) 2019 Some Press.
PY 2019
UT WOS:1
ER

PT B
TI Wrens
EA JAN 2021
UT WOS:2
ER

EF
""",
    "d.tsv": "PT\tAU\tTI\tSO\tID\tAB\tPY\tUT\n"
    'J\tLee, A.; Roy, B.\t"Owls" at night\tBirds\tRAPTOR\t'
    "Barn owls hunt 50% of the café voles. Hawks watch.\t2019\tWOS:1\t\n"
    'B\t\t"Wrens\t\t\t\t2021\tWOS:2\t\n',
    "e.bib": r"""Scopus
EXPORT DATE: 1 May 2024

@string{b = {Birds}}
@ARTICLE{Lee 2019,
  Author = {Lee, A.; Roy, B.}, Title = {{O}wls at \mbox{night}}, journal = b, year = 2019,
  abstract = "\textit{Barn} owls hunt 50% of the caf{\'e}~voles.
    Hawks $watch$.",
}
@comment{not a record}
@book{Lee 2019, title = {Wrens}, date = {2021-03}}
""",
}
BAGS = [
    {"owls": 2, **dict.fromkeys(["night", "barn", "hunt", "café", "voles", "hawks", "watch"], 1)},
    {"wrens": 1},
]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_an_export_is_known_by_its_content(save, bags, name, encoding, end):
    corpus = read(save("saved.txt", FILES[name].replace("\n", end), encoding), language="en")
    assert bags(corpus) == BAGS
    columns = corpus.metadata[["year", "journal", "authors"]].to_numpy().tolist()
    assert columns == [["2019", "Birds", "Lee, A.; Roy, B."], ["2021", "", ""]]
    assert "no abstract in 1 of 2" in str(corpus.summary)


def test_exports_of_all_kinds_are_joined_whatever_their_names(save, bags, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in FILES.items():
            archive.write(save(f"in/{name[0]}.txt", content), f"{name[0]}.txt")
    for given_as in ("in", "all.zip", "in/*.txt"):
        assert bags(read(tmp_path / given_as, language="en")) == BAGS * len(FILES)
    assert read(tmp_path / "in/[bc].txt").ids == ["101", "102", "WOS:1", "WOS:2"]


def test_a_field_may_be_named_by_its_tag(save):
    corpus = read(save("a.txt", FILES["d.tsv"]), text="AB", id="UT")
    assert (corpus.lengths.tolist(), corpus.ids) == ([7, 0], ["WOS:1", "WOS:2"])
    assert corpus.metadata["PY"].tolist() == ["2019", "2021"]
    saved_again = read(save("a.csv", "TI,ID,AB,UT\nred fox,KEY,old owl,W1\nhen,KEY,cat,W2\n"))
    assert (saved_again.lengths.tolist(), saved_again.ids) == ([4, 2], ["W1", "W2"])


def test_latex_gives_whole_words(save):
    title = r"Garc\'{\i}a \v{S}koda Fran\c cois na\"ive Bj{\o}rn $\alpha$-helix R\&D"
    corpus = read(save("a.bib", "@misc{k, title = {" + title + "}}"))
    assert corpus.excerpts == ["García Škoda François naïve Bjørn α-helix R&D"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.ris", "from line 20 does not end"), ("c.ciw", "from line 16"), ("e.bib", "line 11")],
)
def test_a_cut_off_export_is_refused_with_its_line(save, name, message):
    with pytest.raises(InputError, match=message):
        read(save(name, FILES[name][: FILES[name].index("Wrens")]))


LAYOUTS = {
    "ris": ("TY  - JOUR\n", "TI  - ", "\n", "ER  - \n"),
    "medline": ("PMID- 1\n", "TI  - ", "\n      ", "\n"),
    "wos": ("PT J\n", "TI ", "\n   ", "ER\n"),
}
LINES = st.lists(
    st.from_regex(r"[a-zé][a-zA-Z\"-]{0,4}( ER| TI  - x)?", fullmatch=True), min_size=1
)


@pytest.mark.parametrize("format", LAYOUTS)
@given(st.lists(LINES, min_size=1, max_size=3))
def test_a_wrapped_value_comes_out_whole(tmp_path_factory, format, titles):
    start, tag, wrap, end = LAYOUTS[format]
    path = tmp_path_factory.getbasetemp() / "wrapped.txt"
    titles = [["owl", *lines[:9]] for lines in titles]
    path.write_text("".join(f"{start}{tag}{wrap.join(t)}\n{end}" for t in titles), "utf-8")
    assert read(path, language="en").excerpts == list(map(" ".join, titles))


@given(st.sampled_from(sorted(FILES)), st.integers(0, 400), st.text('{}"@\\\n\t -ER', max_size=4))
def test_a_garbled_export_is_read_or_refused(tmp_path_factory, name, at, noise):
    path, at = tmp_path_factory.getbasetemp() / name, at % len(FILES[name])
    path.write_text(FILES[name][:at] + noise + FILES[name][at + 1 :], "utf-8")
    try:
        outcome = len(read(path, language="en")) <= 3
    except InputError as error:
        outcome = name in str(error)
    assert outcome


def test_bibtex_has_comments_strings_and_inheritance(save):
    content = r"""@string{Acta = "Acta " # {Vulpina}}
%@article{withdrawn,
% title = {Old hen}}
@article{a, title = "Red " # {fox #1}, % 5" of {unbalanced
% abstract = {A draft},
  abstract = {Up by 5
% in \textcolor{blue}{spring} \cite[p. 3]{key99}, see \href{http://a.org}{maps}},
  journal = ACTA # " Nova", year = 2020}
@incollection{b, title = {Barn owl}, crossref = {Birds}}
@book{birds, title = {All birds}, abstract = {A guide}, year = 1999}
"""
    corpus = read(save("a.bib", content))
    first = "Red fox #1\n\nUp by 5 % in spring , see maps"
    assert corpus.excerpts == [first, "Barn owl", "All birds\n\nA guide"]
    assert corpus.metadata["year"].tolist() == ["2020", "1999", "1999"]
    assert corpus.metadata["journal"].tolist() == ["Acta Vulpina Nova", "All birds", ""]


def test_an_entry_in_round_brackets_keeps_its_per_cent_signs(save):
    content = "@article(a, title = {Up by 5 % in spring},\n% abstract = {A draft},\n year = 2020)\n"
    assert read(save("a.bib", content)).excerpts == ["Up by 5 % in spring"]


def test_bt_is_the_title_of_a_book_and_not_of_a_chapter(save):
    content = "TY  - BOOK\nBT  - Foxes\nER  - \nTY  - CHAP\nTI  - Owls\nBT  - Birds\nER  - \n"
    corpus = read(save("a.ris", content))
    assert (corpus.excerpts, list(corpus.metadata["journal"])) == (["Foxes", "Owls"], ["", "Birds"])


def test_medlines_own_remarks_are_no_text(save):
    content = (
        "PMID- 1\nTI  - [Not Available].\nTT  - Le renard.\n\n"
        "PMID- 2\nTI  - Owls.\nAB  - They hunt.(ABSTRACT TRUNCATED AT 400 WORDS)\n"
    )
    assert read(save("a.nbib", content)).excerpts == ["Le renard.", "Owls.\n\nThey hunt."]


@pytest.mark.parametrize(
    ("names", "notice"),
    [
        (("Title", "Abstract"), "© 2021 Example Press. All rights reserved."),
        (("Article Title", "Abstract"), "[ABSTRACT FROM AUTHOR] Copyright of Acta is not ours."),
        (("Title", "Abstract"), "Published by Elsevier B.V."),
        (("Title", "Abstract Note"), "(PsycInfo Database Record (c) 2020 APA)"),
    ],
)
def test_references_in_a_table_get_what_ris_gets(tmp_path, names, notice):
    abstracts = [f"They hunt at night. {notice}", "[No abstract available]"]
    frame = pd.DataFrame({names[0]: ["Red foxes", "Barn owls"], names[1]: abstracts, "Year": 2020})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    for table in (frame, tmp_path / "a.csv", tmp_path / "a.xlsx"):
        corpus = read(table)
        assert corpus.excerpts == ["Red foxes\n\nThey hunt at night.", "Barn owls"]
        assert "publishers' notices" in str(corpus.summary)
        assert read(table, text=names[1]).excerpts == ["They hunt at night.", ""]
    whole = frame.assign(text=["The red fox hunts hens and owls by night. " * 9, "Owls hoot. " * 9])
    for name in ("text", "paper_text"):
        assert read(whole.rename(columns={"text": name})).recipe.columns == (name,)
