"""eider's Python package, and the duckdb module beside it, at the same work."""

import functools
import os
from typing import Any

import duckdb
import eider
import numpy
import pandas
import pyarrow.compute
from worker import Rows, as_text, serve

connect = functools.cache(eider.connect)
bare = duckdb.connect(config={"autoinstall_known_extensions": False}).execute("SET enable_progress_bar = false")


def shape_and_sum(table: Any) -> Rows:
    return as_text([[*table.shape, pyarrow.compute.sum(table[0]).as_py()]])


def read(lake: str, table: str) -> Rows:
    return shape_and_sum(connect(lake).sql(f"FROM {table}").arrow())


def read_bare(table: str) -> Rows:
    return shape_and_sum(bare.sql(f"FROM {table}").to_arrow_table())


def read_batches(lake: str, query: str) -> Rows:
    """Answers with the bytes that came."""
    return as_text([[sum(batch.nbytes for batch in connect(lake).sql(query).batches())]])


@functools.cache
def frame_of(rows: int) -> pandas.DataFrame:
    random, ids = numpy.random.default_rng(0), numpy.arange(rows)
    at = pandas.Timestamp("2026-01-01") + pandas.to_timedelta(ids, "s")
    name = pandas.Series(random.integers(0, 10_000, rows)).astype(str)
    return pandas.DataFrame({"id": ids, "at": at, "name": name, "kind": random.integers(0, 100, rows), "value": random.random(rows)})


def write(lake: str, rows: int) -> Rows:
    return as_text(connect(lake).register("frame", frame_of(rows)).execute("CREATE OR REPLACE TABLE t AS FROM frame"))


def write_bare(file: str, rows: int) -> Rows:
    """Uses eider's compression, and makes the file as durable as a commit."""
    count = bare.register("frame", frame_of(rows)).execute("COPY frame TO ? (COMPRESSION zstd)", [file]).fetchall()
    with open(file, "rb") as written:
        os.fsync(written.fileno())
    return as_text(count)


serve(read, read_bare, read_batches, write, write_bare)
