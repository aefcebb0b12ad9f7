import datetime
import decimal
import pickle
import threading
from pathlib import Path

import eider
import pytest


def test_a_cursor_gives_each_row_once(con):
    cursor = con.cursor()
    assert (cursor.description, cursor.rowcount) == (None, -1)
    with pytest.raises(eider.InterfaceError, match="no result"):
        cursor.fetchone()
    assert cursor.execute("CREATE TABLE t AS SELECT range AS n, 1.5 AS d FROM range(10000)").rowcount == 10000
    cursor.execute("FROM t ORDER BY n")
    assert cursor.description == [("n", eider.NUMBER, *[None] * 5), ("d", "decimal128(2, 1)", None, None, 2, 1, None)]
    assert cursor.description[0][1] != eider.STRING
    taken = [cursor.fetchone(), *cursor.fetchmany(), *cursor.fetchmany(3000), next(cursor)]
    assert [n for n, _ in taken] == list(range(3003))
    assert cursor.arrow()["n"].to_pylist() == list(range(3003, 10000))
    assert (cursor.fetchone(), cursor.fetchall(), len(cursor.df())) == (None, [], 0)
    cursor.close()
    with pytest.raises(eider.InterfaceError, match="cursor is closed"):
        cursor.execute("SELECT 1")


def test_a_query_runs_when_it_is_taken_and_a_change_at_once(con):
    con.sql("CREATE TABLE t (n INTEGER)")
    added = con.sql("INSERT INTO t VALUES (1), (2) RETURNING n")
    query = con.sql("FROM t WHERE n > ? ORDER BY n", [0])
    assert added.fetchall() == added.fetchall() == query.fetchall() == list(query) == [(1,), (2,)]
    assert con.execute("DELETE FROM t WHERE n = $n", {"n": 1}).fetchall() == [(1,)]
    assert (query.fetchone(), query.fetchone(), query.columns) == ((2,), None, ["n"])
    con.execute("SELECT 1; SELECT 2")
    assert con.fetchall() == [(2,)]
    assert "CREATE TABLE" in con.sql("SHOW CREATE TABLE t").fetchone()[0]
    con.sql("FROM rollback_to_snapshot('t', ?)", con.sql('SELECT parent_id FROM "t$snapshots" ORDER BY committed_at DESC').fetchone())
    assert list(query) == [(1,), (2,)]


def test_rows_can_be_read_while_others_are_written(con):
    con.execute("CREATE TABLE t (n BIGINT)")
    seen = 0
    for (n,) in con.execute("FROM range(300000)"):
        seen += 1
        if n % 100000 == 0:
            con.execute("INSERT INTO t VALUES (?)", [n])
    assert (seen, con.sql("SELECT sum(n) FROM t").fetchone()) == (300000, (300000,))


def test_executemany_is_one_commit(con):
    con.execute("CREATE TABLE t (n INTEGER NOT NULL, s VARCHAR)")
    assert con.executemany("INSERT INTO t VALUES (?, ?)", ((n, None if n % 2 else "a") for n in range(5000))).rowcount == 5000
    assert con.sql('SELECT count(*) FROM "t$files"').fetchone() == (1,)
    mixed = [(-1, 1), (-2, 1.5), (-3, datetime.date(2020, 1, 1)), (-4, datetime.datetime.fromisoformat("2020-01-01 05:00")), (-5, 2**70)]
    assert con.executemany("INSERT INTO t VALUES (?, ?)", mixed).rowcount == 5
    assert con.sql("SELECT s FROM t WHERE n < 0 ORDER BY n DESC").fetchall() == [(str(value),) for _, value in mixed]
    for wrong in [(None, 1), (1, object())]:
        with pytest.raises(eider.DatabaseError):
            con.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (1, 1.5), (1, True), wrong])
    assert con.executemany("DELETE FROM t WHERE n = ?", []).rowcount == 0
    assert (con.sql("SELECT count(*) FROM t").fetchone(), con.in_transaction) == ((5005,), False)


def test_transactions(con):
    con.execute("CREATE TABLE t AS SELECT 1 AS n")
    con.commit()
    con.begin().execute("UPDATE t SET n = 2")
    with eider.connect(Path("lake")) as other:
        other.execute("UPDATE t SET n = 3; BEGIN; UPDATE t SET n = 4")
    with pytest.raises(eider.ConflictError):
        con.commit()
    con.execute("BEGIN; DELETE FROM t")
    con.rollback()
    assert con.sql("FROM t").fetchall() == [(3,)]


@pytest.mark.parametrize(
    ("sql", "kind", "code", "start"),
    [
        ("FROM absent", eider.NotFoundError, "not_found", "table lake.default.absent does not exist"),
        ("CREATE TABLE t (n INT)", eider.AlreadyExistsError, "already_exists", "table"),
        ("SELECT 1 1", eider.SQLSyntaxError, "syntax", 'Parser Error: syntax error at or near "1"\n\nLINE 1: SELECT 1 1\n' + " " * 17 + "^"),
        ("DELETE FROM t\0 WHERE false", eider.SQLSyntaxError, "syntax", "the text holds a NUL"),
        ("INSERT INTO t VALUES (NULL)", eider.IntegrityError, "constraint", ""),
        ("LOAD spatial", eider.NotSupportedError, "unsupported", "the extension spatial"),
        ("SELECT '5%d'::INT", eider.InvalidError, "invalid", "Conversion Error: Could not convert string '5%d'"),
        ("SELECT if(range < 5e6, 1, error('late')) FROM range(6000000)", eider.InvalidError, "invalid", "Invalid Input Error: late"),
        ("SELECT ?", eider.InvalidError, "invalid", "no value was given"),
    ],
)
def test_errors_have_classes(con, sql, kind, code, start):
    con.execute("CREATE TABLE t (n INT NOT NULL)")
    with pytest.raises(eider.DatabaseError) as raised:
        con.sql(sql).arrow()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (type(error), error.code, str(error)[: len(start)]) == (kind, code, start)


def test_mistakes_are_named(con):
    with pytest.raises(eider.ProgrammingError, match=r"write \[value\]"):
        con.execute("SELECT ?, ?", "ab")
    with pytest.raises(eider.ProgrammingError, match="2 parameters, but 1"):
        con.execute("SELECT ?, ?", [1])
    with pytest.raises(eider.DataError, match=r"parameter \$2"):
        con.execute("SELECT ?, ?", [1, decimal.Decimal("NaN")])
    with pytest.raises(eider.InvalidError, match="lake is empty"):
        eider.connect("")
    unread, query = con.execute("FROM range(1000000)"), con.sql("SELECT 1")
    con.close()
    con.close()
    for use in [unread.fetchall, query.df, con.cursor, con.commit]:
        with pytest.raises(eider.InterfaceError, match="closed"):
            use()


def test_rows_that_a_load_left_out_are_a_warning(con):
    Path("rows.csv").write_text("n\n1\nx\n")
    con.execute("CREATE TABLE t (n INTEGER)")
    with pytest.warns(eider.Warning, match="skipped 1 bad row"):
        con.execute("COPY t FROM 'rows.csv' (IGNORE_ERRORS)")


def test_threads_take_turns(con):
    con.execute("CREATE TABLE t (n INTEGER)")

    def work(n):
        for _ in range(5):
            con.cursor().execute("INSERT INTO t VALUES (?)", [n])
            assert len(con.sql("FROM range(50000)").arrow()) == 50000

    threads = [threading.Thread(target=work, args=[n]) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert con.sql("SELECT count(*), sum(n) FROM t").fetchone() == (20, 30)


def test_a_result_is_shown_as_text_and_as_a_table(con):
    result = con.sql("""SELECT range AS n, '<b>日' || chr(10) AS "<i>", 'infinity'::DATE AS d FROM range(100000000000)""")
    assert repr(result).splitlines()[4] == "│     0 │ <b>日\\n │ (beyond Python's range) │"
    assert repr(result).endswith("the first 20 rows")
    page = result._repr_html_()
    assert (page.count("<tr>"), page.count("&lt;b&gt;"), "<i>" in page) == (21, 20, False)
    assert "Range" in repr(con.sql("EXPLAIN FROM range(3)"))


def test_no_setting_undoes_an_order(con):
    con.execute("SET preserve_insertion_order = false; CREATE TABLE t AS SELECT hash(range) AS n FROM range(2000000)")
    assert con.sql("FROM t ORDER BY n").df().n.is_monotonic_increasing
