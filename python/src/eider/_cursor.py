"""DB-API's cursor."""

import itertools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from ._dbapi import Column, describe
from ._driver import Run, Session
from ._errors import InterfaceError
from ._given import Parameters, array_of, parameter_table, parameter_tables
from ._rows import Reading, Rows
from ._taken import Row

if TYPE_CHECKING:
    from ._connection import Connection


def reading_of(run: Run) -> Reading:
    """As in DuckDB, a change gives one row, with its count."""
    if run.changed >= 0:
        return Reading.of(pa.Table.from_arrays([array_of(run.changed)], ["Count"]))
    return Reading(run.schema, run.read, run.cancel)


class Cursor(Rows):
    """Runs statements at once, and gives each row of the last one once. All of a connection's share its transaction."""

    def __init__(self, connection: "Connection", session: Session) -> None:
        self.connection = connection
        self.rowcount = -1
        self._session = session
        self._run: Run | None = None
        self._result: Reading | None = None
        self._closed = False

    @property
    def description(self) -> list[Column] | None:
        """The result's columns, or None if there is none."""
        return describe(self._result.schema) if self._result else None

    def _reading(self) -> Reading:
        self._check()
        if self._result is None:
            raise InterfaceError("the cursor has no result; execute a statement first")
        return self._result

    def _check(self) -> None:
        self._session.check()
        if self._closed:
            raise InterfaceError("the cursor is closed")

    def _clear(self) -> None:
        if self._run:
            self._run.close()
        self._run, self._result, self.rowcount = None, None, -1

    def execute(self, sql: str, parameters: Parameters | None = None) -> "Cursor":
        """Runs statements. The last may have parameters: ? and $1 from a list, or $name from a dict."""
        self._check()
        self._clear()
        self._run = Run(self._session, sql, bound=parameter_table(parameters))
        self._run.execute(may_change=not self._run.is_query())
        self._result, self.rowcount = reading_of(self._run), self._run.changed
        return self

    def executemany(self, sql: str, parameters: Iterable[Parameters]) -> "Cursor":
        """Runs a statement for each row of parameters, all in one transaction."""
        self._check()
        self._clear()
        tables = parameter_tables(parameters)
        first = list(itertools.islice(tables, 2))
        counts = []
        with self.connection._together(needed=len(first) > 1):
            for table in itertools.chain(first, tables):
                run = Run(self._session, sql, bound=table).execute()
                run.read(math.inf)  # A query can fail in any row.
                counts.append(run.changed)
        self.rowcount = -1 if -1 in counts else sum(counts)
        return self

    def close(self) -> None:
        """Frees the result, and stops its query."""
        self._closed = True
        self._clear()

    def setinputsizes(self, sizes: Any) -> None:
        """Does nothing, as DB-API allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as DB-API allows."""

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
