import gzip
import io
import shutil
import tarfile
import zipfile

import pytest

from bayestopics import InputError, read


@pytest.fixture
def folder(save, tmp_path):
    save("news/sport/1.txt", "The team won the cup")
    save("news/sport/2.txt", "")
    save("news/food/1.txt", "The café has a crème brûlée", "cp1252")
    save("news/food/2.txt.gz", gzip.compress("The café has soup".encode("utf-16")))
    save("news/food/menu", "%PDF-1.4 soup")
    save("news/food/menu.docx", b"PK\x03\x04")
    save("news/food/photo", bytes(range(256)))
    save("news/.DS_Store", b"\0\0\0\1Bud1")
    save("news/__MACOSX/sport/x.txt", "junk")
    save("news/README", "About these files")
    save("news/index.csv", "a,b\n1,2\n")
    return tmp_path / "news"


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "xztar"])
def test_a_folder_reads_alike_packed_or_not(folder, bags, packing):
    path = packing and shutil.make_archive(folder.with_name("x"), packing, folder.parent, "news")
    corpus = read(path or folder)
    assert corpus.ids == ["food/1.txt", "food/2.txt.gz", "sport/1.txt", "sport/2.txt"]
    assert corpus.metadata["label"].tolist() == ["food", "food", "sport", "sport"]
    assert bags(corpus)[:2] == [{"café": 1, "crème": 1, "brûlée": 1}, {"café": 1, "soup": 1}]
    skips = [note.split() for note in corpus.summary.notes if note.startswith("Skipped")]
    assert sum(int(words[1]) for words in skips) == 7


def test_patterns_and_lists(folder):
    assert read(folder / "sport" / "*.txt").ids == ["1.txt", "2.txt"]
    assert read(folder / "**" / "1.txt").metadata["label"].tolist() == ["food", "sport"]
    assert len(read([folder / "sport", folder / "food"])) == 4


def test_linked_folders_are_followed_but_not_in_circles(save, tmp_path):
    save("elsewhere/a.txt", "red fox")
    save("top/b.txt", "blue hen")
    (tmp_path / "top" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "top" / "loop").symlink_to(tmp_path / "top")
    assert read(tmp_path / "top").ids == ["b.txt", "link/a.txt"]


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "n,text\n1,red fox\n2,blue hen\n", "README.md": "About"},
        {"a.txt": "red fox\nblue hen\n"},
        {"a.json": '{"text": "red fox"}', "b.json": '{"text": "blue hen"}'},
    ],
)
def test_an_archive_of_tables_is_read_as_its_tables(save, files):
    assert read(save("x.zip", zipped(**files))).excerpts == ["red fox", "blue hen"]


def test_a_stream_is_read_like_a_file():
    assert read(io.StringIO("id,text\na,red fox\nb,blue hen\n")).ids == ["a", "b"]


@pytest.mark.parametrize("end", [1024, 1100, 1540])
def test_a_truncated_tar_loses_no_document_silently(save, tmp_path, end):
    with tarfile.open(tmp_path / "x.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in "abc":
            archive.add(save(f"{name}.txt", "red fox"), f"{name}.txt")
    with pytest.raises(InputError, match="truncated"):
        read(save("cut.tar", (tmp_path / "x.tar").read_bytes()[:end]))


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(a=data)])
def test_what_unpacks_past_the_limit_is_refused(save, monkeypatch, pack):
    monkeypatch.setattr("bayestopics.reading.source.UNCHECKED_BYTES", 2**20)
    with pytest.raises(InputError, match="unpacks past the limit"):
        read(save("bomb", pack(b"a\n" * 2**23)))


def test_a_document_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr("bayestopics.reading.source.MAX_DOCUMENT_BYTES", 2**17)
    path = save("long/a.txt", "fox\n" + "fox " * 2**17)
    for given in (path, path.parent):
        with pytest.raises(InputError, match="limit"):
            read(given)


def test_a_damaged_word_file_is_refused_by_name(save):
    path = save("word/a.docx", zipped(**{"[Content_Types].xml": "", "word/document.xml": "fox"}))
    for given in (path, path.parent):
        with pytest.raises(InputError, match="Word"):
            read(given)


def test_real_folders(data):
    bbc = read(data / "bbc" / "bbc-fulltext.tar.gz")
    assert (len(bbc), bbc.metadata["label"].nunique()) == (2225, 5)
    manifestos = read(data / "languages" / "EU_manifestos")
    assert set(manifestos.recipe.languages) == {"de", "fr"}
    assert {"européenne", "europäische"} <= set(manifestos.vocabulary)
