"""What survey tools, statistics programs and R write, and text that only looks like lines."""

import csv
import errno
import gzip
import io
import os
import re
import tarfile
import zipfile
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from scipy.io import savemat

from bayestopics import Corpus, InputError, read
from bayestopics.cli import main

TEXTS = [
    "The delivery was late and the box was damaged",
    "Great coffee and friendly staff in a quiet room",
    "My laptop battery died after two hours of use",
    "The train was delayed again early this morning",
]


def rows(pattern, gap="\n"):
    return "".join(pattern.format(n=n, text=text) + gap for n, text in enumerate(TEXTS, 1))


def workbook(path, grid, *merges):
    book = Workbook()
    for row in grid:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    book.save(path)
    return path


SURVEYS = {
    "monkey": "Respondent ID,Why?,Pets?,,,\n,Open-Ended Response,Cat,Dog,Hen,Other\n"
    + rows("{n},{text},Cat,,,"),
    "qualtrics": "StartDate,Q1\nStartdatum,Why?\n" + rows("2024-01-0{n},{text}"),
    "legacy": "V1,V2,Q1\nResponseID,ResponseSet,Why?\n" + rows("R_{n},Default,{text}"),
    "legacy view": "ResponseID,Q1\nResponseID,Why?\n{'ImportId': 'a'},{'ImportId': 'b'}\n"
    + rows("R_{n},{text}"),
    "trimmed": "Q1,Q2\nHow old are you?,Why?\n" + rows("3{n},{text}"),
}


@pytest.mark.parametrize("name", SURVEYS)
@pytest.mark.parametrize("text", [None, "why?"])
def test_the_extra_header_rows_of_surveys_are_no_documents(save, tmp_path, name, text):
    sheet = workbook(tmp_path / "a.xlsx", csv.reader(SURVEYS[name].splitlines()))
    for path in (save("a.csv", SURVEYS[name]), sheet):
        assert read(path, text=text).excerpts == TEXTS
    assert name != "monkey" or read(path).metadata["Pets? - Cat"].tolist() == ["Cat"] * 4


def test_merged_cells_fill_their_rows_and_a_merged_text_counts_once(tmp_path):
    grid = [[], ["", "Our survey"], ["", "text", "person", ""], ["", "", "group", "age"]]
    grid += [["", TEXTS[0], "North", 1], ["", TEXTS[1], "", 2], ["", "", "", 3], [], ["", "owl"]]
    grid = [[cell or None for cell in row] for row in grid]
    path = workbook(tmp_path / "a.xlsx", grid, "B2:D2", "B3:B4", "C3:D3", "C5:C8", "B6:B7")
    corpus = read(path)
    assert corpus.excerpts == [*TEXTS[:2], "", "owl"]
    assert corpus.metadata["person - group"].tolist() == ["North", "North", "North", ""]


def test_merged_cells_of_opendocument(tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    def cell(text, more=""):
        kind = f'office:value-type="string" {more}'
        return f"<table:table-cell {kind}><text:p>{text}</text:p></table:table-cell>"

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    grid = f'<table:table-row table:number-rows-repeated="2">{gap}</table:table-row>'
    grid += row(gap, cell("group"), cell("text"))
    grid += row(gap, cell("North", 'table:number-rows-spanned="2"'), cell(TEXTS[0]))
    grid += row(gap, "<table:covered-table-cell/>", cell(TEXTS[1]))
    grid += row(gap, "<table:table-cell/>", cell(TEXTS[2]))
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    spaces = " ".join(f'xmlns:{name}="{urn}:{name}:1.0"' for name in ("office", "table", "text"))
    sheet = f'<table:table table:name="a">{grid}</table:table>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:body {spaces}>{sheet}</office:body>")
    assert read(tmp_path / "a.ods").metadata["group"].tolist() == ["North", "North", ""]


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_statistics_files_give_labels_and_blanks(tmp_path, suffix):
    frame = pd.DataFrame({"id": [1.0, 2, 3, 4], "region": [1, 2, 7, np.nan], "q2": TEXTS})
    path, options = tmp_path / f"a.{suffix}", {"column_labels": [None, None, "Why?"]}
    if suffix == "xpt":
        pyreadstat.write_xport(frame, path, **options)
    else:
        options["variable_value_labels"] = {"region": {1: "North", 2: "South", 9: "Refused"}}
        if suffix == "sav":
            frame, options["missing_ranges"] = frame.fillna(9), {"region": [9]}
        getattr(pyreadstat, f"write_{suffix}")(frame, path, **options)
    corpus = read(path.rename(tmp_path / "no-suffix"), text="why?")
    assert (corpus.ids, corpus.excerpts) == (["1", "2", "3", "4"], TEXTS)
    regions = [1, 2, 7, pd.NA] if suffix == "xpt" else ["North", "South", "7", ""]
    assert corpus.metadata["region"].tolist() == regions
    path.write_bytes((tmp_path / "no-suffix").read_bytes()[:300])
    with pytest.raises(InputError, match=f"a.{suffix} is damaged"):
        read(path)


def test_a_header_that_crashes_the_library_is_refused(tmp_path):
    path, labels = tmp_path / "a.sav", {"region": {1: "North"}}
    frame = pd.DataFrame({"region": [1.0], "q": TEXTS[:1]})
    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    content = bytearray(path.read_bytes())
    content[180] = 79  # The labelled number now claims to be a string.
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"a\.sav is damaged"):
        read(path)


@pytest.mark.parametrize(("name", "gap"), [("a.txt", " "), ("a.txt", "\t"), ("a.csv", ";")])
def test_what_r_writes(save, name, gap):
    lines = ['"land"|"text"', *(f'"r{n}"|"NA"|"red fox"' for n in range(300))]
    lines += [r'"a"|NA|"a \"big\" hen in C:\new"', '"b"|"FR"|NA']
    corpus = read(save(name, "\n".join(lines).replace("|", gap)))
    assert (corpus.ids[-2:], corpus.excerpts[-2:]) == (["a", "b"], [r'a "big" hen in C:\new', ""])
    assert corpus.metadata["land"].tolist()[-3:] == ["NA", "", "FR"]


CELLS = st.lists(st.text('a ,;"\\\n|', max_size=8), min_size=1, max_size=6)


@given(CELLS, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_a_valid_csv_keeps_its_backslashes(tmp_path_factory, cells, separator, quoting):
    path, texts = tmp_path_factory.getbasetemp() / "valid.csv", [f"fox {cell}" for cell in cells]
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerows([["n", "text"], *enumerate(texts)])
    assert read(path, language="en").excerpts == texts


@pytest.mark.parametrize(
    "header", ['"","doc1","doc2","doc3"', ",1,2,3", "term,Ann,Bo,Cy", "a.txt,b.txt,c.txt"]
)
def test_a_table_of_terms_by_documents_is_turned_round(save, bags, header):
    path = save("a.csv", f"{header}\nfox,2,0,0\nhen,1,0,3\n")
    for corpus in (read(path), read(pd.read_csv(path, index_col=0))):
        assert bags(corpus) == [{"fox": 2, "hen": 1}, {}, {"hen": 3}]
    assert len(read(path, layout="wide")) == 2


def test_a_table_that_may_be_turned_says_so(save):
    path = save("a.csv", ",Ann,Bo,Cy\nfox,2,0,0\nhen,1,0,3\n")
    assert "--layout transposed" in str(read(path).summary)
    assert read(path, layout="transposed").ids == ["Ann", "Bo", "Cy"]


@pytest.mark.parametrize(
    "line", ["d{n} tag{n} {text}", "{name}\t{name}s\t{text}", "{n} {name} {text}"]
)
def test_mallet_lines_with_a_label_each(save, line):
    names = ["ash", "elm", "fir", "oak"]
    lines = [line.format(n=n, name=names[n], text=text) for n, text in enumerate(TEXTS)]
    assert read(save("a.txt", "\n".join(lines))).excerpts == TEXTS


def test_svmlight_says_where_its_ids_start(save, bags):
    stated, bare = save("a.svm", "# Column indices are zero-based\n0 1:2\n"), save("b.svm", "0 1:2")
    assert bags(read(stated, vocabulary=["hen", "fox"])) == [{"fox": 2}]
    assert "# zero-based" in str(read(bare, vocabulary=["hen", "fox"]).summary)


@pytest.mark.parametrize("counts", [[[2, 0, 1], [0, 5, 1]], [[2, 1, 1], [1, 3, 2], [4, 2, 2]]])
@pytest.mark.parametrize("words", [{}, {"V": np.array(list("abc"), object)}])
def test_a_dense_mat_of_three_words_is_not_triples(tmp_path, counts, words):
    savemat(tmp_path / "a.mat", {"X": counts, **words})
    assert read(tmp_path / "a.mat").counts.toarray().tolist() == counts


def test_labels_are_never_the_text(save):
    consent = "I have read the terms and I agree to take part in this study of shops"
    assert read(save("a.csv", "consent,why\n" + rows(consent + ",{text}"))).excerpts == TEXTS
    with pytest.raises(InputError, match="no column holds text"):
        read(save("b.csv", "id,when,side\n" + rows("a{n},1/{n}/24 9:00 AM,Left wing")))
    repeated = pd.DataFrame({"speech": TEXTS * 3, "party": ["a", "b"] * 6, "year": 2020})
    assert read(repeated).excerpts == TEXTS * 3


def test_repeated_ids_are_reported_across_batches(save, tmp_path, small_batches):
    path = save("a.csv", "id,text\n" + rows("a{n},{text}") * 2 + rows("b{n},{text}"))
    (note,) = [note for note in read(path, out=tmp_path / "x").notes if "Repeated" in note]
    assert "(4): 'a1', 'a2'" in note
    assert "Repeated" not in str(read(TEXTS).summary)


def test_archives_keep_their_names_and_their_linked_files(save, tmp_path):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("cafXX.txt", "red fox")
        archive.writestr("b.txt", "blue hen")
    unflagged = save("a.zip", buffer.getvalue().replace(b"XX", "é".encode()))
    assert read(unflagged).ids == ["b.txt", "café.txt"]
    os.link(save("in/a.txt", "red fox"), save("in/c.txt", "blue hen").with_name("b.txt"))
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "in", "in")
        assert archive.getmember("in/b.txt").islnk()
    assert read(tmp_path / "a.tgz").excerpts == ["red fox", "red fox", "blue hen"]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ('<?xml version="1.0"?>\n<all>\n' + rows("<doc>{text}</doc>") + "</all>", "XML"),
        (rows("<DOC>\n{text}\n</DOC>"), "XML"),
        ("<!DOCTYPE html>\n" + rows("<p>{text}</p>"), "HTML"),
        (rows("1/{n}/23, 9:0{n} PM - Ann Lee: {text}"), "chat log"),
        (rows("[0{n}.02.23, 09:00:00] Ann: {text}\nand more"), "chat log"),
        (rows("[09:0{n}] <ann> {text}"), "chat log"),
        (rows("Ann: {text}\nBo: no"), "chat log"),
        (rows("2023/3/{n} 下午9:15 - 小明: {text}"), "chat log"),
        (rows("[Ann] [오후 9:0{n}] {text}"), "chat log"),
        (rows("<ann> {text}"), "chat log"),
        (rows("Ann Lee  9:0{n} AM\n{text}\n"), "chat log"),
        (rows("[0{n}-Jan-23 09:10 PM] ann#1234\n{text}\n"), "chat log"),
        (rows("Ann, [0{n}.01.23 09:10]\n{text}\n"), "chat log"),
        (rows("RT Journal Article\nA1 Lee,A.\nT1 {text}\nYR 2020\n"), "RefWorks"),
        (rows("{{Reference Type}}: Thesis\n{{Title}}: {text}\n"), "list of fields"),
        (rows("<{n}>\nUI  - 12{n}\nTI  - {text}\n"), "Ovid"),
        ("| id | text |\n|---|---|\n" + rows("| {n} | {text} |"), "Markdown table"),
        ("% Ours\n@relation docs\n@data\n" + rows("'{text}',a"), "ARFF"),
        ("\\documentclass{article}\n" + rows("{text}"), "LaTeX"),
        (rows("# text = {text}\n1\tfox\tfox\tNOUN\t_\t_\t0\troot\t_\t_\n"), "CoNLL"),
        ("BEGIN:VCALENDAR\n" + rows("SUMMARY:{text}"), "calendar"),
        (rows("{{'id': {n}, 'text': '{text}'}}"), "Python"),
        (rows("  {n} of 4 DOCUMENTS\n\nLENGTH: 9 words\n\n{text}"), "news database"),
        (rows("{text}\nLoad-Date: May 1\nEnd of Document"), "news database"),
        (rows("{text}\n\nDocument FTFT000020200101eg110000{n}"), "news database"),
        (rows("09:0{n}:00\t From Ann Lee : {text}"), "chat log"),
        ("Saved today\n" + rows("09:0{n}\tAnn\t{text}\n09:0{n}\tBo\tyes\nand more"), "chat log"),
        (rows("%0 Journal Article\n%T {text}"), "EndNote"),
    ],
    ids=lambda value: value[:12],
)
def test_structured_text_is_refused_by_name(save, content, kind):
    path = save("a.txt", content)
    with pytest.raises(InputError, match=kind):
        read(path)
    assert len(read(path, format="lines", language="en")) == len(content.strip().splitlines())


@pytest.mark.parametrize(
    "line",
    [
        "<p><b>{text}</b></p>",
        "Re: {text}",
        "At 9:0{n} today: {text}",
        "RT @ann: {text}",
        "<user> {text}",
    ],
)
def test_lines_that_only_look_structured_are_read(save, line):
    assert len(read(save("a.txt", rows(line) * 3))) == 12


def test_a_slack_export_is_refused_with_a_way_out_that_works(save, tmp_path):
    save("slack/channels.json", '[{"id": "C1", "name": "general"}]')
    save("slack/users.json", '[{"id": "U1", "real_name": "Ann Lee"}]')
    save("slack/general/2024-01-01.json", '[{"user": "U1", "text": "red fox", "ts": "1.2"}]')
    with pytest.raises(InputError, match=r"Slack export.*FOLDER/\*/\*.json"):
        read(tmp_path / "slack")
    assert read(tmp_path / "slack/*/*.json", text="text").excerpts == ["red fox"]


@pytest.mark.parametrize("n_strays", [1, 5])
def test_stray_bytes_in_utf8_are_refused_with_their_line(save, n_strays):
    content = "text\nthe café is shut\n".encode() + b"the walker\x92s dog\n" * n_strays
    with pytest.raises(InputError, match=r"a\.csv, line 3, is not valid utf-8"):
        read(save("a.csv", content))


def test_a_stray_byte_long_before_the_first_accent_is_refused_too(save):
    content = b"text\nthe walker\x92s dog\n" + b"plain words\n" * 50_000 + "Привет\n".encode()
    with pytest.raises(InputError, match="line 2, is not valid utf-8"):
        read(save("a.csv", content))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Привет мир как дела сегодня", "cp1251"),
        ("我们今天去图书馆学习", "gbk"),
        ("今日は図書館で勉強します", "cp932"),
        ("the café is shut", "utf-16-le"),
        ("the café is shut", "cp1252"),
        ("Das Frühstück war köstlich und die Gäste zufrieden", "mac-roman"),
        ("La crème brûlée était très agréable", "mac-roman"),
        ("Obsługa była miła, a śniadanie świetne", "iso8859-2"),
        ("Завтрак был очень вкусный", "cp866"),
    ],
)
def test_one_foreign_line_among_many_plain_ones_tells_the_encoding(save, text, encoding):
    content = "text\n" + "plain words\n" * 8000 + f"{text}\n"
    assert read(save("a.csv", content, encoding), language="en").excerpts[-1] == text


def test_an_encoding_that_is_not_sure_is_asked_for(save):
    text = "We waited for an hour at the station, and then they sent the bill to José."
    path = save("a.csv", f"text\n{text}\n", "mac-roman")
    with pytest.raises(InputError, match=r"could be .*MacRoman.*--encoding"):
        read(path)
    assert read(path, encoding="MacRoman").excerpts == [text]
    assert read(save("b.csv", f"text\n{text}\n", "cp1252")).excerpts == [text]


def test_a_flood_of_blank_lines_is_refused(save, monkeypatch):
    monkeypatch.setattr("bayestopics.reading.source.MAX_BLANK_LINES", 1000)
    with pytest.raises(InputError, match="blank lines"):
        read(save("a.txt.gz", gzip.compress(b"fox\n" + b"\n" * 2000 + b"hen")))
    assert len(read(save("b.csv", "text\n" + "fox\n\n" * 2000))) == 2000


def test_damage_is_met_on_opening_and_not_after_a_fit(tmp_path):
    read(TEXTS, out=(path := tmp_path / "x.corpus"))
    content = bytearray(path.read_bytes())
    content[content.index(b"0/excerpts.json") + 30] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"x\.corpus is truncated or damaged"):
        read(path)


def test_a_full_disk_names_the_file(tmp_path, monkeypatch):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    monkeypatch.setattr("tempfile.TemporaryFile", fail)
    for write in (Corpus([[1]]).save, lambda path: read(TEXTS, out=path)):
        with pytest.raises(OSError, match=r"cannot write \S+/x\.corpus: No space"):
            write(tmp_path / "x.corpus")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("step", ["os.fsync", "pathlib.Path.write_bytes"])
def test_a_failed_export_names_the_users_file(save, tmp_path, monkeypatch, step):
    path = save("a.txt", rows("{text}"))
    monkeypatch.setattr(step, Mock(side_effect=OSError(errno.ENOSPC, "No space left on device")))
    with pytest.raises(SystemExit, match=re.escape(f"cannot write {tmp_path / 'x.mm'}: No space")):
        main(["prepare", str(path), "-o", str(tmp_path / "x.mm"), "--jobs", "1"])
    assert list(tmp_path.iterdir()) == [path]


def test_any_token_is_exported_and_gensim_opens_matrix_market(tmp_path):
    from gensim.corpora import MmCorpus

    corpus = Corpus([[2, 0, 1], [0, 0, 0], [0, 5, 1]], [" ", "a\nb", "a b"])
    corpus.export(tmp_path / "a.mm")
    assert list(MmCorpus(str(tmp_path / "a.mm"))) == [[(0, 2), (2, 1)], [], [(1, 5), (2, 1)]]
    assert read(tmp_path / "a.mm").vocabulary == ['" "', '"a\\nb"', "a b"]


@pytest.mark.parametrize(
    ("table", "note"),
    [
        ("{header}{body}Total,,10\n", "line 6: skipped a row of totals"),
        ("{header},,(kg)\n{body}", "line 2: skipped a row of units"),
        ("```csv\n{header}{body}```\n", "Text from"),
    ],
)
def test_rows_around_a_table_are_no_documents(save, table, note):
    content = table.format(header="id,text,weight\n", body=rows("{n},{text},{n}"))
    corpus = read(save("a.csv", content))
    assert (corpus.ids, corpus.excerpts) == (["1", "2", "3", "4"], TEXTS)
    assert note in str(corpus.summary)


def test_documents_that_resemble_units_and_totals_stay(save):
    content = "group,text,n\n,[deleted],\n" + rows("a,{text},{n}") + "Total,oil prices rise,3\n"
    assert len(read(save("a.csv", content))) == 6
