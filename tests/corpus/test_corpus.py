import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import train_test_split

from bayestopics import Corpus, InputError
from bayestopics.reading import as_corpus

DENSE = np.array([[2, 0, 1], [0, 0, 0], [0, 5, 1]])


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        lambda a: a.astype(np.float32),
        lambda a: a.astype(">u2"),
        lambda a: a.astype(object),
        lambda a: pd.DataFrame(a, dtype="Int64"),
        lambda a: pd.DataFrame(a).astype(pd.SparseDtype(int, 0)),
        sparse.csc_array,
        sparse.dok_matrix,
        lambda _: sparse.coo_matrix(([1, 1, 5, 1, 1, 0], ([2, 0, 2, 0, 0, 1], [2, 0, 1, 2, 0, 1]))),
    ],
)
def test_every_form_of_a_matrix_gives_the_same_canonical_counts(form):
    corpus = Corpus(form(DENSE))
    assert corpus.counts.data.tolist() == [2, 1, 5, 1]
    assert corpus.counts.indices.tolist() == [0, 2, 1, 2]
    assert corpus.counts.dtype.kind == "i"
    assert corpus.fingerprint == Corpus(DENSE).fingerprint
    assert not corpus.has_words


def test_the_callers_matrix_is_neither_changed_nor_shared():
    given = sparse.csr_matrix(([1, 2, 3], [1, 0, 1], [0, 3]))
    Corpus(given).counts.data[:] = 9
    assert (given.data.tolist(), given.indices.tolist()) == ([1, 2, 3], [1, 0, 1])


def test_narrow_and_huge_counts_add_up():
    repeated = sparse.coo_matrix((np.full(3, 200, np.uint8), ([0, 0, 0], [0, 0, 1])))
    assert Corpus(repeated).word_totals.tolist() == [400, 200]
    assert Corpus(np.full((2, 2), 2**31 - 1, np.int32)).lengths.tolist() == [2**32 - 2] * 2
    assert Corpus([[2**40]]).counts[0, 0] == 2**40


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        (sparse.csc_matrix([[1, 0.5], [0.25, 1]]), "row 0, column 1 is 0.5.*tf-idf"),
        ([[1, 1], [-1, 1]], "Negative values in data: row 1, column 0"),
        ([[1, np.nan]], "column 1 is NaN"),
        ([[np.inf]], "is inf"),
        ([[1j]], "Complex data not supported"),
        ([1, 2], "Reshape your data"),
        ([[1], [1, 2]], "differ in length"),
        ([[1e300]], "limit"),
        (np.empty((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1"),
        ([[0, 0]], "every document is empty"),
        (sparse.coo_matrix((10**12, 5)), "memory"),
        ("one string", "in a list"),
    ],
)
def test_bad_counts_are_refused_with_the_cause(counts, message):
    with pytest.raises(InputError, match=message):
        as_corpus(counts)


def test_the_fingerprint_tells_shapes_and_rows_apart():
    matrices = [[[1, 0]], [[1, 0, 0]], [[1, 0], [0, 0]], [[0, 0], [1, 0]], [[2, 0]], [[0, 1]]]
    assert len({Corpus(matrix).fingerprint for matrix in matrices}) == len(matrices)


@pytest.fixture
def numbered():
    numbers = np.arange(1, 31)
    return Corpus(numbers[:, None], ["w"], numbers, {"n": numbers}, excerpts=map(str, numbers))


@pytest.mark.usefixtures("small_batches")
def test_ids_and_columns_stay_with_their_documents(numbered):
    train, test = numbered.split(0.1, random_state=0)
    assert (len(train), len(test)) == (27, 3)
    assert sorted(train.ids + test.ids) == sorted(numbered.ids)
    chunks = list(numbered.chunks())
    assert [len(chunk) for chunk in chunks] == [12, 12, 6]
    for part in (train, test, numbered.take([5, 2, -1]), numbered[3:6], *chunks):
        assert part.ids == part.excerpts == [str(n) for n in part.lengths]
        assert part.metadata["n"].tolist() == part.lengths.tolist()


def test_scikit_learn_can_split_it(numbered):
    train, _ = train_test_split(numbered, test_size=10, random_state=0)
    assert as_corpus(train).shape == (20, 1)


def test_lookup_is_by_id(numbered):
    assert numbered[7].lengths == numbered["7"].lengths == [7]
    with pytest.raises(InputError, match="no document has the id '0'"):
        numbered.position(0)
    with pytest.raises(InputError, match="several"):
        Corpus([[1], [1]], ids=["a", "a"]).position("a")


@pytest.mark.parametrize("size", [0, 1.0, 30, -0.5, float("nan")])
def test_a_split_leaves_neither_side_empty(numbered, size):
    with pytest.raises(InputError, match="one side empty"):
        numbered.split(size)


def test_words_stay_text_in_a_notebook():
    assert "&lt;script&gt;" in Corpus([[1]], ["<script>"])._repr_html_()


@pytest.mark.slow
def test_importing_loads_no_format_library():
    heavy = {"pandas", "pyarrow", "chardet", "sklearn", "numba", "icu4py", "py3langid", "loky"}
    code = f"import sys, bayestopics.corpus; sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_reading_text_loads_nothing_that_only_fits_need():
    code = (
        "import sys, bayestopics as bt; bt.read(['red fox'] * 3, max_share=1); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "sklearn"}.intersection(modules)


@pytest.mark.slow
def test_the_class_alone_can_count_texts():
    code = "from bayestopics.corpus import Corpus; assert Corpus.from_texts([['fox']]).shape[0]"
    subprocess.run([sys.executable, "-c", code], check=True)
