"""What a caller gives, as Arrow: parameters and data frames."""

import datetime
import decimal
import itertools
import struct
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from ._errors import DataError, ProgrammingError

Parameters = Sequence[Any] | Mapping[str, Any]

_REFUSALS = (pa.ArrowException, OverflowError, TypeError, ValueError)


def _named(parameters: Parameters) -> dict[str, Any]:
    if isinstance(parameters, Mapping):
        return {str(name): value for name, value in parameters.items()}
    if isinstance(parameters, str | bytes | set) or not isinstance(parameters, Iterable):
        raise ProgrammingError(f"parameters are a list, a tuple or a dict, not a {type(parameters).__name__}; write [value]")
    return {str(number): value for number, value in enumerate(parameters, 1)}


def _plain(value: Any) -> Any:
    """Respells what pyarrow would refuse or change."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return decimal.Decimal(value)
    if isinstance(value, datetime.time) and value.tzinfo:
        return value.isoformat()
    if pandas and isinstance(value, pandas.Timestamp) and value.nanosecond:
        return pa.scalar(value, pa.timestamp("ns", value.tzinfo and "UTC"))
    if isinstance(value, datetime.timedelta):
        return _interval(value)
    if isinstance(value, decimal.Decimal) and not value.is_finite():
        raise ValueError(f"no DECIMAL is {value}; give a float")
    if isinstance(value, list | tuple) and len({_kind(item) for item in value} - {_kind(None), _kind(0), _kind(0.0)}) > 1:
        raise TypeError("its items are not of one type")
    if isinstance(value, list | tuple | Mapping):
        _check_times([value])
    if isinstance(value, list | tuple) and any(isinstance(item, uuid.UUID) for item in value):
        return [item and str(item) for item in value]  # SQL takes text for a UUID.
    return value


def _interval(span: datetime.timedelta) -> pa.Scalar:
    """Its days stay days, which are not all 24 hours long."""
    sign, size = -1 if span < datetime.timedelta(0) else 1, abs(span)
    nanoseconds = (size.seconds * 10**6 + size.microseconds) * 1000 + getattr(size, "nanoseconds", 0)
    return pa.scalar((0, sign * size.days, sign * nanoseconds), pa.month_day_nano_interval())


def _check_times(values: Iterable[Any]) -> None:
    """Refuses the dates and times, at any depth, that pyarrow would change to make a column of them."""
    kinds: dict[tuple[Any, ...], object] = {}
    missing = getattr(sys.modules.get("pandas"), "NaT", None)

    def visit(value: Any, path: tuple[Any, ...]) -> None:
        if isinstance(value, Mapping):
            for key, item in value.items():
                visit(item, (*path, key))
        elif isinstance(value, list | tuple):
            for item in value:
                visit(item, (*path, None))
        elif isinstance(value, datetime.time) and value.tzinfo:
            raise ValueError(f"the time {value} would lose its offset; give it as text")
        elif getattr(value, "nanosecond", 0) > 0 or getattr(value, "nanoseconds", 0) > 0:
            raise ValueError(f"{value} would lose its nanoseconds; give a column of datetime64[ns], or round it")
        elif isinstance(value, datetime.date) and value is not missing and kinds.setdefault(path, _kind(value)) != _kind(value):
            raise TypeError("it mixes dates, times with a zone and times without one; make them alike")

    for value in values:
        visit(value, ())


def _kind(value: Any) -> object:
    """Values of one kind can share a column, and each is still what it would be alone."""
    if isinstance(value, datetime.datetime):
        return datetime.datetime, value.tzinfo is None
    if isinstance(value, Mapping):
        return tuple((key, _kind(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return frozenset(_kind(item) for item in value)
    return getattr(value, "type", type(value))


def array_of(value: Any) -> pa.Array:
    """pyarrow's own conversions import pandas, which takes a hundred times as long as a short query."""
    if type(value) in (int, float):
        kind, layout = (pa.int64(), "=q") if type(value) is int else (pa.float64(), "=d")
        return pa.Array.from_buffers(kind, 1, [None, pa.py_buffer(struct.pack(layout, value))])
    if type(value) is str:
        text = value.encode()
        return pa.Array.from_buffers(pa.string(), 1, [None, pa.py_buffer(struct.pack("=ii", 0, len(text))), pa.py_buffer(text)])
    return pa.repeat(value, 1)


def _column(name: str, values: list[Any]) -> pa.Array:
    try:
        return array_of(values[0]) if len(values) == 1 else pa.array(values)
    except _REFUSALS as error:
        raise DataError(f"parameter ${name}: {error}") from None


def parameter_tables(rows: Iterable[Parameters]) -> Iterator[pa.Table]:
    """Yields the rows in order, in as few tables as their types allow."""
    kinds: dict[str, object] = {}
    columns: dict[str, list[Any]] = {}
    for row in itertools.chain(map(_named, rows), [None]):
        if row is not None:
            row = {name: _checked(name, value) for name, value in row.items()}
        fits = row is not None and row.keys() == columns.keys()
        if row and fits:
            fits = all(value is None or kinds.setdefault(name, _kind(value)) == _kind(value) for name, value in row.items())
        if columns and not fits:
            yield pa.Table.from_arrays([_column(name, values) for name, values in columns.items()], list(columns))
            kinds, columns = {}, {}
        if row == {}:
            yield pa.Table.from_arrays([], [])
        for name, value in (row or {}).items():
            columns.setdefault(name, []).append(value)
            if value is not None and name not in kinds:
                kinds[name] = _kind(value)


def _checked(name: str, value: Any) -> Any:
    try:
        return _plain(value)
    except _REFUSALS as error:
        raise DataError(f"parameter ${name}: {error}") from None


def parameter_table(parameters: Parameters | None) -> pa.Table | None:
    return None if parameters is None else next(parameter_tables([parameters]))


def arrow_stream(data: Any) -> Any:
    """Returns an object that has __arrow_c_stream__."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    try:
        if pandas and isinstance(data, pandas.DataFrame):
            # An index with a name is data, as after groupby.
            has_names = any(name is not None for name in data.index.names)
            return _in_microseconds(_from_pandas(data.reset_index() if has_names else data))
        if polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
            frame = data.lazy().collect()
            for name, kind in frame.schema.items():
                if kind == polars.Object:  # Arrow would get their addresses.
                    raise TypeError(f"column {name} holds Python objects; make it text, or another of Polars' own types")
            return _in_microseconds(frame.to_arrow(compat_level=polars.CompatLevel.newest()))
    except _REFUSALS as error:
        raise DataError(f"the data frame cannot be read: {'; '.join(map(str, reversed(error.args)))}") from None
    is_column = isinstance(data, pa.ChunkedArray) or any(module and isinstance(data, module.Series) for module in (pandas, polars))
    if is_column or not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"give a pandas or Polars data frame, or anything with an Arrow stream, not a {type(data).__name__}")
    return data


def _from_pandas(frame: Any) -> pa.Table:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    for field, (_, column) in zip(table.schema, frame.items(), strict=True):
        try:
            if "pandas.period" in str(field.type):
                raise TypeError("it holds periods, for which SQL has no type; use dt.to_timestamp()")
            if column.dtype == object and any(word in str(field.type) for word in ("date", "time", "duration")):
                _check_times(column)
        except (TypeError, ValueError) as error:
            raise TypeError(f"column {field.name}: {error}") from None
    return table


def _in_microseconds(table: pa.Table) -> pa.Table:
    """Data frames count in nanoseconds by habit, and most tables cannot. A column that uses them keeps them."""
    for i, field in enumerate(table.schema):
        if getattr(field.type, "unit", None) == "ns":
            if pa.types.is_timestamp(field.type):
                coarser = pa.timestamp("us", field.type.tz)
            else:
                coarser = pa.time64("us") if pa.types.is_time(field.type) else pa.duration("us")
            try:
                table = table.set_column(i, field.name, table[i].cast(coarser))
            except pa.ArrowInvalid:
                continue
    return table
