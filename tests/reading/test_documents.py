"""PDF and Word files, and passages of long documents."""

import io
import os
import shutil
import subprocess
import sys

import docx
import numpy as np
import pandas as pd
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from bayestopics import Corpus, InputError, read
from bayestopics.cli import main

LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"


def pdf(pages, trailer="", letters=""):
    """Each page is a list of (height, line). `letters` is the font's map to Unicode."""
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    mapped = f"/ToUnicode {3 + 2 * len(pages)} 0 R" if letters else ""
    font = f"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica{mapped}>>>>>>"
    for n, page in enumerate(pages):
        drawn = "\n".join(f"BT /F 11 Tf 72 {y} Td ({line}) Tj ET" for y, line in page)
        box = "/MediaBox[0 0 595 842]"
        objects.append(f"<</Type/Page/Parent 2 0 R{box}/Resources{font}/Contents {4 + 2 * n} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
    objects.append(f"<</Length {len(letters)}>>\nstream\n{letters}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = (
        f"trailer\n<</Root 1 0 R/Size {len(objects) + 1}{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    )
    return (body + table + end).encode()


def page(number, *lines):
    body = [(760 - 14 * n, line) for n, line in enumerate(lines)]
    return [*body, (800, "Quarterly Bulletin"), (40, f"Page {number} of 3")]


def word(*paragraphs):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Quarterly Bulletin"
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    return document


def saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


REPORT = pdf(
    [
        page(1, "The well-known river has sedi-", "ment, and is well-", "known for pre-", "and"),
        page(2, "late floods in the moun-"),
        page(3, "tains."),
    ]
)


def test_a_pdf_has_whole_words_and_no_running_headers(save):
    corpus = read(save("report.pdf", REPORT))
    assert (corpus.ids, " ".join(corpus.excerpts[0].split())) == (
        ["report.pdf"],
        "The well-known river has sediment, and is well-known for pre- and "
        "late floods in the mountains.",
    )


def test_a_body_that_recurs_is_no_header(save, bags):
    form = pdf([page(n, *["red fox"] * 9) for n in range(3)])
    assert bags(read(save("form.pdf", form))) == [{"red": 27, "fox": 27}]


def test_a_word_file_gives_its_tables_and_accepted_changes(save):
    document = word("red fox")
    document.add_table(1, 2).rows[0].cells[1].text = "blue hen"
    changes = "<w:ins><w:r><w:t>owl</w:t></w:r></w:ins><w:del><w:r><w:delText>cat</w:delText></w:r>"
    runs = f"<w:r><w:t>barn</w:t><w:tab/></w:r>{changes}</w:del><w:r><w:t>s</w:t></w:r>"
    document.element.body.append(parse_xml(f"<w:p {nsdecls('w')}>{runs}</w:p>"))
    text = read(save("no-suffix", saved(document))).excerpts[0]
    assert text.split() == ["red", "fox", "blue", "hen", "barn", "owls"]


BAD = {
    "scan.pdf": (pdf([[], []]), "a scan with no text"),
    "locked.pdf": (pdf([page(1, "secret")], LOCK), "locked by a password"),
    "cut.pdf": (REPORT[:200], "a damaged PDF"),
    "locked.docx": (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "locked by a"),
    "old.doc": (b"\xd0\xcf\x11\xe0", "an old Word file"),
    "cut.docx": (saved(word("fox"))[:999], "a damaged or unusual Word"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_file_that_gives_no_text_is_refused_by_name(save, name):
    with pytest.raises(InputError, match=f"{name} is {BAD[name][1]}"):
        read(save(name, BAD[name][0]))


@pytest.fixture
def folder(save, tmp_path):
    for name, (content, _) in BAD.items():
        save(f"in/{name}", content)
    save("in/a/report.pdf", REPORT)
    save("in/b/memo.docx", saved(word("red fox")))
    save("in/b/note.txt", "blue hen")
    return tmp_path / "in"


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_folder_reads_its_documents_and_names_the_rest(folder, packing):
    corpus = read(shutil.make_archive(folder, packing, folder) if packing else folder)
    assert corpus.ids == ["a/report.pdf", "b/memo.docx", "b/note.txt"]
    assert corpus.excerpts[1:] == ["red fox", "blue hen"]
    assert all(name in str(corpus.summary) for name in BAD)


def test_a_missing_extra_says_what_to_install(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    for given_as in (folder, folder / "a" / "report.pdf"):
        with pytest.raises(InputError, match=r'pip install "bayestopics\[documents\]"$'):
            read(given_as)


def test_passages_keep_their_parents_id_and_columns(folder, small_batches):
    texts = ["Red fox runs. Blue hen pecks corn.\n\nOld owl hoots.", "", "Wet cat."]
    corpus = read(pd.DataFrame({"text": texts, "year": [1, 2, 3]}, list("abc")), split=7)
    assert corpus.excerpts == ["Red fox runs. Blue hen pecks corn.", "Old owl hoots.", *texts[1:]]
    assert (corpus.ids, list(corpus.index)) == (["a#1", "a#2", "b#1", "c#1"], list("aabc"))
    columns = {"year": [1, 1, 2, 3], "passage": [1, 2, 1, 1], "parent": list("aabc")}
    assert corpus.metadata.to_dict("list") == columns
    files = read(folder, split=10, out=folder.parent / "x.corpus")
    assert files.ids[:2] == ["a/report.pdf#1", "a/report.pdf#2"]
    assert files.metadata.loc[1, ["parent", "label"]].tolist() == ["a/report.pdf", "a"]


@given(st.text("ab .\n猫。", max_size=80), st.integers(1, 9))
def test_passages_lose_nothing_and_keep_to_their_size(text, most):
    passages = read([f"fox {text}"], split=most, language="en").excerpts
    assert "".join("".join(passages).split()) == "".join(f"fox {text}".split())
    assert all(0 < len(passage.split()) <= most for passage in passages)


def test_token_lists_are_split_and_counts_are_not():
    corpus = Corpus.from_texts([list("abcdefg"), []], split=3)
    assert corpus.lengths.tolist() == [2, 2, 3, 0]
    with pytest.raises(InputError, match="already counted"):
        read(corpus, split=3)
    with pytest.raises(InputError, match="not 0"):
        read(["fox"], split=0)


@pytest.mark.parametrize(("option", "expected"), [(["--split"], 2), (["--split", "100"], 4)])
def test_wrapped_text_is_split_as_one_document(save, tmp_path, option, expected):
    book, out = save("book.txt", "the red fox ran over the hill to the old\n" * 40), tmp_path / "x"
    main(["prepare", str(book), "-o", str(out), *option])
    assert read(out).metadata["parent"].tolist() == ["book.txt"] * expected


def test_word_rejoins_a_word_across_a_line_break(tmp_path):
    (document := docx.Document()).add_paragraph("inter-\nnational treaty")
    document.save(tmp_path / "a.docx")
    assert read(tmp_path / "a.docx").vocabulary == ["international", "treaty"]


def test_own_embeddings_go_with_passages():
    frame = pd.DataFrame({"text": ["Red fox. Blue hen.", "Old owl. Wet dog."]}, index=[7, 3])
    by_passage = pd.DataFrame(np.eye(4), index=["3#1", "3#2", "7#1", "7#2"])
    by_parent = pd.DataFrame(np.eye(2), index=[3, 7])
    for own, expected in ((by_passage, [2, 3, 0, 1]), (by_parent, [1, 1, 0, 0])):
        assert read(frame, split=2, embeddings=own).embeddings.argmax(1).tolist() == expected
    with pytest.raises(InputError, match="2 rows, and the documents are split into 4 passages"):
        read(frame, split=2, embeddings=np.eye(2))


def test_word_gives_no_hidden_text_and_no_prompts(save):
    document = word()
    document.styles.add_style("Aside", 2).font.hidden = True
    document.styles.add_style("Remark", 2).base_style = document.styles["Aside"]
    runs = [
        "<w:pPr><w:rPr><w:vanish/></w:rPr></w:pPr><w:r><w:t>red</w:t></w:r>",
        "<w:r><w:ptab/><w:t>fox </w:t></w:r>",
        "<w:r><w:rPr><w:vanish/></w:rPr><w:t>secret</w:t></w:r><w:r><w:t>hen </w:t></w:r>",
        '<w:r><w:rPr><w:rStyle w:val="Remark"/></w:rPr><w:t>styled</w:t></w:r>',
        '<w:r><w:rPr><w:rStyle w:val="Aside"/><w:vanish w:val="0"/></w:rPr><w:t>owl </w:t></w:r>',
        "<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:r><w:t>Choose an item</w:t></w:r></w:sdt>",
        "<w:sdt><w:sdtPr/><w:sdtContent><w:r><w:t>cat</w:t></w:r></w:sdtContent></w:sdt>",
    ]
    document.element.body.append(parse_xml(f"<w:p {nsdecls('w')}>{''.join(runs)}</w:p>"))
    text = read(save("form.docx", saved(document))).excerpts[0]
    assert text.split() == ["red", "fox", "hen", "owl", "cat"]


def test_a_body_embedded_in_a_word_file_is_not_lost_in_silence(save):
    (document := word("Cover")).element.body.append(parse_xml(f"<w:altChunk {nsdecls('w')}/>"))
    with pytest.raises(InputError, match="another file embedded: open it in Word"):
        read(save("report.docx", saved(document)))


@pytest.mark.slow
@pytest.mark.parametrize("preamble", ["", r"\usepackage[T1]{fontenc}", r"\pdfmapfile{}"])
def test_accents_and_ligatures_of_latex_make_whole_words(save, preamble):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("BAYESTOPICS_REQUIRE_ALL") else pytest.skip)("no pdflatex")
    text = "École française, naïve maître, cœur, ÇA, Über größere Äpfel, Dvořák, fluid staff office"
    body = rf"\pagestyle{{empty}}\begin{{document}}{text}\\find\end{{document}}"
    path = save("paper.tex", rf"\documentclass{{article}}{preamble}{body}")
    subprocess.run(["pdflatex", "-interaction=batchmode", path.name], cwd=path.parent, check=True)
    assert read(path.with_suffix(".pdf")).excerpts[0].split() == [*text.split(), "find"]


def test_the_two_letters_of_an_arabic_ligature_keep_their_order(save):
    letters = "<41> <0645> <42> <06440627> <43> <0633> <44> <0644> <45> <0627>"
    path = save("a.pdf", pdf([[(700, "ABCDE")]], letters=f"5 beginbfchar {letters} endbfchar"))
    assert read(path).excerpts == ["السلام"]


def test_a_pdf_of_garbage_is_named_and_a_list_of_words_is_not(save):
    line = "the council reviewed the budget for schools and housing with the public"
    shifted = "".join(letter if letter == " " else chr(ord(letter) - 29) for letter in line)
    path = save("in/garbled.pdf", pdf([page(1, *[shifted] * 3)]))
    with pytest.raises(InputError, match=r"garbled\.pdf is a PDF file whose fonts give garbled"):
        read(path)
    save("in/list.pdf", pdf([page(1, *["NHS budgets, schools, strengths, housing, roads"] * 9)]))
    corpus = read(path.parent)
    assert corpus.ids == ["list.pdf"]
    assert "garbled.pdf" in str(corpus.summary)
