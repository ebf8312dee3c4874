"""Parquet files."""

from collections.abc import Iterator

from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.source import Source, require_unpackable
from bayestopics.reading.tabular.records import Record, Table, distinct_names


def is_marked(source: Source) -> bool:
    """Tell a Parquet file."""
    return source.start.startswith(b"PAR1\x15")


def read(source: Source, options: FileOptions, notes: list[str]) -> Table:
    """Read a table whose columns keep their types."""
    return Table(source.name, "row", enumerate(_records(source), 1))


def _records(source: Source) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with source.open_seekable() as file:
        try:
            table, unpacked = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False), 0
            packed = file.seek(0, 2)
            for batch in table.iter_batches(batch_size=256, use_threads=False):
                unpacked += batch.nbytes
                require_unpackable(source.name, packed, unpacked)
                names = [name.replace("__index_level_0__", "index") for name in batch.schema.names]
                yield from batch.rename_columns(distinct_names(names)).to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{source.name} is truncated or damaged ({error})") from None
