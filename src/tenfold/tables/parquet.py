"""A Parquet file, whose columns have names and types already."""

import pandas as pd

from tenfold.core.errors import InputError, one_line
from tenfold.tables.header import column_names
from tenfold.tables.reading import RawTable

# As many as 2 GB of text can hold.
MOST_CELLS = 10**9


def read_parquet(content: bytes, source: str) -> RawTable:
    try:
        import pyarrow as arrow
        from pyarrow import parquet
    except ImportError as error:
        raise InputError(
            "Reading Parquet needs PyArrow; install it with: pip install 'tenfold[parquet]'."
        ) from error
    try:
        file = parquet.ParquetFile(arrow.BufferReader(content))
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            raise InputError(f"The limit is {MOST_CELLS:,} cells, and {source} has more.")
        table = file.read()
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {source} as Parquet: {one_line(error)}") from error
    # A frame's index is then a column like any other, and long whole numbers keep every digit.
    frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    frame.columns, frame.index = pd.Index(column_names(table.column_names)), frame.index + 1
    for name, field in zip(list(frame), table.schema, strict=True):
        if arrow.types.is_nested(field.type):
            frame[name] = frame[name].map(str, na_action="ignore")
    return RawTable(frame, ["Parquet"])
