"""The ADBC driver, behind calls that raise eider's exceptions and stop at Ctrl-C."""

import contextlib
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import adbc_driver_manager as adbc
import pyarrow as pa

from . import _errors
from ._progress import Progress

T = TypeVar("T")

_POLL_SECONDS = 0.1


def driver_path() -> str:
    """The file of eider's ADBC driver, for a driver manager."""
    return os.path.join(os.path.dirname(__file__), "libadbc_driver_eider.so")


_FORKED = (
    "eider cannot be used in a process that was forked from one that had used it; "
    "start workers by spawn or forkserver, or connect only after the fork"
)
_first_user: int | None = None


def _is_forked() -> bool:
    """The driver would refuse too, but a lock of this package's may have been held at the fork."""
    return _first_user not in (None, os.getpid())


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    if _is_forked():
        raise _errors.InterfaceError(_FORKED)
    try:
        yield
    except adbc.Error as error:
        details = {os.fsdecode(name): value.decode(errors="replace") for name, value in error.details}
        raise _errors.error_for(details.get("eider.error_code", ""), details.get("eider.message", str(error))) from None


class _Handles:
    """What must be closed, in order. Nothing here refers to the objects whose end closes it."""

    def __init__(self, options: dict[str, str]) -> None:
        self.database = adbc.AdbcDatabase(driver=driver_path(), **options)
        try:
            self.connection = adbc.AdbcConnection(self.database)
        except BaseException:
            self.database.close()
            raise
        self.statements: dict[adbc.AdbcStatement, threading.RLock] = {}

    def interrupt(self) -> None:
        for statement in list(self.statements):
            with contextlib.suppress(adbc.Error):  # Another thread has just closed it.
                statement.cancel()

    def release(self, statement: adbc.AdbcStatement) -> None:
        if (in_use := self.statements.pop(statement, None)) and not _is_forked():
            while not in_use.acquire(timeout=_POLL_SECONDS):
                statement.cancel()
            statement.close()
            in_use.release()

    def close(self) -> None:
        if _is_forked():
            return
        for statement in list(self.statements):
            self.release(statement)
        self.connection.close()
        self.database.close()


class Session:
    """An engine with one connection."""

    def __init__(self, options: dict[str, str]) -> None:
        global _first_user
        with _translated():
            _first_user = os.getpid()
            self.handles = _Handles(options)
        self._close = weakref.finalize(self, self.handles.close)

    def check(self) -> None:
        with _translated():
            if not self._close.alive:
                raise _errors.InterfaceError("the connection is closed")

    def in_transaction(self) -> bool:
        self.check()
        with _translated():
            return self.handles.connection.get_option("eider.in_transaction") == "true"

    def close(self) -> None:
        self._close()


class Run:
    """One statement, and then its rows."""

    def __init__(self, session: Session, sql: str = "", options: dict[str, str] | None = None, bound: Any = None) -> None:
        session.check()
        if "\0" in sql or any("\0" in value for value in (options or {}).values()):  # C would take it for the end.
            raise _errors.SQLSyntaxError("the text holds a NUL character; write chr(0), or pass the value as a parameter")
        self._session = session
        self._in_use = threading.RLock()
        with _translated():
            self._statement = adbc.AdbcStatement(session.handles.connection)
            session.handles.statements[self._statement] = self._in_use
            self.close = weakref.finalize(self, session.handles.release, self._statement)
            if options:
                self._statement.set_options(**options)
            else:
                self._statement.set_sql_query(sql)
            if bound is not None:
                self._statement.bind_stream(bound)
        self._reader: pa.RecordBatchReader
        self.changed = -1
        self.cancel_source: Callable[[], None] = lambda: None

    def cancel(self) -> None:
        """Also stops the query whose rows this one is waiting for."""
        self.cancel_source()
        with contextlib.suppress(adbc.Error):  # It has just been closed.
            self._statement.cancel()

    def is_query(self) -> bool:
        return self._statement.get_option("eider.is_query") == "true"

    def describe(self) -> pa.Schema:
        return pa.schema(self._wait(self._statement.execute_schema))

    def execute(self, may_change: bool = True) -> "Run":
        stream, self.changed = self._wait(self._statement.execute_query, may_change)
        self._reader = pa.RecordBatchReader.from_stream(stream)
        for notice in self._statement.get_option("eider.notices").splitlines():
            warnings.warn(notice, _errors.Warning, stacklevel=4)
        return self

    @property
    def schema(self) -> pa.Schema:
        return self._reader.schema

    def read(self, rows: float) -> list[pa.RecordBatch]:
        """Returns the next batches, with fewer rows than asked for only at the end."""

        def gather() -> list[pa.RecordBatch]:
            batches, count = [], 0
            try:
                while count < rows and (batch := next(self._reader, None)) is not None:
                    batches.append(batch)
                    count += len(batch)
            except (OSError, pa.ArrowException) as error:
                raise _errors.error_for(self._statement.get_option("eider.error_code"), str(error)) from None
            return batches

        return self._wait(gather)

    def _call(self, work: Callable[[], T]) -> T:
        self._session.check()
        with self._in_use, _translated():
            if self._statement not in self._session.handles.statements:
                raise _errors.InterfaceError("the result was closed or interrupted before it had been read")
            return work()

    def _wait(self, work: Callable[[], T], may_change: bool = False) -> T:
        """Python acts on a signal only in its main thread, and only between calls. So that thread lets another do the work."""
        if threading.current_thread() is not threading.main_thread():
            return self._call(work)
        self._session.check()
        values: list[T] = []
        errors: list[BaseException] = []
        done = threading.Event()

        def attend() -> None:
            try:
                values.append(self._call(work))
            except BaseException as error:  # noqa: BLE001 - the waiting thread raises it
                errors.append(error)
            done.set()

        try:
            with Progress(self._progress) as progress:
                threading.Thread(target=attend, name="eider", daemon=True).start()
                while not done.wait(_POLL_SECONDS):
                    progress.show()
        except BaseException as interruption:
            while not done.is_set():  # A cancel is lost if the statement has yet to begin. A second Ctrl-C leaves it behind.
                self.cancel()
                done.wait(_POLL_SECONDS)
            self.close()
            if errors and isinstance(errors[0], _errors.OutcomeUnknownError):
                raise errors.pop() from interruption
            if values and may_change:
                warnings.warn("the interrupt came too late: the statement has finished", _errors.Warning, stacklevel=5)
            raise
        if errors:
            self.close()
            raise errors.pop()
        return values[0]

    def _progress(self) -> tuple[str, float]:
        return self._statement.get_option("eider.phase"), self._statement.get_option_float("adbc.statement.exec.progress")
