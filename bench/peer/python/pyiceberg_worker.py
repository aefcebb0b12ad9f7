"""Calls pyiceberg, on the catalog `lake` of the .pyiceberg.yaml in the home folder."""

import functools
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable, Table
from pyiceberg.types import LongType, NestedField, StringType
from worker import Rows, as_text, serve

engine = duckdb.connect(config={"autoinstall_known_extensions": False})
engine.execute("SET enable_progress_bar = false")


@functools.cache
def lake() -> Catalog:
    return load_catalog("lake")


@functools.cache
def held(table: str) -> Table:
    """Keeps a table between calls, as a program that writes to it again and again would."""
    return lake().load_table(table)


def texts(sql: str) -> Rows:
    return [list(row) for row in engine.sql(sql).project("COLUMNS(*)::VARCHAR").fetchall()]


def create(table: str) -> None:
    """Stages the table, and commits it in a second request."""
    lake().create_table_transaction(table, Schema(NestedField(1, "id", LongType()), NestedField(2, "name", StringType()))).commit_transaction()


def siblings(table: str) -> Rows:
    return [[".".join(name)] for name in lake().list_tables(Catalog.namespace_from(table))]


def rename(table: str, to: str) -> None:
    lake().rename_table(table, to)


def drop(table: str) -> None:
    lake().drop_table(table)


def read(table: str) -> Rows:
    engine.register("t", lake().load_table(table).scan().to_arrow())
    return texts("FROM t")


def shape_and_sum(table: str) -> Rows:
    rows = lake().load_table(table).scan().to_arrow()
    return as_text([[*rows.shape, pyarrow.compute.sum(rows[0]).as_py()]])


def append(table: str, rows: list[dict[str, Any]], hold: bool = False) -> None:
    target = held(table) if hold else lake().load_table(table)
    target.append(pa.Table.from_pylist(rows, target.schema().as_arrow()))


def delete(table: str, id: int) -> None:
    lake().load_table(table).delete(f"id = {id}")


def add_column(table: str, column: str) -> None:
    with lake().load_table(table).update_schema() as schema:
        schema.add_column(column, StringType())


def plan(metadata: str, id: int) -> Rows:
    return [[task.file.file_path] for task in StaticTable.from_metadata(metadata).scan(row_filter=f"id = {id}").plan_files()]


def query(sql: str, columns: dict[str, list[str]]) -> Rows:
    """Has DuckDB run sql over the given columns of the tables, which it knows without their namespace."""
    for table, names in columns.items():
        engine.register(Catalog.table_name_from(table), lake().load_table(table).scan(selected_fields=tuple(names)).to_arrow())
    try:
        return texts(sql)
    finally:
        for table in columns:
            engine.unregister(Catalog.table_name_from(table))


def update(table: str, where: str, column: str, value: str) -> Rows:
    target = held(table)
    rows = target.scan(row_filter=where).to_arrow()
    changed = pa.Table.from_pylist([row | {column: value} for row in rows.to_pylist()], target.schema().as_arrow())
    target.overwrite(changed, overwrite_filter=where)
    return [[str(len(changed))]]


def upsert(table: str, source: str, key: str) -> Rows:
    result = held(table).upsert(lake().load_table(source).scan().to_arrow(), join_cols=[key])
    return [[str(result.rows_updated + result.rows_inserted)]]


serve(create, siblings, rename, drop, read, shape_and_sum, append, delete, add_column, plan, query, update, upsert)
