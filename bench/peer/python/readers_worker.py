"""Reads a table, by its metadata file, with ClickHouse, Daft or Polars. The filter is SQL that all three know."""

import os
from pathlib import Path

from worker import Rows, as_text, serve


def clickhouse(metadata: str, where: str) -> Rows:
    import chdb

    file = Path(metadata)
    os.chdir(file.root)  # ClickHouse reads only below the working folder.
    query = f"SELECT * FROM icebergLocal('{file.parents[1]}', SETTINGS iceberg_metadata_file_path = 'metadata/{file.name}') WHERE {where}"
    return as_text(row.values() for row in chdb.query(query, "ArrowTable").to_pylist())


def daft(metadata: str, where: str) -> Rows:
    import daft

    return as_text(row.values() for row in daft.read_iceberg(metadata).where(where).to_pylist())


def polars(metadata: str, where: str) -> Rows:
    import polars

    return as_text(polars.scan_iceberg(metadata).filter(polars.sql_expr(where)).collect().rows())


serve(clickhouse, daft, polars)
