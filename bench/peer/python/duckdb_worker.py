"""Runs DuckDB with its own extensions, which are installed beside it. It checks their signatures, and fetches none."""

import sys
from pathlib import Path

import duckdb
from worker import Rows, serve

extensions = str(Path(sys.prefix, "extensions"))
engine = duckdb.connect(config={"autoinstall_known_extensions": False, "extension_directory": extensions, "custom_extension_repository": extensions})
engine.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")


def sql(statement: str) -> Rows | None:
    result = engine.sql(statement)
    return None if result is None else [list(row) for row in result.project("COLUMNS(*)::VARCHAR").fetchall()]


serve(sql)
