"""Reads table v through a catalog, appends to it, and makes a table beside it. Arguments: the catalog's properties as JSON, and a namespace."""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog

catalog, namespace = load_catalog("peer", **json.loads(sys.argv[1])), sys.argv[2]
table = catalog.load_table((namespace, "v"))
print(sorted(name for _, name in catalog.list_tables(namespace)), sorted(table.scan().to_arrow()["n"].to_pylist()))

rows = pa.table({"n": pa.array([10], pa.int32())})
table.append(rows)
catalog.create_table((namespace, "theirs"), rows.schema).append(rows)
