"""What the package must do as one of many things in a process."""

import itertools
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import adbc_driver_manager.dbapi
import eider
import pyarrow as pa
import pytest

ENDLESS = "SELECT count(*) AS n FROM range(100000000000) WHERE hash(range::VARCHAR) = 0"


def test_only_the_drivers_symbols_are_exported():
    listed = subprocess.run(["nm", "-D", "--defined-only", eider.driver_path()], capture_output=True, text=True, check=True)
    assert sorted(line.split()[-1] for line in listed.stdout.splitlines()) == ["AdbcDriverEiderInit", "AdbcDriverInit"]


USES = {
    "eider": "print(eider.connect().sql('SELECT version()').fetchone()[0] != duckdb_version)",
    "duckdb": "assert duckdb.sql('SELECT version()').fetchone()[0] == duckdb_version",
    "polars": "assert polars.Series([1, 2]).sum() == 3",
}


@pytest.mark.parametrize(("order", "mode"), list(zip(itertools.permutations(USES), itertools.cycle(["RTLD_LOCAL", "RTLD_GLOBAL", "RTLD_GLOBAL"]))))
def test_beside_duckdb_and_polars(python, order, mode):
    steps = "; ".join(f"import {name}; {USES[name]}" for name in order)
    program = f"""
        import importlib.metadata, os, sys
        duckdb_version = "v" + importlib.metadata.version("duckdb")
        sys.setdlopenflags(os.RTLD_NOW | os.{mode})
        {steps}
        theirs = eider.connect().register("theirs", duckdb.sql("FROM range(100000)")).sql("FROM theirs").pl()
        print(duckdb.sql("SELECT sum(range) FROM theirs").fetchone()[0])
    """
    assert python(program).split() == ["True", "4999950000"]


def test_pandas_and_polars_are_optional(python):
    program = """
        import sys
        import eider
        print(eider.connect().sql("SELECT ?, ?", [1, "a"]).fetchall(), "pandas" in sys.modules, "polars" in sys.modules)
    """
    assert python(program) == "[(1, 'a')] False False"


def test_use_after_a_fork_is_an_error(python):
    program = """
        import gc, os, sys, warnings
        import adbc_driver_manager.dbapi as plain
        import eider
        warnings.simplefilter("ignore")

        def in_child(work):
            sys.stdout.flush()
            if os.fork() == 0:
                work()
                sys.exit()
            assert os.wait()[1] == 0

        in_child(lambda: print(eider.connect().sql("SELECT 'before the first use'").fetchone()[0]))
        con, bare = eider.connect(), plain.connect(eider.driver_path())
        con.execute("BEGIN; CREATE TABLE t AS SELECT 1 AS n")
        tables, unread = [con.sql("FROM range(9)").arrow()], con.cursor().execute("FROM range(9999999)")

        def misuse():
            for use in [eider.connect, unread.fetchone, con.commit, bare.cursor, lambda: plain.connect(eider.driver_path())]:
                try:
                    use()
                except (eider.InterfaceError, plain.Error) as error:
                    print("forked" in str(error))
            print(len(tables.pop()))
            gc.collect()

        in_child(misuse)
        con.commit()
        print(con.sql("FROM t").fetchall(), unread.fetchone())
        bare.close()
    """
    assert python(program).splitlines() == ["before the first use", *["True"] * 5, "9", "[(1,)] (0,)"]


@pytest.mark.parametrize(
    "work",
    [
        f"con.execute('CREATE TABLE t AS {ENDLESS}')",
        "con.sql('FROM range(100000000000) WHERE range % 100 = 0').arrow()",
        f"con.ingest('t', con.sql('{ENDLESS}'))",
        f"con.ingest('t', eider.connect().sql('{ENDLESS}'))",
    ],
)
def test_ctrl_c_stops_a_statement(python, work):
    program = f"""
        import os, signal, threading
        import eider
        signal.signal(signal.SIGINT, signal.default_int_handler)
        con = eider.connect()
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {work}
        except KeyboardInterrupt:
            print(con.sql("SHOW TABLES").fetchall())
    """
    assert python(program) == "[]"


@pytest.mark.parametrize("stop", ["interrupt", "close"])
def test_other_threads_run_meanwhile_and_can_stop_it(con, stop):
    errors = []

    def work():
        try:
            con.execute(ENDLESS).fetchall()
        except eider.Error as error:
            errors.append(error)

    worker = threading.Thread(target=work)
    worker.start()
    time.sleep(0.5)
    getattr(con, stop)()
    worker.join(60)
    assert [type(error) for error in errors] == [eider.CanceledError]


def test_memory_stays_flat(python):
    program = """
        import resource
        import eider
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        source, target = eider.connect(memory_limit="200MB"), eider.connect(memory_limit="200MB")
        rows = "SELECT range, repeat('x', 200) || range AS text FROM range(?)"
        target.ingest("small", source.sql(rows, [1_000_000]))
        before = peak()
        target.ingest("large", source.sql(rows, [6_000_000]))
        source.execute("FROM large").fetchone()
        megabytes = sum(batch.nbytes for batch in source.sql("FROM large").batches()) // 10**6
        print(megabytes, peak() - before)
    """
    megabytes, growth = map(int, python(program).split())
    assert megabytes > 1200 and growth < 250


def test_variables_that_are_set_later_count(con, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "later"))
    with eider.connect():
        assert (tmp_path / "later" / "eider").exists()


def test_the_command_is_on_the_path(con):
    con.execute("CREATE TABLE t AS SELECT 7 AS n")
    command = [Path(sys.executable).with_name("eider"), "--format=csv", "-c", "FROM t"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "n\n7\n"
    assert eider.__version__ in subprocess.run([command[0], "--version"], capture_output=True, text=True, check=True).stdout


def test_the_plain_driver_manager():
    with adbc_driver_manager.dbapi.connect(eider.driver_path(), db_kwargs={"uri": os.path.abspath("lake")}) as con, con.cursor() as cursor:
        assert cursor.adbc_ingest("t", pa.table({"n": [1, 2]})) == 2
        con.commit()
        cursor.executemany("INSERT INTO t VALUES (?)", [(3,), (4,)])
        con.rollback()
        assert cursor.execute("SELECT sum(n) FROM t WHERE n > ?", [0]).fetchall() == [(3,)]
        assert con.adbc_get_table_schema("t") == pa.schema({"n": pa.int64()})
        assert con.adbc_get_info()["vendor_name"] == "eider"
        (lake,) = con.adbc_get_objects(catalog_filter="lake").read_all().to_pylist()
        assert lake["catalog_db_schemas"][0]["db_schema_tables"][0]["table_columns"][0]["column_name"] == "n"
        done = threading.Event()

        def cancel():
            while not done.wait(0.1):
                cursor.adbc_cancel()

        canceler = threading.Thread(target=cancel)
        canceler.start()
        with pytest.raises(adbc_driver_manager.OperationalError, match="CANCELLED"):
            cursor.execute(ENDLESS).fetchall()
        done.set()
        canceler.join()
