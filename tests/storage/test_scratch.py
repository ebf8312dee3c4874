"""Arrays in scratch files, and archives that are read and written in pieces."""

import pickle
import sys
from collections import namedtuple
from pathlib import Path

import numpy as np
import psutil
import pytest
from probes import is_mapped

import bayestopics as bt
from bayestopics.storage import archive, scratch
from bayestopics.storage.memory import budget, parse_size, used_memory
from bayestopics.storage.spool import Spool

TABLE = np.arange(700.0).reshape(100, 7)


@pytest.fixture
def small_pieces(monkeypatch):
    for module in (archive, scratch):
        monkeypatch.setattr(module, "PIECE_BYTES", 500)


@pytest.mark.parametrize(
    ("size", "expected"),
    [("2GB", 2e9), ("1.5 g", 1.5e9), ("500MiB", 500 * 2**20), ("1T", 1e12), (3e8, 3e8)],
)
def test_sizes_are_read(size, expected):
    assert parse_size(size) == expected


@pytest.mark.parametrize("size", ["2", "", "lots", "-1GB", "0MB", 0, True, float("nan"), [1]])
def test_other_sizes_are_refused(size):
    with pytest.raises(bt.InputError, match="such as 2GB"), bt.memory_budget(size):
        pass


def test_budgets_nest_and_end(tmp_path):
    with bt.memory_budget("1GB", tmp_path):
        with bt.memory_budget("2GB"):
            assert budget() == (2e9, tmp_path)
        assert budget() == (1e9, tmp_path)
    assert budget() == (None, None)
    with pytest.raises(bt.InputError, match="scratch"), bt.memory_budget("1GB", tmp_path / "no"):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="measures resident pages")
def test_a_mapped_array_has_no_name_and_leaves_memory(tmp_path):
    with bt.memory_budget(None, tmp_path):
        array = scratch.mapped_zeros((10_000_000,), np.int32)
    array += 3
    before = used_memory()
    scratch.release(array[5:])
    assert before - used_memory() > 0.9 * array.nbytes
    assert (array == 3).all()
    assert not list(tmp_path.iterdir())


def test_a_users_private_mapping_is_never_released(tmp_path):
    np.save(tmp_path / "own.npy", TABLE)
    own = np.load(tmp_path / "own.npy", mmap_mode="c")
    own += 1
    list(scratch.pieces(own))
    assert np.array_equal(own, TABLE + 1)


@pytest.mark.skipif(not Path("/var/tmp").is_dir(), reason="needs /var/tmp")
def test_a_temporary_folder_in_memory_is_avoided(tmp_path, monkeypatch):
    disk = namedtuple("disk", "mountpoint fstype")
    disks = [disk("/", "ext4"), disk(str(tmp_path / "ram"), "tmpfs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: disks)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "ram" / "tmp"))
    assert scratch.scratch_folder() == Path("/var/tmp")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "disk"))
    assert scratch.scratch_folder() == tmp_path / "disk"


@pytest.mark.usefixtures("small_pieces")
def test_work_in_pieces_equals_work_on_the_whole(monkeypatch):
    monkeypatch.setattr(scratch, "spare_memory", lambda: 40_000)
    mapped = scratch.by_rows(np.sqrt, TABLE)
    assert is_mapped(mapped)
    assert np.array_equal(mapped, np.sqrt(TABLE))
    assert np.array_equal(list(scratch.columns(mapped)), np.sqrt(TABLE).T)
    runs = list(scratch.recut(TABLE, [0, 3, 40, 0, 57, 0]))
    assert [len(run) for run in runs] == [0, 3, 40, 0, 57, 0]
    assert np.array_equal(np.concatenate(runs), TABLE)


def test_a_spool_joins_large_and_small_parts():
    spool, parts = Spool(), [np.arange(5), np.arange(100_000), np.arange(0)]
    joined = spool.join([spool.keep(part) for part in parts])
    assert isinstance(joined, scratch.Lazy)
    assert np.array_equal(pickle.loads(pickle.dumps(joined)), np.concatenate(parts))


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.skipif(sys.platform == "win32", reason="reads everything at once")
def test_lazy_arrays_outlive_their_file_and_are_checked_when_read(tmp_path):
    path, content = tmp_path / "file", {"now": TABLE.T, "later": [{"a": TABLE, "b": TABLE[0]}]}
    archive.write_archive(path, "test", 1, content, compress=False)
    found, written = archive.read_archive(path, "test", 1, lazy=["later"]), path.read_bytes()
    assert isinstance(found["later"][0]["a"], scratch.Lazy)
    assert found.pop("format") == 1
    archive.write_archive(path, "test", 1, found, compress=False)
    assert path.read_bytes() == written
    path.unlink()
    assert np.array_equal(found["later"][0]["a"], TABLE)
    assert np.array_equal(found["now"], TABLE.T)

    path.write_bytes(written.replace(TABLE[-1].tobytes(), TABLE[-2].tobytes()))
    with pytest.raises(bt.InputError, match="damaged"):
        np.asarray(archive.read_archive(path, "test", 1, lazy=["later"])["later"][0]["a"])
