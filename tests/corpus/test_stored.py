import json
import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matching import match
from scipy import sparse

from bayestopics import Corpus, InputError, read
from bayestopics.corpus import StoredCorpus, write_corpus

TEXTS = [f"the red fox{n % 7} and hen{n % 3} of once{n}" * bool(n % 5) for n in range(60)]
OPTIONS = {"language": "en", "min_documents": 2}


def assert_same(stored, held):
    assert (stored.shape, stored.fingerprint) == (held.shape, held.fingerprint)
    assert (stored.ids, stored.excerpts) == (held.ids, held.excerpts)
    assert (stored.vocabulary, stored.recipe) == (held.vocabulary, held.recipe)
    assert stored.metadata.equals(held.metadata)
    assert np.array_equal(stored.lengths, held.lengths)
    assert np.array_equal(stored.word_totals, held.word_totals)


@pytest.fixture
def pair(tmp_path, small_batches):
    """One corpus on disk and in memory."""
    given = {"ids": range(100, 160), "metadata": {"n": range(60), "tag": ["007", "é"] * 30}}
    return [
        Corpus.from_texts(TEXTS, **given, **OPTIONS, n_jobs=1, out=out)
        for out in (tmp_path / "x.corpus", None)
    ]


def test_it_is_the_same_on_disk_and_loads_no_counts_unasked(pair):
    stored, held = pair
    assert len(list(stored.chunks())) > 5
    assert_same(stored, held)
    assert stored.summary == held.summary
    for start, stop in [(0, 60), (7, 31), (9, 9), (59, 99)]:
        assert np.array_equal(stored.rows(start, stop).toarray(), held.rows(start, stop).toarray())
    assert "counts" not in vars(stored)
    assert (stored.counts != held.counts).nnz == 0


def test_saving_keeps_everything(pair, tmp_path):
    for corpus in pair:
        corpus.save(tmp_path / "again")
        assert_same(read(tmp_path / "again"), corpus)
        assert read(tmp_path / "again").summary == corpus.summary


def test_splits_and_matches_stay_on_disk(pair):
    other = read(["red once7 hen1"], language="en")
    results = []
    for corpus in pair:
        train, test = corpus.split(0.3, random_state=1)
        matched, unknown = match(train, other.vocabulary, other.recipe, True)
        results.append(([train, test[2:9], matched, corpus.take([9, 2, 9]), corpus[131]], unknown))
    (on_disk, unknown), (in_memory, expected) = results
    assert all(isinstance(view, StoredCorpus) for view in on_disk[:3])
    for stored, held in zip(on_disk, in_memory, strict=True):
        assert_same(pickle.loads(pickle.dumps(stored)), held)
    assert np.array_equal(unknown, expected)
    assert unknown.any()


def test_it_pickles_as_its_path_and_notices_another_file_there(pair):
    stored, held = pair
    assert stored.counts.nnz
    pickled = pickle.dumps(stored)
    assert len(pickled) < 200 + len(str(stored.path))
    held[:5].save(stored.path)
    with pytest.raises(InputError, match="replaced"):
        pickle.loads(pickled)


def test_a_failed_save_leaves_the_earlier_file(pair):
    stored, held = pair
    with pytest.raises(InputError, match="Negative"):
        write_corpus(stored.path, [[[1]], [[-1]]])
    assert_same(read(stored.path), held)
    assert list(stored.path.parent.iterdir()) == [stored.path]


def test_damage_and_later_versions_are_refused(pair, save, tmp_path):
    whole = pair[0].path.read_bytes()
    with pytest.raises(InputError, match="truncated"):
        read(save("cut", whole[:-100]))
    flipped = bytearray(whole)
    flipped[whole.index(b"NUMPY") + 130] ^= 1
    with pytest.raises(InputError, match="damaged"):
        read(save("flipped", bytes(flipped))).rows(0, 5)
    with zipfile.ZipFile(tmp_path / "later", "w") as archive:
        archive.writestr("0.npy", "")
        archive.writestr("header.json", json.dumps({"kind": "corpus", "version": 99}))
    with pytest.raises(InputError, match="upgrade"):
        read(tmp_path / "later")


def test_a_file_of_format_version_1_opens(bags):
    corpus = read(Path(__file__).with_name("version1.corpus"))
    assert bags(corpus) == [{"café": 2, "fox": 1}, {}, {"café": 1, "fox": 1}]
    assert (corpus.ids, corpus.metadata["year"].tolist()) == (["007", "b", "c"], [1999, 2000, 2001])
    assert corpus.recipe.spans("The fox") == [(4, 7, "fox")]
    assert corpus.fingerprint == Corpus(corpus.counts).fingerprint
    assert match(corpus, ["hen"], None, True)[0].lengths.tolist() == [0, 0, 1]


def test_a_file_of_format_version_2_opens(bags):
    corpus = read(Path(__file__).with_name("version2.corpus"))
    assert bags(corpus) == [{"nhs": 1, "café": 1, "fox": 1}, {}, {"fox": 1}]
    assert corpus.metadata["year"].to_dict() == {7: 1999, 3: 2000, 5: 2001}
    assert corpus.arrays["vectors"].tolist() == [[0.5, -1], [0, 0], [2, 0.25]]
    assert corpus.fingerprint == Corpus(corpus.counts).with_arrays(**corpus.arrays).fingerprint


ROWS = st.lists(st.lists(st.sampled_from([0, 1, 300, 2**32]), min_size=3, max_size=3), min_size=1)


@given(st.lists(ROWS, min_size=1, max_size=4))
def test_chunks_of_counts_read_back(tmp_path_factory, chunks):
    stored = write_corpus(tmp_path_factory.getbasetemp() / "any.corpus", chunks)
    assert_same(stored, Corpus(np.vstack(chunks)))
    assert np.array_equal(stored.counts.toarray(), np.vstack(chunks))


def test_memory_follows_the_shard_and_not_the_corpus(tmp_path):
    chunk = sparse.csr_matrix(np.ones((50, 400), int))
    tracemalloc.start()
    stored = write_corpus(tmp_path / "x.corpus", (chunk for _ in range(60)))
    assert stored.lengths.sum() == stored.word_totals.sum() == 1_200_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_200_000 * 8 / 3


def fingerprint(n_jobs):
    return read(TEXTS, **OPTIONS, n_jobs=n_jobs).fingerprint


@pytest.mark.usefixtures("small_batches")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_cores_threads_and_forks_give_the_same_counts():
    expected = fingerprint(1)
    with ThreadPoolExecutor(2) as threads:
        assert set(threads.map(fingerprint, [2, 1])) == {expected}
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fingerprint, [2]).get(60) == expected


@pytest.mark.slow
def test_a_script_needs_no_main_guard(save):
    script = (
        "import bayestopics as bt, bayestopics.reading.raw as documents\n"
        "documents.BATCH_CHARACTERS = 1\n"
        "print(bt.read(['red fox'] * 9, language='en', n_jobs=2).lengths.sum())\n"
    )
    done = subprocess.run([sys.executable, save("s.py", script)], capture_output=True, timeout=60)
    assert (done.stdout.strip(), done.stderr) == (b"18", b"")


def test_a_file_of_format_version_2_keeps_its_index():
    corpus = read(Path(__file__).with_name("version2-indexed.corpus"))
    assert corpus.metadata["year"].to_dict() == {("a", 7): 1999, ("a", 3): 2000, ("b", 7): 2001}
    assert read(Path(__file__).with_name("version1.corpus")).index is None


@pytest.mark.parametrize("on_disk", [False, True])
def test_documents_remember_their_rows_in_the_input(tmp_path, on_disk):
    texts = ["red fox. blue hen.", "red hen", "blue fox", "red fox. red hen. blue fox."] * 6000
    table = pd.DataFrame({"text": texts, "wave": [1, 2, 1, 2] * 6000})
    out = tmp_path / "a.corpus" if on_disk else None
    corpus = read(table, text="text", where="wave = 2", split=2, out=out, n_jobs=1)
    rows = np.repeat(np.arange(1, 24_000, 2), [1, 3] * 6000)
    assert np.array_equal(corpus.input_rows, rows)
    corpus.take([23_999, 0, 2]).save(tmp_path / "b.corpus")
    assert read(tmp_path / "b.corpus").input_rows.tolist() == [23_999, 1, 3]
    assert read(tmp_path / "b.corpus", where="passage = 1").input_rows.tolist() == [1]


def test_rows_are_counted_through_pieces_and_in_earlier_formats(tmp_path):
    assert write_corpus(tmp_path / "a.corpus", [[[1]] * 2] * 2).input_rows.tolist() == [0, 1, 2, 3]
    for name in ("version1.corpus", "version2.corpus"):
        assert read(Path(__file__).with_name(name))[1:].input_rows.tolist() == [1, 2]
    passages = read(Path(__file__).with_name("version2-passages.corpus"))
    assert passages.input_rows.tolist() == [0, 0, 1, 2, 2]


def test_a_file_of_format_version_3_keeps_its_rows_and_says_what_it_lacks():
    corpus = read(Path(__file__).with_name("version3.corpus"))
    assert corpus.input_rows.tolist() == [1, 2, 3, 4, 5, 6]
    assert corpus.metadata["desk"].tolist() == ["x"] * 5 + ["(hidden 1)"]
    with pytest.raises(InputError, match="kept nothing of the column 'name'"):
        read(corpus, where="name = b")
