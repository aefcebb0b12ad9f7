"""What Connection.sql returns."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from . import _display
from ._dbapi import Column, describe
from ._rows import Reading, Rows
from ._taken import Row


class Relation(Rows):
    """Rows that can be taken any number of times. As in DuckDB, a query is run anew each time, on the tables as they are then."""

    def __init__(self, schema: pa.Schema, start: Callable[[], Reading]) -> None:
        self.schema = schema
        self._start = start
        self._fetching: Reading | None = None

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return list(self.schema.names)

    @property
    def description(self) -> list[Column] | None:
        """The columns, as a cursor gives them."""
        return describe(self.schema)

    def _whole(self) -> Reading:
        return self._start()

    def _reading(self) -> Reading:
        self._fetching = self._fetching or self._start()
        return self._fetching

    def fetchall(self) -> list[Row]:
        """The rows that fetchone and fetchmany have not given. The next fetch begins at the first again."""
        try:
            return super().fetchall()
        finally:
            self._fetching = None

    def _preview(self, rows: int = _display.ROWS) -> _display.Preview:
        return _display.Preview(self._start().table(rows + 1), rows)

    def show(self, rows: int = _display.ROWS) -> None:
        """Prints the first rows."""
        print(self._preview(rows).text())

    def __repr__(self) -> str:
        return self._preview().text()

    def _repr_html_(self) -> str:
        return self._preview().html()

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        preview = self._preview()  # One run serves both forms.
        return {"text/plain": preview.text(), "text/html": preview.html()}
