"""What a caller takes, from Arrow: Python's values and data frames. None rounds a value or mistakes a null."""

import contextlib
import datetime
import uuid
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ._errors import DataError

if TYPE_CHECKING:
    import pandas
    import polars

Row = tuple[Any, ...]

_BY_SQL_TYPE: dict[bytes, Callable[[Any], Any]] = {
    b"HUGEINT": int,
    b"UHUGEINT": int,
    b"BIGNUM": int,
    b"UUID": uuid.UUID,
}


def _sql_type(field: pa.Field) -> bytes:
    return bytes((field.metadata or {}).get(b"eider.type", b""))


def _interval(value: Any) -> Any:
    """A month has no length, so an interval with any stays pyarrow's MonthDayNano."""
    return value if value.months else datetime.timedelta(value.days, microseconds=value.nanoseconds // 1000)


def _leaves(column: pa.Array | pa.ChunkedArray) -> Iterator[pa.Array]:
    for chunk in getattr(column, "chunks", [column]):
        if pa.types.is_struct(chunk.type):
            for member in chunk.flatten():
                yield from _leaves(member)
        elif pa.types.is_map(chunk.type):
            yield from _leaves(chunk.view(pa.list_(chunk.type.field(0))))
        elif pa.types.is_nested(chunk.type) and not pa.types.is_union(chunk.type):
            yield from _leaves(chunk.flatten())
        else:
            yield chunk


def _check_finite(field: pa.Field, column: pa.Array | pa.ChunkedArray) -> None:
    """DuckDB spells infinity as the greatest number, which others take for a day far off. They make midnight, or null, of 24:00."""
    for leaf in _leaves(column):
        if pa.types.is_date(leaf.type) or pa.types.is_timestamp(leaf.type) or pa.types.is_time(leaf.type):
            import pyarrow.compute

            bits = leaf.type.bit_width
            end = 86_400 * 10 ** (9 if leaf.type.unit == "ns" else 6) if pa.types.is_time(leaf.type) else 2 ** (bits - 1) - 1
            bounds = pyarrow.compute.min_max(leaf.view(pa.int32() if bits == 32 else pa.int64())).as_py()
            if any(abs(bound or 0) >= end for bound in bounds.values()):
                raise DataError(f"column {field.name} has an infinite date, or the time 24:00, which only SQL can hold; cast it to VARCHAR")


@contextlib.contextmanager
def _converting(field: pa.Field) -> Iterator[None]:
    try:
        yield
    except (OverflowError, ValueError) as error:
        raise DataError(f"column {field.name} has a value that Python's types cannot hold; cast it to VARCHAR: {error}") from None
    except LookupError as error:
        raise DataError(f"column {field.name} is in a time zone that Python does not know; SET TimeZone to one such as 'Europe/Paris': {error}") from None


def _values(field: pa.Field, column: pa.Array | pa.ChunkedArray) -> list[Any]:
    if "[ns" in str(field.type) or "time64" in str(field.type):  # The others overflow.
        _check_finite(field, column)
    with _converting(field):
        if pa.types.is_time(field.type):  # pyarrow would drop nanoseconds.
            column.cast(pa.time64("us"))
        try:
            values: list[Any] = column.to_pylist(maps_as_pydicts="strict")
        except TypeError:  # A map's keys are lists or structs, which no dict can have.
            values = column.to_pylist()
    convert = _interval if pa.types.is_interval(field.type) else _BY_SQL_TYPE.get(_sql_type(field))
    return [None if value is None else convert(value) for value in values] if convert else values


def rows(table: pa.Table | pa.RecordBatch) -> list[Row]:
    return list(zip(*map(_values, table.schema, table.columns), strict=True))


def _with_whole_numbers(table: pa.Table) -> pa.Table:
    """A sum of integers is a HUGEINT, and so a decimal to Arrow, but nearly always fits 64 bits."""
    for i, field in enumerate(table.schema):
        if _sql_type(field) == b"HUGEINT":
            try:
                table = table.set_column(i, field.name, table[i].cast(pa.int64()))
            except pa.ArrowInvalid:
                continue
    return table


def _distinct(names: list[str]) -> list[str]:
    """Numbers those that repeat, as DuckDB does."""
    taken, seen, distinct = set(names), set(), []
    for name in names:
        unique, number = name, 0
        while unique in seen or (number and unique in taken):
            number += 1
            unique = f"{name}_{number}"
        seen.add(unique)
        distinct.append(unique)
    return distinct


def _series(field: pa.Field, column: pa.ChunkedArray) -> "pandas.Series":
    import pandas
    import pyarrow.compute

    kind = field.type
    if pa.types.is_nested(kind) or pa.types.is_interval(kind) or pa.types.is_time(kind) or _sql_type(field) in _BY_SQL_TYPE:
        values = _values(field, column)  # NumPy would make floats of the integers beside a null.
        are_spans = pa.types.is_interval(kind) and not any(isinstance(value, tuple) for value in values)
        return pandas.Series(values, dtype="timedelta64[us]" if are_spans else object)
    if pa.types.is_floating(kind) and pyarrow.compute.any(pyarrow.compute.is_nan(column)).as_py():
        return pandas.Series(column, dtype=pandas.ArrowDtype(kind))  # Elsewhere NaN stands for null.
    if column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        name = "boolean" if pa.types.is_boolean(kind) else str(kind).replace("u", "U").replace("i", "I")
        return pandas.Series(pandas.api.types.pandas_dtype(name).__from_arrow__(column))
    _check_finite(field, column)
    with _converting(field):
        return column.to_pandas(date_as_object=False)


def to_pandas(table: pa.Table) -> "pandas.DataFrame":
    import pandas

    table = _with_whole_numbers(table)
    columns = map(_series, table.schema, table.columns)
    return pandas.DataFrame(dict(zip(_distinct(table.column_names), columns, strict=True)), copy=False)


def to_polars(table: pa.Table) -> "polars.DataFrame":
    import polars

    table = _with_whole_numbers(table)
    for i, field in enumerate(table.schema):
        if pa.types.is_interval(field.type):
            spans = _values(field, table[i])
            if any(isinstance(span, tuple) for span in spans):
                raise DataError(f"column {field.name} has an interval of months, which Polars cannot hold; cast it to VARCHAR")
            table = table.set_column(i, field.name, pa.array(spans, pa.duration("us")))
        elif any(pa.types.is_union(leaf.type) or pa.types.is_interval(leaf.type) for leaf in _leaves(pa.nulls(0, field.type))):
            raise DataError(f"column {field.name} has a UNION, or an interval inside another type, which Polars cannot hold; cast it to VARCHAR")
        else:
            _check_finite(field, table[i])
    return polars.DataFrame(table.rename_columns(_distinct(table.column_names)))
