"""Small packed files that would load as gigabytes."""

import io
import tracemalloc
import zipfile
import zlib

import docx
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bayestopics import InputError, read


def repacked(office_file, parts):
    office_file.save(original := io.BytesIO())
    with zipfile.ZipFile(original) as archive:
        return zipped({name: archive.read(name) for name in archive.namelist()} | parts)


def zipped(parts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


def word(markup):
    body = f'<document xmlns="w"><body><p><r><t>red fox</t></r></p>{markup}</body></document>'
    return repacked(docx.Document(), {"word/document.xml": body})


def excel(rows, shared="", size=""):
    top = '<row r="1"><c r="A1" t="inlineStr"><is><t>text</t></is></c></row>'
    sheet = f"<worksheet>{size}<sheetData>{top}{rows}</sheetData></worksheet>"
    parts = {
        "xl/worksheets/sheet1.xml": sheet,
        "xl/sharedStrings.xml": f"<sst><si><t>{shared}</t></si></sst>",
    }
    return repacked(openpyxl.Workbook(), parts)


def open_document():
    cell = (
        '<table-cell t:number-columns-repeated="1000" t:value-type="string"><p>fox</p></table-cell>'
    )
    row = f'<table-row t:number-rows-repeated="90000">{cell}</table-row>'
    return zipped({"mimetype": "", "content.xml": f'<table xmlns="t" xmlns:t="t">{row}</table>'})


def pdf():
    drawing = zlib.compress(b"0 0 1 1 re f\n" * 2_000_000)
    return b"%PDF-1.4\n1 0 obj\n<</Filter/FlateDecode>>\nstream\n" + drawing + b"\nendstream"


def parquet():
    with pq.ParquetWriter(packed := io.BytesIO(), pa.schema({"text": pa.string()})) as writer:
        for _ in range(70):
            writer.write_table(pa.table({"text": pa.nulls(2**20, pa.string())}))
    return packed.getvalue()


PAST_THE_LIMIT = {
    "paragraphs.docx": lambda: word("<p/>" * 1_100_000),
    "stray.xlsx": lambda: excel('<row r="90000"><c r="ALL90000"><v>1</v></c></row>'),
    "copies.xlsx": lambda: excel('<row><c t="s"><v>0</v></c></row>' * 50_000, "fox " * 8000),
    "repeats.ods": open_document,
    "drawing.pdf": pdf,
    "blanks.parquet": parquet,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_THE_LIMIT)
def test_what_would_load_past_the_limit_is_refused(save, name):
    with pytest.raises(InputError, match=f"{name}.* past the limit"):
        read(save(name, PAST_THE_LIMIT[name]()))


def test_a_word_file_takes_no_memory_for_its_markup(save):
    read(save("plain.docx", word("")))
    path = save("marked.docx", word(f'<r a="{"b" * 1000}"/>' * 30_000))
    tracemalloc.start()
    corpus, (_, peak) = read(path), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert corpus.excerpts == ["red fox"]
    assert peak < 10e6  # The markup has 30 MB.


def test_a_sheet_is_as_large_as_its_filled_cells(save):
    rows = '<row r="2"><c r="A2" t="s"><v>0</v></c></row><row r="900000"><c r="XFD900000"/></row>'
    path = save("a.xlsx", excel(rows, "red fox", '<dimension ref="A1:XFD900000"/>'))
    assert read(path).excerpts == ["red fox"]
