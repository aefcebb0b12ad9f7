"""A connection, and how to make one."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, Self

from ._cursor import Cursor, reading_of
from ._driver import Run, Session
from ._errors import InterfaceError, InvalidError
from ._given import Parameters, arrow_stream, parameter_table
from ._relation import Relation
from ._rows import Reading, Rows

if TYPE_CHECKING:
    from ._dbapi import Column

Path = str | os.PathLike[str]


def connect(
    lake: Path | None = None,
    *,
    catalog: str | None = None,
    warehouse: Path | None = None,
    token: str | None = None,
    credential: str | None = None,
    oauth2_server: str | None = None,
    oauth2_scope: str | None = None,
    cache_dir: Path | None = None,
    cache_size: int | str | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
) -> "Connection":
    """Opens a lake, by default ./lake, or another catalog. Each argument is the command line's flag of that name."""
    given = {name: value for name, value in locals().items() if value is not None}
    options = {name: os.fspath(value) if isinstance(value, os.PathLike) else str(value) for name, value in given.items()}
    if options.get("lake") == ":memory:":
        raise InvalidError("a lake is a folder; for tables that last no longer than the connection, run USE memory")
    return Connection(Session(options))


class Connection(Rows):
    """An engine and a session in this process. Each statement commits by itself, unless a transaction is open.

    As in DuckDB, its own fetch methods take the result of its last execute.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last: Cursor | None = None

    def _begin_anew(self) -> Session:
        self._last = None  # Or the rest of its rows would be read into memory, for nobody.
        return self._session

    def sql(self, sql: str, parameters: Parameters | None = None, *, params: Parameters | None = None) -> Relation:
        """Checks a query, which runs when its rows are taken. Anything else runs now, and once."""
        session = self._begin_anew()
        values = parameter_table(params if parameters is None else parameters)
        run = Run(session, sql, bound=values)
        if not run.is_query():
            table = reading_of(run.execute()).table()
            return Relation(table.schema, lambda: Reading.of(table))
        return Relation(run.describe(), lambda: reading_of(Run(self._begin_anew(), sql, bound=values).execute(may_change=False)))

    query = sql

    def cursor(self) -> Cursor:
        """A cursor on this connection's session."""
        self._session.check()
        return Cursor(self, self._session)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        """Runs statements now, on a new cursor."""
        self._begin_anew()
        self._last = self.cursor().execute(sql, parameters)
        return self._last

    def executemany(self, sql: str, parameters: Iterable[Parameters]) -> Cursor:
        """Runs a statement for each row of parameters, all in one transaction."""
        self._begin_anew()
        self._last = self.cursor().executemany(sql, parameters)
        return self._last

    def _reading(self) -> Reading:
        self._session.check()
        if self._last is None:
            raise InterfaceError("the connection has no result; execute a statement first")
        return self._last._reading()

    @property
    def description(self) -> "list[Column] | None":
        """The columns of the last execute."""
        return self._last.description if self._last else None

    def register(self, name: str, data: Any) -> "Connection":
        """Lets this connection's SQL read a pandas or Polars data frame, or anything with an Arrow stream, as a view."""
        self._run_on({"eider.register": name}, data)
        return self

    def unregister(self, name: str) -> "Connection":
        """Drops that view, and lets go of its data."""
        Run(self._begin_anew(), options={"eider.register": name}).execute()
        return self

    def ingest(
        self,
        table: str,
        data: Any,
        mode: Literal["create", "append", "create_append", "replace"] = "create",
        *,
        schema: str = "",
        catalog: str = "",
    ) -> int:
        """Loads data into a table in one commit, and returns the count of rows. A stream may be larger than memory."""
        if "." in table and not schema:
            raise InvalidError(f"the table's name is taken as it is, so give its schema apart: {table!r} has a dot")
        options = {"target_table": table, "mode": f"adbc.ingest.mode.{mode}", "target_db_schema": schema, "target_catalog": catalog}
        return self._run_on({f"adbc.ingest.{name}": value for name, value in options.items()}, data).changed

    def _run_on(self, options: dict[str, str], data: Any) -> Run:
        source = data._whole() if isinstance(data, Rows) else None
        stream = source.batches() if source else arrow_stream(data)
        run = Run(self._begin_anew(), options=options, bound=stream)
        if source:
            run.cancel_source = source.cancel
        return run.execute()

    @property
    def in_transaction(self) -> bool:
        """Whether one is open, by begin or by BEGIN."""
        return self._session.in_transaction()

    def _control(self, verb: str) -> None:
        Run(self._begin_anew(), verb).execute()

    def begin(self) -> "Connection":
        """Opens a transaction."""
        self._control("BEGIN")
        return self

    def commit(self) -> None:
        """Commits the transaction, if one is open."""
        if self.in_transaction:
            self._control("COMMIT")

    def rollback(self) -> None:
        """Rolls the transaction back, if one is open."""
        if self.in_transaction:
            self._control("ROLLBACK")

    @contextlib.contextmanager
    def _together(self, needed: bool) -> Iterator[None]:
        if not needed or self.in_transaction:
            yield
            return
        self.begin()
        try:
            yield
            self.commit()
        finally:
            self.rollback()

    def interrupt(self) -> None:
        """Cancels what other threads are running on this connection."""
        self._session.check()
        self._session.handles.interrupt()

    def close(self) -> None:
        """Rolls back an open transaction, and stops the engine."""
        self._last = None
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
