"""Parquet files."""

from collections.abc import Iterator
from typing import Any

from bayestopics.errors import InputError
from bayestopics.reading.file_options import FileOptions
from bayestopics.reading.source import MAX_RATIO, UNCHECKED_BYTES, Source, require_unpackable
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
            size = _batch_size(source.name, packed, table.metadata)
            for batch in table.iter_batches(batch_size=size, use_threads=False):
                unpacked += batch.nbytes
                require_unpackable(source.name, packed, unpacked)
                names = [name.replace("__index_level_0__", "index") for name in batch.schema.names]
                yield from batch.rename_columns(distinct_names(names)).to_pylist()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{source.name} is truncated or damaged ({error})") from None


def _batch_size(name: str, packed: int, metadata: Any) -> int:
    """Refuse by the file's own account what unpacks past the limit, and keep a batch within it."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
    sizes = [chunk.total_uncompressed_size for chunk in chunks]
    require_unpackable(name, packed, sum(sizes) + 4 * sum(chunk.num_values for chunk in chunks))
    # A value is stored once, and may be the largest chunk, and stand in every row.
    return max(1, min(256, max(UNCHECKED_BYTES, MAX_RATIO * packed) // max([1, *sizes])))
