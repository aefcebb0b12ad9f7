"""Reads a DuckLake with the queries that its specification gives, and plain DuckDB.

Usage: specification_reader.py DIALECT ADDRESS. It prints the rows of every table in every snapshot as JSON,
and fails if the catalog's ids, sizes or statistics disagree with the files.
"""

import json
import os
import re
import sqlite3
import struct
import sys

import duckdb

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
TYPES = {
    "int8": "TINYINT", "int16": "SMALLINT", "int32": "INTEGER", "int64": "BIGINT", "float32": "FLOAT", "float64": "DOUBLE",
    "uint8": "UTINYINT", "uint16": "USMALLINT", "uint32": "UINTEGER", "uint64": "UBIGINT",
}
CHANGE = r'(created_schema:"[^"]*"|created_(table|view):"[^"]*"\."[^"]*"|(dropped_(schema|table|view)|altered_table|inserted_into_table|deleted_from_table):\d+)'

dialect, address = sys.argv[1:]
duck = duckdb.connect(config=OFFLINE)
duck.execute("SET TimeZone = 'UTC'")
if dialect == "postgres":
    import psycopg2

    catalog = psycopg2.connect(address).cursor()
elif dialect == "sqlite":
    catalog = sqlite3.connect(address).cursor()
else:
    catalog = duckdb.connect(address, read_only=True, config=OFFLINE)


def ask(sql):
    catalog.execute(sql)
    return catalog.fetchall()


def one(sql, *parameters):
    return duck.execute(sql, parameters).fetchone()


def live(snapshot, prefix=""):
    return f"{snapshot} >= {prefix}begin_snapshot AND ({snapshot} < {prefix}end_snapshot OR {prefix}end_snapshot IS NULL)"


def join(folder, path, relative):
    return folder + path if relative else path


def columns(table, snapshot, parent="IS NULL"):
    """Returns the id, name, DuckDB type and initial default of each column."""
    found = []
    for column, name, kind, default in ask(f"""SELECT column_id, column_name, column_type, initial_default FROM ducklake_column
            WHERE table_id = {table} AND parent_column {parent} AND {live(snapshot)} ORDER BY column_order"""):
        members = columns(table, snapshot, f"= {column}")
        if kind == "list":
            kind = members[0][2] + "[]"
        elif kind == "map":
            kind = f"MAP({members[0][2]}, {members[1][2]})"
        elif kind == "struct":
            kind = "STRUCT(" + ", ".join(f'"{member[1]}" {member[2]}' for member in members) + ")"
        found.append((column, name, TYPES.get(kind, kind), default))
    return found


def file_query(path, table_columns):
    """A query for a file's rows with the table's columns, matched by field id, as c0, c1 and so on."""
    names = dict(duck.execute("SELECT field_id, name FROM parquet_schema(?)", [path]).fetchall())
    items = []
    for i, (column, _, kind, default) in enumerate(table_columns):
        value = f'"{names[column]}"' if column in names else "NULL" if default is None else "'" + default.replace("'", "''") + "'"
        items.append(f"CAST({value} AS {kind}) AS c{i}")
    row_id = "_ducklake_internal_row_id" if 2147483540 in names else "NULL"
    return f"SELECT {', '.join(items)}, file_row_number AS position, {row_id} AS row_id FROM read_parquet('{path}', hive_partitioning = false)"


def read_table(table, folder, snapshot):
    """Makes the DuckDB table t of the table's rows, with their ids."""
    table_columns = columns(table, snapshot)
    duck.execute("CREATE OR REPLACE TABLE t (" + ", ".join(f"c{i} {c[2]}" for i, c in enumerate(table_columns)) + ", row_id BIGINT NOT NULL UNIQUE)")
    files = ask(f"""SELECT data.path, data.path_is_relative, del.path, del.path_is_relative, row_id_start FROM ducklake_data_file AS data
        LEFT JOIN (SELECT * FROM ducklake_delete_file WHERE {live(snapshot)}) AS del USING (data_file_id)
        WHERE data.table_id = {table} AND {live(snapshot, "data.")} ORDER BY file_order""")
    for path, relative, deletes, deletes_relative, first_row in files:
        kept = f"position NOT IN (SELECT pos FROM read_parquet('{join(folder, deletes, deletes_relative)}'))" if deletes else "true"
        duck.execute(f"""INSERT INTO t SELECT * EXCLUDE (position, row_id), coalesce(row_id, {first_row} + position)
            FROM ({file_query(join(folder, path, relative), table_columns)}) WHERE {kept}""")
    return table_columns


def bound(kind):
    return "unhex(?)" if kind == "blob" else f"CAST(? AS {kind})"


def check_bounds(what, source, i, kind, lower, upper, has_nan, exact):
    number = f"NOT isnan(c{i})" if kind in ("FLOAT", "DOUBLE") else "true"
    assert has_nan or one(f"SELECT count(*) FROM {source} WHERE NOT ({number})") == (0,), f"{what} has a NaN"
    if lower is not None:
        low, high = ("=", "=") if exact else (">=", "<=")
        sql = f"SELECT min(c{i}) {low} {bound(kind)} AND max(c{i}) {high} {bound(kind)} FROM {source} WHERE {number}"
        assert one(sql, lower, upper)[0] is not False, f"{what} is not from {lower} to {upper}"


def check_size(path, size, footer_size):
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        assert (os.path.getsize(path), struct.unpack("<I", file.read(4))[0]) == (size, footer_size), path


def check_files(table, folder, snapshot, table_columns):
    """Checks the files that the snapshot added."""
    added = f"table_id = {table} AND begin_snapshot = {snapshot}"
    for path, relative, count, size, footer in ask(f"SELECT path, path_is_relative, delete_count, file_size_bytes, footer_size FROM ducklake_delete_file WHERE {added}"):
        check_size(path := join(folder, path, relative), size, footer)
        positions = [row[1] for row in duck.execute("FROM read_parquet(?)", [path]).fetchall()]
        assert positions == sorted(set(positions)) and len(positions) == count, path
    for file, path, relative, count, size, footer, partition in ask(
            f"SELECT data_file_id, path, path_is_relative, record_count, file_size_bytes, footer_size, partition_id FROM ducklake_data_file WHERE {added}"):
        check_size(path := join(folder, path, relative), size, footer)
        duck.execute("CREATE OR REPLACE TABLE f AS " + file_query(path, table_columns))
        assert one("SELECT count(*) FROM f") == (count,), path
        for i, (column, name, kind, _) in enumerate(table_columns):
            for values, nulls, lower, upper, has_nan in ask(f"""SELECT value_count, null_count, min_value, max_value, contains_nan
                    FROM ducklake_file_column_stats WHERE data_file_id = {file} AND column_id = {column}"""):
                counts = (None, None) if kind == "interval" else one(f"SELECT count(c{i}), count(*) - count(c{i}) FROM f")  # Its footer has none.
                assert counts == (values, nulls), f"{path}: {name}"
                assert lower is not None or values == 0 or has_nan or kind in ("interval", "timetz", "json"), f"{path}: {name} has no bounds"
                check_bounds(f"{path}: {name}", "f", i, kind, lower, upper, has_nan, exact=True)
            for transform, value in ask(f"""SELECT transform, partition_value FROM ducklake_partition_column JOIN ducklake_file_partition_value
                    USING (table_id, partition_key_index) WHERE data_file_id = {file} AND column_id = {column} AND partition_id = {partition or -1}"""):
                if not transform.startswith("bucket"):
                    key, key_type = (f"c{i}", kind) if transform == "identity" else (f"{transform}(c{i})", "BIGINT")
                    assert one(f"SELECT bool_and({key} IS NOT DISTINCT FROM CAST(? AS {key_type})) FROM f", value)[0], f"{path}: {transform} of {name}"


def check_table(table, table_columns):
    """Checks what DuckDB's extension concludes from a table's statistics without a scan."""
    rows, highest = one("SELECT count(*), max(row_id) FROM t")
    for count, next_row in ask(f"SELECT record_count, next_row_id FROM ducklake_table_stats WHERE table_id = {table}"):
        assert count >= rows and (highest is None or highest < next_row), table
        for i, (column, name, kind, _) in enumerate(table_columns):
            for has_null, has_nan, lower, upper in ask(f"""SELECT contains_null, contains_nan, min_value, max_value
                    FROM ducklake_table_column_stats WHERE table_id = {table} AND column_id = {column}"""):
                values = one(f"SELECT count(c{i}) FROM t")[0]
                assert (has_null or values == rows) and (lower is not None or values == 0), name
                check_bounds(name, "t", i, kind, lower, upper, has_nan, exact=count == rows)
    # The extension puts small inserts in the newest of these tables, by position.
    inlined = ask(f"SELECT table_name FROM ducklake_inlined_data_tables WHERE table_id = {table} ORDER BY schema_version DESC")[0][0]
    ask(f"SELECT * FROM {inlined}")
    assert [d[0] for d in catalog.description] == ["row_id", "begin_snapshot", "end_snapshot"] + [c[1] for c in table_columns], inlined


def check_snapshots():
    previous = None
    for snapshot, version, next_catalog, next_file, changes in ask("""SELECT snapshot_id, schema_version, next_catalog_id, next_file_id, changes_made
            FROM ducklake_snapshot JOIN ducklake_snapshot_changes USING (snapshot_id) ORDER BY 1"""):
        assert re.fullmatch(f"{CHANGE}(,{CHANGE})*", changes), changes
        for ids, limit in [("schema schema_id", next_catalog), ("table table_id", next_catalog), ("view view_id", next_catalog),
                           ("partition_info partition_id", next_catalog), ("data_file data_file_id", next_file), ("delete_file delete_file_id", next_file)]:
            table, column = ids.split()
            assert not ask(f"SELECT 1 FROM ducklake_{table} WHERE begin_snapshot <= {snapshot} AND {column} >= {limit}"), (snapshot, ids)
        if previous:
            assert (version > previous[0]) == bool(re.search("created_|dropped_|altered_", changes)), (snapshot, changes)
            assert (next_file > previous[1]) == bool(re.search("inserted_|deleted_", changes)), (snapshot, changes)
        previous = version, next_file


def main():
    check_snapshots()
    data_path = ask("SELECT value FROM ducklake_metadata WHERE key = 'data_path'")[0][0]
    snapshots = [row[0] for row in ask("SELECT snapshot_id FROM ducklake_snapshot ORDER BY 1")]
    found = []
    for snapshot in snapshots:
        for schema, schema_name, *schema_path in ask(f"SELECT schema_id, schema_name, path, path_is_relative FROM ducklake_schema WHERE {live(snapshot)}"):
            for table, name, *path in ask(f"SELECT table_id, table_name, path, path_is_relative FROM ducklake_table WHERE schema_id = {schema} AND {live(snapshot)}"):
                folder = join(join(data_path, *schema_path), *path)
                table_columns = read_table(table, folder, snapshot)
                rows = duck.execute("SELECT coalesce(CAST(COLUMNS('^c') AS VARCHAR), 'NULL') FROM t").fetchall()
                found.append({"schema": schema_name, "table": name, "snapshot": snapshot, "rows": sorted("|".join(row) for row in rows)})
                check_files(table, folder, snapshot, table_columns)
                if snapshot == snapshots[-1]:
                    check_table(table, table_columns)
    json.dump(found, sys.stdout)


main()
