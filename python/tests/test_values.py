import datetime as dt
import math
import random
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import eider
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

MOMENT = dt.datetime(2026, 3, 29, 3, 30, 0, 123456, ZoneInfo("Europe/Paris"))
BIG = 2**62 + 1

STORED = [
    True,
    BIG,
    0.1,
    Decimal("12345678901234567890123456789.123456789"),
    "é\0🦆",
    b"\0\xff",
    dt.date(1, 1, 1),
    dt.time(23, 59, 59, 999999),
    dt.datetime.fromisoformat("9999-12-31 23:59:59.999999"),
    MOMENT,
    uuid.UUID(int=2**127 + 5),
    [BIG, None],
    {"a": BIG, "b": [Decimal("1.10"), None], "c": {"at": MOMENT}},
]


@pytest.mark.parametrize("value", [*STORED, None, 2**100, dt.timedelta(-3, 5, 7), pd.Timestamp(1, unit="ns")], ids=repr)
def test_a_parameter_comes_back(con, value):
    assert con.sql("SELECT ?", [value]).fetchall() == [(value,)]


@pytest.mark.parametrize("form", ["arrow", "df", "pl"])
def test_a_table_survives_a_round_trip(con, form):
    columns = ", ".join(f"? AS c{i}" for i in range(len(STORED)))
    con.execute(f"CREATE TABLE t AS SELECT 1 AS id, {columns}; ", STORED)
    con.execute("INSERT INTO t (id) VALUES (2); CREATE TABLE copy AS FROM t LIMIT 0")
    con.register("frame", getattr(con.sql("FROM t"), form)())
    con.execute("INSERT INTO copy FROM frame")
    assert con.sql("FROM copy ORDER BY id").fetchall() == [(1, *STORED), (2, *[None] * len(STORED))]


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("sum(1)", 1),
        ("(2::UHUGEINT << 126)", 2**127),
        ("'12:00:00+02'::TIMETZ", "12:00:00+02"),
        ("[{'z': '1:00:00-03'::TIMETZ, 'n': 1}, NULL]", [{"z": "01:00:00-03", "n": 1}, None]),
        ("MAP {1: '101'::BIT}", {1: "101"}),
        ("{'a': 1}::VARIANT", '{"a":1}'),
        ("INTERVAL '1 month 2 days'", pa.MonthDayNano((1, 2, 0))),
    ],
)
def test_types_that_arrow_lacks(con, sql, value):
    query = con.sql(f"SELECT {sql}")
    assert repr(query.fetchall()) == repr([(value,)])
    assert query.schema == query.arrow().schema


@pytest.mark.parametrize("sql", ["'infinity'::DATE", "'24:00:00'::TIME", "'1:00:00.000000001'::TIME_NS", "INTERVAL 3000000 HOUR"])
def test_what_python_cannot_hold_is_refused(con, sql):
    with pytest.raises(eider.DataError):
        con.sql(f"SELECT {sql}").fetchall()


def test_data_frames_keep_nulls_apart(con):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    query = con.sql(f"FROM (VALUES (1, {BIG}, true, 'nan'::DOUBLE, 1.5::DOUBLE, ?), (2, NULL, NULL, NULL, NULL, NULL)) AS v(a, b, c, d, e, f)", [MOMENT])
    frame = query.df()
    assert [str(kind) for kind in frame.dtypes] == ["int32", "Int64", "boolean", "double[pyarrow]", "float64", "datetime64[us, Asia/Tokyo]"]
    assert (frame.b[0], frame.f[0]) == (BIG, MOMENT)
    first, second = con.register("frame", frame).sql("FROM frame").fetchall()
    assert math.isnan(first[3]) and second == (2, *[None] * 5)
    for form in [con.sql("SELECT sum(1) AS a, 2 AS a, 3 AS a_1").df(), con.sql("SELECT sum(1) AS a, 2 AS a, 3 AS a_1").pl()]:
        assert (list(form.columns), str(form.dtypes.iloc[0] if isinstance(form, pd.DataFrame) else form.dtypes[0]).lower()) == (["a", "a_2", "a_1"], "int64")


def test_frames_as_people_have_them(con):
    frame = pd.DataFrame({"kind": pd.Categorical(["a", "b", "a"]), "at": pd.to_datetime(["2026-01-01"] * 3).as_unit("ns"), 0: [1, 2, 3]})
    con.ingest("t", frame)
    assert con.sql('SELECT kind, typeof("at"), "0" FROM t').fetchone() == ("a", "TIMESTAMP", 1)
    con.register("totals", frame.groupby("kind", observed=True)[[0]].sum())
    assert con.sql("FROM totals").fetchall() == [("a", 4), ("b", 2)]
    con.ingest("lazy", pl.LazyFrame({"t": [dt.time(1)], "s": ["x" * 20]}).with_columns(c=pl.col("s").cast(pl.Categorical)))
    assert con.sql("FROM lazy").fetchall() == [(dt.time(1), "x" * 20, "x" * 20)]
    assert con.ingest("again", con.sql("FROM range(200000)")) == 200000
    assert pl.DataFrame(con.sql("FROM totals")).height == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame({"mixed": [1, "a"]}), "column mixed"),
        (pa.table({"fine": [1], "half": pa.array([1], pa.float32()).cast(pa.float16())}), "column half has the Arrow type float16"),
        (pa.table({"spans": pa.array([[1]], pa.list_(pa.duration("ns")))}), "column spans (has a span of time with nano|cannot be stored)"),
        (pl.DataFrame({"tags": [["a"]]}, {"tags": pl.List(pl.Categorical)}), "column tags has a dictionary"),
        (pa.table({"a": [1], "A": [2]}), "two columns named A"),
        (pd.DataFrame(), "no columns"),
    ],
)
def test_what_sql_cannot_hold_is_refused(con, data, message):
    for give in [con.register, con.ingest]:
        with pytest.raises(eider.DatabaseError, match=message):
            give("t", data)
    assert con.sql("SHOW TABLES").fetchall() == []


def test_a_stream_that_fails_loads_nothing(con):
    batch = pa.record_batch({"n": range(5000)})

    def failing():
        yield batch
        raise RuntimeError("the source broke")

    def asking():
        yield from con.sql("SELECT 1::BIGINT AS n").batches()

    for batches, message in [(failing, "the source broke"), (asking, "busy loading a stream")]:
        with pytest.raises(eider.DatabaseError, match=message):
            con.ingest("t", pa.RecordBatchReader.from_batches(batch.schema, batches()))
    assert con.sql("SHOW TABLES").fetchall() == []


def random_type(r, depth=0):
    leaves = [pa.bool_(), pa.int16(), pa.string(), pa.large_string(), pa.string_view(), pa.decimal128(20, 2)]
    if depth == 2 or r.random() < 0.3:
        return r.choice(leaves if depth else [*leaves, *[pa.dictionary(pa.int32(), pa.string())] * 3])
    inner = random_type(r, depth + 1)
    nests = [pa.list_(inner), pa.large_list(inner), pa.list_(inner, 2), pa.list_view(inner), pa.map_(pa.int16(), inner)]
    return r.choice([*nests, *[pa.struct({"a": inner, "b": pa.int16()})] * 2])


def random_value(r, kind):
    if r.random() < 0.15:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(r, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [(key, random_value(r, kind.item_type)) for key in range(r.randrange(3))]
    if pa.types.is_nested(kind):
        return [random_value(r, kind.value_type) for _ in range(getattr(kind, "list_size", r.randrange(3)))]
    n = r.randrange(1000)
    return {"bool": n > 500, "int16": n, "decimal128(20, 2)": Decimal(n) / 4}.get(str(kind), "long enough" * (n % 3) + str(n))


@pytest.mark.parametrize("seed", range(40))
def test_any_slice_of_any_nesting_is_read_exactly(con, seed):
    r = random.Random(seed)
    kinds = [random_type(r) for _ in range(3)]
    whole = pa.table({f"c{i}": pa.array([random_value(r, kind) for _ in range(5000)], kind) for i, kind in enumerate(kinds)})
    whole = whole.append_column("runs", pa.RunEndEncodedArray.from_arrays([3, 2500, 5000], ["a", None, "b"]))
    given = pa.concat_tables([whole.slice(r.randrange(100), 4500), whole.slice(0, 0), whole.slice(4999)])
    assert con.register("given", given).sql("FROM given").arrow().to_pylist() == given.to_pylist(), kinds
    con.ingest("stored", given)
    assert con.sql("FROM stored").arrow().to_pylist() == given.to_pylist(), kinds


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": [dt.date(2020, 1, 1), MOMENT.replace(tzinfo=None)]}),
        pd.DataFrame({"x": [MOMENT.replace(tzinfo=None), MOMENT]}, dtype=object),
        pd.DataFrame({"x": [{"at": [dt.time(1, tzinfo=dt.UTC)]}]}),
        pd.DataFrame({"x": [pd.Timestamp("2020-01-01 00:00:00.123456789")]}, dtype=object),
        pd.DataFrame({"x": pd.period_range("2020-01", periods=2, freq="M")}),
        pl.DataFrame({"x": [uuid.UUID(int=1)]}),
    ],
)
def test_a_frame_that_arrow_would_change_is_refused(con, frame):
    with pytest.raises(eider.DataError, match="column x"):
        con.register("given", frame)


def test_an_append_rounds_nothing(con):
    con.execute("CREATE TABLE t (n INTEGER, d DECIMAL(4, 1), day DATE)")
    assert con.ingest("t", pa.table({"N": [2.0], "d": [Decimal("1.50")], "day": ["2026-01-01"]}), "append") == 1
    for column, value in {"n": 1.7, "d": Decimal("1.26")}.items():
        with pytest.raises(eider.DataError, match=f"column {column} holds"):
            con.ingest("t", pa.table({column: [value]}), "create_append")
    assert con.sql("FROM t").fetchall() == [(2, Decimal("1.5"), dt.date(2026, 1, 1))]


def test_the_days_of_a_span_stay_days(con):
    con.execute("SET TimeZone = 'America/New_York'")
    spans = [dt.timedelta(days=1), dt.timedelta(hours=-1), dt.timedelta(days=200_000)]
    assert con.sql("SELECT hour(TIMESTAMPTZ '2026-03-07 12:00' + $1), $2::VARCHAR, $3", spans).fetchone() == (12, "-01:00:00", spans[2])
    with pytest.raises(eider.DataError, match="nanoseconds"):
        con.execute("SELECT ?", [pd.Timedelta(1)])


def test_a_list_of_uuids_is_a_parameter(con):
    assert con.sql("SELECT $1 IN (SELECT unnest($2::UUID[]))", [uuid.UUID(int=1), [uuid.UUID(int=1), None]]).fetchone() == (True,)


@pytest.mark.parametrize("way", ["fetchall", "df", "pl"])
@pytest.mark.parametrize("value", ["'infinity'::DATE", "'-infinity'::TIMESTAMP", "['infinity'::TIMESTAMP_NS]", "MAP {1: {'t': '24:00:00'::TIME}}"])
def test_what_only_sql_holds_is_not_made_something_else(con, value, way):
    with pytest.raises(eider.DataError, match="column x"):
        getattr(con.sql(f"SELECT {value} AS x"), way)()


@pytest.mark.parametrize("value", ["[INTERVAL 1 DAY]", "union_value(a := 1)"])
def test_what_polars_lacks_is_named(con, value):
    with pytest.raises(eider.DataError, match="column x"):
        con.sql(f"SELECT {value} AS x").pl()
