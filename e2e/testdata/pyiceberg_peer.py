"""Lets the Go tests call pyiceberg: one JSON request a line in, one JSON answer a line out."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from typing import Any

import duckdb
from pyiceberg.avro.file import AvroFile
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.expressions import EqualTo, GreaterThan, IsNull, LessThan
from pyiceberg.manifest import FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.types import FixedType, IntegerType, NestedField

Rows = list[list[str | None]]

COMMIT_ATTEMPTS = 500

engine = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 2})
engine.execute("SET TimeZone = 'UTC'")


def s3_properties() -> dict[str, str]:
    variables = {
        "s3.endpoint": "S3_ENDPOINT",
        "s3.region": "S3_REGION",
        "s3.access-key-id": "S3_ACCESS_KEY",
        "s3.secret-access-key": "S3_SECRET_KEY",
    }
    return {key: os.environ[name] for key, name in variables.items() if name in os.environ}


def open_catalog(lake: str) -> Catalog:
    return load_catalog("lake", type="sql", uri=f"sqlite:///{lake}/catalog.db", warehouse=f"file://{lake}", **s3_properties())


def scan(metadata: str, sql: str, snapshot: str = "", where: str = "true") -> Rows:
    """Runs sql over the rows that pyiceberg reads, named t. Values are spelled as eider spells them."""
    table = StaticTable.from_metadata(metadata, s3_properties())
    engine.register("t", table.scan(row_filter=where, snapshot_id=int(snapshot) if snapshot else None).to_arrow())
    return [list(row) for row in engine.sql(sql).project("COLUMNS(*)::VARCHAR").fetchall()]


def matching_ids(metadata: str, column: str, operator: str, value: str) -> Rows:
    """Gives the ids of the rows that pass a comparison with a value written in SQL."""
    table = StaticTable.from_metadata(metadata, s3_properties())
    operand = engine.sql(f"SELECT {value}").to_arrow_table()[0][0].as_py()
    comparisons = {"=": EqualTo, "<": LessThan, ">": GreaterThan}
    condition = IsNull(column) if operator == "IS NULL" else comparisons[operator](column, operand)
    return [[str(found)] for found in table.scan(row_filter=condition, selected_fields=("id",)).to_arrow()["id"].to_pylist()]


def list_tables(lake: str) -> Rows:
    catalog = open_catalog(lake)
    return sorted([".".join(name)] for namespace in catalog.list_namespaces() for name in catalog.list_tables(namespace))


def locate(lake: str, table: str) -> Rows:
    return [[open_catalog(lake).load_table(table).metadata_location]]


def create(lake: str, table: str, sql: str, partition_by: str = "") -> Rows:
    """Makes an empty table with the columns of sql."""
    catalog = open_catalog(lake)
    catalog.create_namespace_if_not_exists(Catalog.namespace_from(table))
    created = catalog.create_table(table, engine.sql(sql).to_arrow_table().schema)
    if partition_by:
        with created.update_spec() as spec:
            spec.add_identity(partition_by)
    return []


def create_with_fixed_column(lake: str, table: str) -> Rows:
    open_catalog(lake).create_table(table, Schema(NestedField(1, "id", IntegerType()), NestedField(2, "code", FixedType(2))))
    return []


def append(lake: str, table: str, sql: str) -> Rows:
    """Appends the rows of sql. pyiceberg leaves it to its caller to try again after a lost race."""
    catalog = open_catalog(lake)
    rows = engine.sql(sql).to_arrow_table()
    for _ in range(COMMIT_ATTEMPTS):
        try:
            catalog.load_table(table).append(rows)
        except CommitFailedException:
            continue
        return []
    raise RuntimeError(f"lost {COMMIT_ATTEMPTS} races in a row")


def totals(metadata: str) -> Rows:
    """Gives, for each snapshot, each total that its summary claims beside what its manifests add up to."""
    table = StaticTable.from_metadata(metadata, s3_properties())
    rows: Rows = []
    for snapshot in table.snapshots():
        files = [entry.data_file for manifest in snapshot.manifests(table.io) for entry in manifest.fetch_manifest_entry(table.io)]
        records = [sum(file.record_count for file in files if file.content == content) for content in range(3)]
        counted = {
            "total-records": records[0],
            "total-position-deletes": records[1],
            "total-equality-deletes": records[2],
            "total-data-files": sum(file.content == 0 for file in files),
            "total-delete-files": sum(file.content != 0 for file in files),
        }
        # A deletion vector counts with the size of its blob, which pyiceberg does not read.
        if all(file.file_format != FileFormat.PUFFIN for file in files):
            counted["total-files-size"] = sum(file.file_size_in_bytes for file in files)
        rows += [[key, snapshot.summary[key] if snapshot.summary else None, str(count)] for key, count in counted.items()]
    return rows


def bounds(metadata: str, column: str) -> Rows:
    """Gives each data file's bounds for a string column. Decoding fails on a split character."""
    table = StaticTable.from_metadata(metadata, s3_properties())
    field_id = table.schema().find_field(column).field_id
    return [
        [side[field_id].decode() if side and field_id in side else None for side in (task.file.lower_bounds, task.file.upper_bounds)]
        for task in table.scan().plan_files()
    ]


def manifest_headers(metadata: str) -> Rows:
    """Gives each current manifest's format version, content, column names, spec id and transforms."""
    table = StaticTable.from_metadata(metadata, s3_properties())
    rows: Rows = []
    for manifest in table.snapshots()[-1].manifests(table.io):
        with AvroFile(table.io.new_input(manifest.manifest_path)) as file:
            header = file.header.meta
        columns = ",".join(Schema.model_validate_json(header["schema"]).column_names)
        transforms = ",".join(field["transform"] for field in json.loads(header["partition-spec"]))
        rows.append([header["format-version"], header["content"], columns, header["partition-spec-id"], transforms])
    return rows


def partitions(metadata: str) -> Rows:
    table = StaticTable.from_metadata(metadata, s3_properties())
    tuples = [task.file.partition for task in table.scan().plan_files()]
    return [[str(values[i]) for i in range(len(values))] for values in tuples]


CALLS: dict[str, Callable[..., Rows]] = {
    call.__name__: call
    for call in (scan, matching_ids, list_tables, locate, create, create_with_fixed_column, append, totals, bounds, manifest_headers, partitions)
}


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"rows": CALLS[request["call"]](**request["arguments"])}
    except Exception:  # noqa: BLE001 - the calling test reports it
        return {"error": traceback.format_exc(limit=-3)}


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answer(json.loads(line))), flush=True)
