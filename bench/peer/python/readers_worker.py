"""Reads a table, by its metadata file, with ClickHouse, Daft or Polars. The filter is SQL that all three know.

It also has the Python libraries of Delta Lake and Hudi.
"""

import functools
import json
import operator
import os
from pathlib import Path
from typing import Any

from worker import Rows, as_text, serve


def in_clickhouse(metadata: str) -> str:
    file = Path(metadata)
    os.chdir(file.root)  # ClickHouse reads only below the working folder.
    return f"icebergLocal('{file.parents[1]}', SETTINGS iceberg_metadata_file_path = 'metadata/{file.name}')"


def clickhouse(metadata: str, where: str) -> Rows:
    import chdb

    return as_text(row.values() for row in chdb.query(f"SELECT * FROM {in_clickhouse(metadata)} WHERE {where}", "ArrowTable").to_pylist())


@functools.cache
def clickhouse_session(tables: tuple[tuple[str, str], ...]) -> Any:
    import chdb.session

    session = chdb.session.Session()
    session.query("SET join_use_nulls = 1, max_execution_time = 60")
    for name, metadata in tables:
        session.query(f"CREATE TABLE {name} AS {in_clickhouse(metadata)}")
    return session


def clickhouse_query(sql: str, metadata: dict[str, str]) -> Rows:
    text = clickhouse_session(tuple(metadata.items())).query(sql, "JSONCompactStringsEachRow").bytes()
    return [json.loads(line) for line in text.splitlines()]


def polars_query(sql: str, metadata: dict[str, str]) -> Rows:
    import polars

    tables = {name: polars.scan_iceberg(file) for name, file in metadata.items() if name in sql}
    return as_text(polars.SQLContext(tables).execute(sql).collect().rows())


def daft(metadata: str, where: str) -> Rows:
    import daft

    return as_text(row.values() for row in daft.read_iceberg(metadata).where(where).to_pylist())


def polars(metadata: str, where: str) -> Rows:
    import polars

    return as_text(polars.scan_iceberg(metadata).filter(polars.sql_expr(where)).collect().rows())


def pyiceberg_copy(metadata: str, to: str) -> None:
    """Writes a table's rows to a Parquet file. Before version 0.12, a partition value of 0 that a file lacks is read as null."""
    import pyarrow.parquet
    from pyiceberg.table import StaticTable

    pyarrow.parquet.write_table(StaticTable.from_metadata(metadata).scan().to_arrow(), to)


def hudi_copy(folder: str, instant: str, optimized: bool, to: str) -> None:
    """Writes a table's rows as of an instant to a Parquet file."""
    import hudi
    import pyarrow.parquet

    table = hudi.HudiTableBuilder.from_base_uri(folder).build()
    options = hudi.HudiReadOptions().with_as_of_timestamp(instant).with_hudi_option("hoodie.read.use.read_optimized.mode", str(optimized).lower())
    pyarrow.parquet.write_table(pyarrow.Table.from_batches(table.read(options)), to)


def delta_copy(folder: str, version: int, to: str) -> None:
    """Writes the rows of a table's version to a Parquet file."""
    import deltalake
    import pyarrow.parquet

    rows = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(folder, version=version)).execute("SELECT * FROM t")
    pyarrow.parquet.write_table(pyarrow.table(rows.read_all()), to)


def delta_write(folder: str, file: str, options: dict[str, Any]) -> None:
    import deltalake
    import pyarrow.parquet

    deltalake.write_deltalake(folder, pyarrow.parquet.ParquetFile(file).read(), **options)


def delta_do(folder: str, method: str, options: dict[str, Any]) -> Rows:
    """Calls a method of a table, such as optimize.compact, and returns the version after it."""
    import deltalake

    table = deltalake.DeltaTable(folder)
    operator.attrgetter(method)(table)(**options)
    return [[str(table.version())]]


def delta_query(sql: str, folders: dict[str, str]) -> Rows:
    import deltalake
    import pyarrow

    engine = deltalake.QueryBuilder()
    for name, folder in folders.items():
        engine.register(name, deltalake.DeltaTable(folder))
    rows = pyarrow.table(engine.execute(sql).read_all())
    return as_text(zip(*(column.to_pylist() for column in rows.columns), strict=True))


serve(clickhouse, clickhouse_query, daft, polars, polars_query, pyiceberg_copy, hudi_copy, delta_copy, delta_write, delta_do, delta_query)
