"""The constants, constructors and type objects that PEP 249 asks of a module."""

import datetime
from collections.abc import Callable
from typing import Self

import pyarrow as pa

apilevel = "2.0"
threadsafety = 2  # Threads may share a connection, and take turns at it, but not a cursor.
paramstyle = "qmark"

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes


def DateFromTicks(ticks: float) -> datetime.date:
    return Date.fromtimestamp(ticks)


def TimeFromTicks(ticks: float) -> datetime.time:
    return Timestamp.fromtimestamp(ticks).time()


def TimestampFromTicks(ticks: float) -> datetime.datetime:
    return Timestamp.fromtimestamp(ticks)


class _TypeObject:
    """Equals each Arrow type of its kind. Those are the type codes in a cursor's description."""

    def __init__(self, *tests: Callable[[pa.DataType], bool]) -> None:
        self._tests = tests

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, TypeCode) and any(test(other.arrow) for test in self._tests))

    def __hash__(self) -> int:
        return id(self)


class TypeCode(str):
    """The name of a column's Arrow type. The type itself would not let a type object compare with it."""

    arrow: pa.DataType

    def __new__(cls, arrow: pa.DataType) -> Self:
        code = super().__new__(cls, arrow)
        code.arrow = arrow
        return code


STRING = _TypeObject(pa.types.is_string, pa.types.is_dictionary)
BINARY = _TypeObject(pa.types.is_binary)
NUMBER = _TypeObject(pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
DATETIME = _TypeObject(pa.types.is_temporal)
ROWID = _TypeObject()

Column = tuple[str, TypeCode, None, None, int | None, int | None, None]


def describe(schema: pa.Schema) -> list[Column] | None:
    return [
        (f.name, TypeCode(f.type), None, None, getattr(f.type, "precision", None), getattr(f.type, "scale", None), None)
        for f in schema
    ] or None
