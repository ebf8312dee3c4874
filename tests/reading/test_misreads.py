"""Files as people really save them, which are easy to misread without a word of warning."""

import bz2
import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy.io import savemat

from bayestopics import InputError, memory_budget, read
from bayestopics.cli import main
from bayestopics.cli.outputs import protect_inputs
from bayestopics.corpus.lexicon.recipe import Recipe
from bayestopics.storage.codec import decode, encode
from bayestopics.storage.tables import write_table

TEXTS = [
    "The delivery was late and the box was damaged",
    "Great coffee and friendly staff in a quiet room",
    "My laptop battery died after two hours of use",
    "The train was delayed again early this morning",
]


def rows(pattern):
    return "".join(pattern.format(n=n, text=text) + "\n" for n, text in enumerate(TEXTS, 1))


RECORDS = [{"body": text} for text in TEXTS]
FILES = {
    "comma in title.csv": "Survey, spring\n\nid,remarks\n" + rows("{n},{text}"),
    "settings above.csv": "Report,Feedback\nBy,me\n\nid,who,remarks\n" + rows("{n},x,{text}"),
    "comments.csv": "# made by x, y, z\n# in May\nid,remarks\n" + rows("{n},{text}"),
    "long question.csv": "Region,Please tell us what you thought\n" + rows("North,{text}"),
    "title above one column.csv": "Our survey\n\ncomment\n" + rows("{text}"),
    "unnamed last columns.csv": "id,remarks,,,\n" + rows("{n},{text},x,y,z"),
    "label like a name.csv": rows("{n},review,{text}"),
    "ids and no header.tsv": rows("d{n}\t{text}"),
    "numbered list.txt": rows("{n}. the {text}"),
    "qualtrics.csv": 'Q1,Q2\nWho?,Why?\n"{""ImportId"":1}","{""ImportId"":2}"\n' + rows("x,{text}"),
    "full names.csv": "Name,Feedback\n" + rows("Ann Marie Smith,{text}"),
    "tweets.csv": "full_text,source\n" + rows("{text},<a href=x rel=y>Twitter for iPhone</a>"),
    "ratings.csv": "".join(f"q{n}," for n in range(60)) + "remarks\n" + rows("3," * 60 + "{text}"),
    "nested.json": json.dumps({"status": "ok", "response": {"docs": RECORDS}}),
    "message.json": json.dumps({"message": "all is well", "data": RECORDS}),
    "content.json": json.dumps({"content": RECORDS, "page": 1}),
    "few ids.json": json.dumps({f"d{n}": text for n, text in enumerate(TEXTS)}),
}


@pytest.mark.parametrize("name", FILES)
def test_every_document_is_read_and_nothing_else(save, name):
    corpus = read(save(name, FILES[name]), language="en")
    assert len(corpus) == len(TEXTS)
    assert all(map(str.endswith, corpus.excerpts, TEXTS))
    assert "label" not in corpus.metadata


def test_answers_that_look_like_names_are_kept(save):
    answers = ["phone call", "text", "word", "contact", "email"]
    assert read(save("a.csv", "\n".join(["contact", *answers]))).excerpts == answers


def test_blank_rows_among_the_records_make_no_title(save):
    content = "score,remarks\n\n1,good\n\nNA,fine\n\n" + "2,poor\n\n" * 5
    assert len(read(save("a.csv", content))) == 7


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("good food\nbad service\nnice view\n", "taken as the header: 'good food'"),
        ("id,text,label\n1,red fox,a\n2,old ow", "line 3 has fewer cells"),
        ("id,text\n1,red fox\nid,text\n2,old owl\n", "repeated"),
    ],
)
def test_the_summary_owns_up_to_a_guess(save, content, note):
    assert note in str(read(save("a.csv", content)).summary)


def test_stray_quotes_far_into_a_tsv_swallow_no_rows(save):
    path = save("a.tsv", "id\ttext\n" + "1\tred fox\n" * 300 + '2\t"old\n3\twet\n4\towl"\n')
    with pytest.raises(InputError, match="line 302"):
        read(path)
    assert (len(read(path, quote="none")), len(read(path, quote='"'))) == (303, 301)


def test_a_survey_is_not_a_table_of_counts(save):
    short = read(save("a.csv", "age,score,why\n31,4,price\n45,5,quality\n"))
    assert short.vocabulary == ["price", "quality"]
    seldom = "q1,q2,why\n" + "0,1,\n" * 30 + f"1,0,{TEXTS[0]}\n"
    assert "delivery" in read(save("b.csv", seldom)).vocabulary
    scale = "agree,why\n" + "Strongly agree,\n" * 30 + f"Agree,{TEXTS[0]}\n"
    assert "delivery" in read(save("c.csv", scale)).vocabulary


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("ids", [["paper"], ["article_id"], ["index", "doc_id"]])
def test_ids_that_are_numbers_are_not_counted_as_a_word(save, ids, as_frame):
    frame = pd.DataFrame({name: range(101, 107) for name in ids}).assign(cat=[0, 1] * 3, dog=2)
    corpus = read(frame if as_frame else save("a.csv", frame.to_csv(index=False)))
    assert (corpus.vocabulary, corpus.ids[0]) == (["cat", "dog"], "101")


def test_triples_with_no_header_are_a_long_table(save):
    assert read(save("a.csv", "1,7,2\n1,8,1\n2,7,4\n")).counts.toarray().tolist() == [
        [2, 1],
        [4, 0],
    ]


@pytest.mark.parametrize("as_frame", [False, True])
def test_an_id_column_keeps_its_own_name_too(save, as_frame):
    frame = pd.DataFrame({"ticket": ["007", "007"], "text": TEXTS[:2]})
    corpus = read(frame if as_frame else save("a.csv", frame.to_csv(index=False)), id="ticket")
    assert corpus.ids == corpus.metadata["ticket"].tolist() == ["007", "007"]


def test_a_new_table_is_read_from_the_columns_that_the_model_had(save):
    path = save("a.csv", "title,body,other\n" + rows("red fox,blue hen,{text}"))
    training = read(path, text="title,body")
    assert decode(Recipe, encode(training.recipe)).columns == ("title", "body")
    assert read(path, like=training).fingerprint == training.fingerprint
    assert read(save("b.csv", "note\nred hen\n"), like=training).lengths.tolist() == [2]


def test_a_short_sheet_is_not_passed_over_for_a_lookup_table(tmp_path):
    book = Workbook()
    for text in ["remarks", *TEXTS]:
        book.active.append([text])
    lookup = book.create_sheet("regions")
    for row in [("code", "name"), (1, "North")]:
        lookup.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="--table"):
        read(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", text="remarks").excerpts == TEXTS


def test_json_pages_and_a_record_with_a_list_of_its_own(save):
    pages = save("a.jsonl", (json.dumps({"data": RECORDS}) + "\n") * 2)
    assert read(pages, table="data").excerpts == TEXTS * 2
    article = json.dumps({"article": TEXTS[0], "authors": [{"name": "Ann Lee"}]})
    assert read(save("b.json", article)).excerpts == TEXTS[:1]


def test_files_beside_the_data_do_not_take_its_place(save, tmp_path):
    for n, text in enumerate(TEXTS):
        save(f"texts/{n}.txt", text)
        save(f"texts/{n}.json", '{"author": "Ann Lee"}')
    save("table/a.csv", "text\n" + rows("{text}"))
    save("table/empty.csv", "")
    save("table/notes.txt", "from May")
    save("table/codebook.txt", "one column")
    assert read(tmp_path / "texts").excerpts == read(tmp_path / "table").excerpts == TEXTS


@pytest.mark.parametrize("results", ["", "out/"])
@pytest.mark.parametrize("names", [["a.txt", "b.txt"], ["a.csv"]])
def test_earlier_results_in_the_input_folder_are_skipped(save, tmp_path, names, results):
    for name in names:
        save(name, "text\n" + rows("{text}"))
    before = read(tmp_path)
    for name in ("model.topics", "topics.csv", "documents.csv", "report.html", "data.corpus"):
        save(results + name, "text\nour own words\n")
    after = read(tmp_path)
    assert (after.fingerprint, after.ids) == (before.fingerprint, before.ids)
    assert "Skipped 5 files, a result of an earlier fit" in str(after.summary)


@pytest.mark.parametrize("given", ["", "*.csv"])
def test_a_table_in_the_input_folder_is_not_written_over(save, tmp_path, given):
    table = save("documents.csv", "text\nred fox\n")
    with pytest.raises(InputError, match="would be lost"):
        protect_inputs([tmp_path / given], [table])
    save("model.topics", "")
    protect_inputs([tmp_path / given], [table])


def test_what_python_users_pass(save, tmp_path):
    assert read(dict(zip("abcd", TEXTS, strict=True)))["b"].excerpts == TEXTS[1:2]
    assert read(RECORDS).excerpts == read(iter(TEXTS)).excerpts == TEXTS
    save("a.txt", TEXTS[0])
    assert read(tmp_path.glob("*.txt")).excerpts == TEXTS[:1]
    with pytest.raises(InputError, match="not None"):
        read(None)


def test_an_invisible_space_is_no_part_of_a_name(save):
    assert len(read(save("a.csv", "id,Why\u200b\n1,red fox\n"), text="why")) == 1


def test_any_column_of_a_dataframe_can_be_written(tmp_path):
    columns = {
        "wait": pd.to_timedelta([90], "s"),
        "month": pd.period_range("2020-03", periods=1, freq="M"),
        "band": pd.cut([1], [0, 2]),
        "blob": [b"\xff"],
        "kind": pd.Categorical(["=A1"]),
    }
    write_table(tmp_path / "a.csv", pd.DataFrame(columns))
    (row,) = pd.read_csv(tmp_path / "a.csv").to_numpy().tolist()
    assert row == ["0 days 00:01:30", "2020-03", "(0, 2]", r"b'\xff'", "'=A1"]


def test_a_stray_nul_does_not_decide_the_encoding(save):
    content = "text\nred\0\n" + "plain words\n" * 20_000 + "café\n"
    assert read(save("a.csv", content), language="en").excerpts[-1] == "café"


def test_short_links_are_dropped():
    assert read(["fox bit.ly/3abc hen youtu.be/xyz"], language="en").vocabulary == ["fox", "hen"]


def test_a_file_holds_what_its_name_says(save, tmp_path):
    path = str(save("a.txt", rows("{text}")))
    main(["prepare", path, "-o", str(tmp_path / "a.mtx.bz2")])
    assert bz2.decompress((tmp_path / "a.mtx.bz2").read_bytes()).startswith(b"%%MatrixMarket")
    for command in (["prepare"], ["transform", "model.topics"]):
        with pytest.raises(SystemExit, match=r"must (end in|be a)"):
            main([*command, path, "-o", str(tmp_path / "b.json")])


def test_a_mat_file_too_large_for_memory_is_not_unpacked(tmp_path):
    savemat(tmp_path / "a.mat", {"X": np.eye(2000)}, do_compression=True)
    with memory_budget("20MB"), pytest.raises(InputError, match=r"^unpacking .* of memory"):
        read(tmp_path / "a.mat")
