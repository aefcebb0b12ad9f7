"""Uses one of Python's clients as its documentation does: clients.py CLIENT URL."""

import datetime
import decimal
import io
import sys

ROW = (1, "ana", decimal.Decimal("1.50"), datetime.datetime(2024, 1, 1, 10, tzinfo=datetime.UTC), ["a", "b c"], b"\x00\xff")
INSERT = "INSERT INTO t VALUES (%s, %s, %s, %s, %s, %s)"


def expect(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


def with_psycopg2(url):
    import psycopg2

    connection = psycopg2.connect(url)
    with connection, connection.cursor() as cursor:
        cursor.execute(INSERT, ROW)
        cursor.execute("SELECT DISTINCT * FROM t WHERE id = %s", [1])
        expect([(*row[:5], bytes(row[5])) for row in cursor], [ROW])
        cursor.copy_from(io.StringIO("2\tbo\n3\t\\N\n"), "t", columns=["id", "name"])
        cursor.execute("DELETE FROM t WHERE id > 1")
        expect(cursor.rowcount, 2)
    try:
        connection.cursor().execute("FROM hr.pay")
    except psycopg2.errors.InsufficientPrivilege:
        return
    raise AssertionError("the hidden table was read")


def with_psycopg3(url):
    import psycopg

    with psycopg.connect(url) as connection:
        connection.cursor().executemany(INSERT, [ROW] * 100)
        with connection.cursor().copy("COPY t FROM STDIN") as copy:
            copy.write_row(ROW)
        for binary in [False, True] * 4:  # It prepares a statement that it has run five times.
            expect(connection.execute("SELECT DISTINCT * FROM t WHERE id = %s AND price < %s", [1, decimal.Decimal("1.501")], binary=binary).fetchall(), [ROW])
        connection.commit()
        connection.execute("DELETE FROM t")
        connection.rollback()
        expect(connection.execute("SELECT count(*) FROM t").fetchone(), (102,))
        expect(sum(1 for _ in connection.cursor().stream("FROM range(10000)")), 10000)


def with_sqlalchemy(url):
    import pandas
    import sqlalchemy

    for driver in "psycopg", "psycopg2":
        engine = sqlalchemy.create_engine(url.replace("postgresql", "postgresql+" + driver))
        inspector = sqlalchemy.inspect(engine)
        expect(inspector.get_schema_names(), ["default", "information_schema", "sales"])
        expect((inspector.get_table_names(), inspector.get_table_names("sales"), inspector.get_view_names()), (["t"], ["orders"], ["v"]))
        expect(inspector.get_view_definition("v"), "SELECT id FROM t;")
        table = sqlalchemy.Table("t", sqlalchemy.MetaData(), autoload_with=engine)
        expect([str(c.type.compile(engine.dialect)) for c in table.columns], ["BIGINT", "TEXT", "NUMERIC(9, 2)", "TIMESTAMP WITH TIME ZONE", "TEXT[]", "BYTEA"])
        expect((table.c.id.nullable, table.c.name.comment), (False, "who"))
        with engine.connect() as connection:
            expect([tuple(row) for row in connection.execute(table.select().where(table.c.id == 1))], [ROW])
        frame = pandas.DataFrame({"n": range(2000), "x": 0.5, "s": "it's", "b": True, "day": pandas.Timestamp("2024-02-29 10:00")})
        for _ in range(2):
            frame.to_sql("frame", engine, index=False, if_exists="replace")
        pandas.testing.assert_frame_equal(pandas.read_sql("SELECT * FROM frame ORDER BY n", engine), frame)
        expect(len(pandas.read_sql("frame", engine)), 2000)
        with engine.begin() as connection:
            connection.exec_driver_sql("DROP TABLE frame")


def with_adbc(url):
    import adbc_driver_postgresql.dbapi
    import pyarrow

    with adbc_driver_postgresql.dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT * FROM t")
        expect(tuple(cursor.fetch_arrow_table().to_pylist()[0].values()), (*ROW[:2], "1.50", *ROW[3:]))
        cursor.execute("SELECT * FROM t WHERE id < 0")
        expect(cursor.fetch_arrow_table().shape, (0, 6))
        table = pyarrow.table({"n": range(100000), "s": ["x"] * 100000})
        cursor.adbc_ingest("ingested", table)
        cursor.execute("SELECT * FROM ingested ORDER BY n")
        expect(cursor.fetch_arrow_table(), table)
        cursor.execute("SELECT name FROM t WHERE id = $1", [1])
        expect(cursor.fetchall(), [("ana",)])


globals()["with_" + sys.argv[1]](sys.argv[2].replace("+psycopg", ""))
