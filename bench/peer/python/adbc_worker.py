"""ADBC's driver for PostgreSQL, as a client of any server that has that protocol."""

import adbc_driver_postgresql.dbapi
import pyarrow.compute
from worker import Rows, as_text, serve


def fetch(url: str, query: str) -> Rows:
    """Reads a result into Arrow, and answers with its shape and the sum of its first column."""
    with adbc_driver_postgresql.dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(query)
        table = cursor.fetch_arrow_table()
    return as_text([[*table.shape, pyarrow.compute.sum(table[0]).as_py()]])


serve(fetch)
