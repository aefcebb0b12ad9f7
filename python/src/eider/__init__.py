"""SQL on Apache Iceberg tables, in a folder or a bucket, with no server.

>>> with eider.connect("./lake") as con:
...     con.sql("FROM trips WHERE fare > ?", [10]).df()
"""

from ._connection import Connection, connect
from ._cursor import Cursor
from ._dbapi import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Date,
    DateFromTicks,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
    apilevel,
    paramstyle,
    threadsafety,
)
from ._driver import driver_path
from ._errors import (
    AlreadyExistsError,
    CanceledError,
    ConflictError,
    CorruptError,
    DatabaseError,
    DataError,
    DeniedError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    InvalidError,
    NotFoundError,
    NotSupportedError,
    OperationalError,
    OutcomeUnknownError,
    ProgrammingError,
    SQLSyntaxError,
    StorageError,
    Warning,
)
from ._relation import Relation

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "AlreadyExistsError",
    "Binary",
    "CanceledError",
    "ConflictError",
    "Connection",
    "CorruptError",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "DeniedError",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "InvalidError",
    "NotFoundError",
    "NotSupportedError",
    "OperationalError",
    "OutcomeUnknownError",
    "ProgrammingError",
    "Relation",
    "SQLSyntaxError",
    "StorageError",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "driver_path",
    "paramstyle",
    "threadsafety",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'eider' has no attribute {name!r}")
    from importlib.metadata import version  # It is slow to import.

    return version("eider")
