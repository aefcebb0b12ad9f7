"""The ways to take a result, which a cursor and a relation share."""

import abc
import collections
import itertools
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _taken
from ._taken import Row

if TYPE_CHECKING:
    import pandas
    import polars

_ROWS_AT_ONCE = 2048
_ROWS_IN_BATCH = 65_536


class Reading:
    """A place in a result. Each way to take rows goes on from where the last one stopped."""

    def __init__(self, schema: pa.Schema, read: Callable[[float], list[pa.RecordBatch]], cancel: Callable[[], None] = lambda: None) -> None:
        self.schema = schema
        self.cancel = cancel
        self._read = read
        self._left = pa.Table.from_batches([], schema)
        # The first rows of _left, once they have been made Python's. Some may have been taken since.
        self._converted: collections.deque[Row] = collections.deque()
        self._taken = 0

    @classmethod
    def of(cls, table: pa.Table) -> "Reading":
        reading = cls(table.schema, lambda _: [])
        reading._left = table
        return reading

    def _fill(self, rows: float) -> None:
        self._left, self._taken = self._left.slice(self._taken), 0
        self._converted.clear()
        if len(self._left) < rows:
            self._left = pa.Table.from_batches(self._left.to_batches() + self._read(rows - len(self._left)), self.schema)

    def table(self, rows: float = math.inf) -> pa.Table:
        self._fill(rows)
        size = int(min(rows, len(self._left)))
        taken, self._left = self._left.slice(0, size), self._left.slice(size)
        return taken

    def batches(self, rows: int = _ROWS_IN_BATCH) -> pa.RecordBatchReader:
        def generate() -> Iterator[pa.RecordBatch]:
            while len(table := self.table(rows)) > 0:
                yield from table.combine_chunks().to_batches()

        return pa.RecordBatchReader.from_batches(self.schema, generate())

    def row(self) -> Row | None:
        if not self._converted:
            self._fill(1)
            self._converted.extend(_taken.rows(self._left.slice(0, _ROWS_AT_ONCE)))
        if not self._converted:
            return None
        self._taken += 1
        return self._converted.popleft()


class Rows(abc.ABC):
    arraysize = 1

    @abc.abstractmethod
    def _reading(self) -> Reading:
        """The place from which the fetch methods go on."""

    def _whole(self) -> Reading:
        """The place from which the other methods read to the end."""
        return self._reading()

    def arrow(self) -> pa.Table:
        """The rows as a pyarrow table."""
        return self._whole().table()

    def df(self) -> "pandas.DataFrame":
        """The rows as a pandas data frame."""
        return _taken.to_pandas(self.arrow())

    def pl(self) -> "polars.DataFrame":
        """The rows as a Polars data frame."""
        return _taken.to_polars(self.arrow())

    def batches(self, rows: int = _ROWS_IN_BATCH) -> pa.RecordBatchReader:
        """The rows in batches of a size, each made only when it is asked for."""
        if rows < 1:
            raise ValueError("a batch has at least one row")
        return self._whole().batches(rows)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.batches().__arrow_c_stream__(requested_schema)

    def fetchone(self) -> Row | None:
        """The next row, or None at the end."""
        return self._reading().row()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        """The next rows: fewer than asked for only at the end."""
        return list(itertools.islice(iter(self._reading().row, None), self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        """The rows that have not been fetched yet."""
        return _taken.rows(self._reading().table())

    def __iter__(self) -> Iterator[Row]:
        return iter(self._whole().row, None)

    # DuckDB's other names for the same.
    fetchdf = fetch_df = to_df = df
    fetch_arrow_table = to_arrow_table = arrow
    fetch_record_batch = to_arrow_reader = batches
