"""Parquet files, with the types of their columns."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from evoensemble.data.io import dialect, limits
from evoensemble.utils.errors import UserError

UNNAMED_INDEX = "__index_level_"
NULLABLE = {pa.bool_(): pd.BooleanDtype(), pa.uint64(): pd.UInt64Dtype()} | dict.fromkeys(
    [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32()], pd.Int64Dtype()
)
"""Gaps would otherwise turn booleans into objects, and integers into floats."""


def frames(
    path: Path, name: str, known_names: Collection[str], any_length: bool, cells_at_once: int
) -> Iterator[pd.DataFrame]:
    """A pandas index comes as columns, but for levels with no name."""
    try:
        # In nanoseconds, Spark's INT96 timestamps would wrap round outside the years 1677 to 2262.
        with parquet.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
            if not any_length:
                _check_size(file.metadata, name)
            stored = file.schema_arrow.names
            names = dialect.column_names(stored, name)
            renamed = dict(zip(stored, names, strict=True))
            about = file.schema_arrow.pandas_metadata or {}
            index = about.get("index_columns", [])
            ranges = [level for level in index if isinstance(level, dict) and level["name"] not in (None, *stored)]
            unnamed = [column for column in names if column.startswith(UNNAMED_INDEX) and column not in known_names]
            # Parquet itself remembers only categories of text.
            categories = {
                entry.get("field_name") for entry in about.get("columns", []) if entry["pandas_type"] == "categorical"
            }
            categories |= {field.name for field in file.schema_arrow if pa.types.is_dictionary(field.type)}
            declared = [renamed[column] for column in stored if column in categories and column not in unnamed]
            levels = [renamed[column] for column in stored if column in index and column not in unnamed]
            done = 0
            for batch in file.iter_batches(max(1, cells_at_once // max(1, len(names)))):
                frame = pd.DataFrame(dict(zip(names, map(_series, batch.columns), strict=True))).drop(columns=unnamed)
                frame = frame.astype(dict.fromkeys(declared, "category"))
                for level in ranges:
                    frame[str(level["name"])] = level["start"] + level["step"] * (done + frame.index)
                frame.attrs = {"declared": declared, "index": levels + [str(level["name"]) for level in ranges]}
                yield frame.set_axis(frame.index + done + 1)
                done += len(frame)
    except pa.ArrowException as error:
        raise UserError(f"{name} is a damaged Parquet file ({error}). Save it again.") from None


def _check_size(about: parquet.FileMetaData, name: str) -> None:
    limits.check("rows", about.num_rows, name)
    stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check("bytes", max(stored, 4 * about.num_rows * about.num_columns), name)


def _series(column: pa.Array) -> pd.Series:
    if pa.types.is_decimal(column.type):
        return column.to_pandas().astype("float64")
    if column.type == pa.time64("ns"):  # Python's times stop at microseconds
        column = column.cast(pa.time64("us"), safe=False)
    return column.to_pandas(date_as_object=False, types_mapper=NULLABLE.get if column.null_count else None)
