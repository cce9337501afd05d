"""Reading Parquet files, with the types of their columns."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from evoensemble.data import limits
from evoensemble.data.io import dialect
from evoensemble.utils.errors import UserError

UNNAMED_INDEX_PREFIX = "__index_level_"
"""pandas stores an index that has no name as a column whose name starts so."""
FEWEST_BYTES_PER_CELL = 4
"""In memory. On disk, a column that repeats its values takes next to nothing."""
NULLABLE_DTYPES = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int64Dtype(),
    pa.int16(): pd.Int64Dtype(),
    pa.int32(): pd.Int64Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint8(): pd.Int64Dtype(),
    pa.uint16(): pd.Int64Dtype(),
    pa.uint32(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}
"""Missing values would otherwise turn booleans into objects, and integers into floats."""


def frames(
    path: Path, name: str, *, known_names: Collection[str], any_length: bool, cells_at_once: int
) -> Iterator[pd.DataFrame]:
    """The table in chunks, with rows numbered from 1.

    Parameters
    ----------
    path : Path
    name : str
        What messages call the file.
    known_names : collection of str
        Columns that the caller expects. A pandas index comes as columns, but one with no name only if it is expected.
    any_length : bool
        Whether to lift the limits on rows and bytes.
    cells_at_once : int
        The size of a chunk.
    """
    try:
        # In nanoseconds, Spark's INT96 timestamps would wrap round outside the years 1677 to 2262.
        with parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            if not any_length:
                _check_size(file.metadata, name)
            columns = _Columns(file.schema_arrow, name, known_names)
            rows_at_once = max(1, cells_at_once // max(1, len(columns.names)))
            rows_before = 0
            for batch in file.iter_batches(rows_at_once):
                frame = columns.frame(batch, rows_before)
                yield frame
                rows_before += len(frame)
    except pa.ArrowException as error:
        raise UserError(f"{name} is a damaged Parquet file ({error}). Save it again.") from None


class _Columns:
    """What a file's schema, and the metadata that pandas adds to it, say about its columns."""

    def __init__(self, schema: pa.Schema, file_name: str, known_names: Collection[str]) -> None:
        stored_names = schema.names
        self.names = dialect.column_names(stored_names, file_name)
        self.dropped = [
            name for name in self.names if name.startswith(UNNAMED_INDEX_PREFIX) and name not in known_names
        ]
        kept = {
            stored: name for stored, name in zip(stored_names, self.names, strict=True) if stored not in self.dropped
        }

        pandas_metadata = schema.pandas_metadata or {}
        index_levels = pandas_metadata.get("index_columns", [])
        # A `RangeIndex` is stored as its name, start and step, with no column.
        self.ranges = [
            level for level in index_levels if isinstance(level, dict) and level["name"] not in (None, *stored_names)
        ]
        self.index = [name for stored, name in kept.items() if stored in index_levels]
        self.index += [str(level["name"]) for level in self.ranges]

        # Parquet itself remembers only categories of text.
        categories = {field.name for field in schema if pa.types.is_dictionary(field.type)}
        for column in pandas_metadata.get("columns", []):
            if column["pandas_type"] == "categorical":
                categories.add(column.get("field_name"))
        self.declared = [name for stored, name in kept.items() if stored in categories]

    def frame(self, batch: pa.RecordBatch, rows_before: int) -> pd.DataFrame:
        frame = pd.DataFrame({name: _series(column) for name, column in zip(self.names, batch.columns, strict=True)})
        frame = frame.drop(columns=self.dropped)
        frame = frame.astype(dict.fromkeys(self.declared, "category"))
        positions = rows_before + frame.index
        for level in self.ranges:
            frame[str(level["name"])] = level["start"] + level["step"] * positions
        frame.attrs = {"declared": self.declared, "index": self.index}
        return frame.set_axis(positions + 1)


def _check_size(metadata: parquet.FileMetaData, name: str) -> None:
    limits.check("rows", metadata.num_rows, name)
    stored_bytes = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    bytes_in_memory = FEWEST_BYTES_PER_CELL * metadata.num_rows * metadata.num_columns
    limits.check("bytes", max(stored_bytes, bytes_in_memory), name)


def _series(column: pa.Array) -> pd.Series:
    if pa.types.is_decimal(column.type):
        return column.to_pandas().astype("float64")
    if column.type == pa.time64("ns"):  # Python's times stop at microseconds
        column = column.cast(pa.time64("us"), safe=False)
    return column.to_pandas(date_as_object=False, types_mapper=NULLABLE_DTYPES.get if column.null_count else None)
