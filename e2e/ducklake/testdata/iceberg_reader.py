"""Prints, for each metadata file given, the time, rows and data files of the snapshots that led to the current one, as pyiceberg reads them."""

import json
import sys

from pyiceberg.table import StaticTable
from pyiceberg.table.snapshots import ancestors_of


def history(metadata):
    table = StaticTable.from_metadata(metadata)
    for snapshot in reversed(list(ancestors_of(table.current_snapshot(), table.metadata))):
        scan = table.scan(snapshot_id=snapshot.snapshot_id)
        yield {
            "time": snapshot.timestamp_ms,
            "rows": sorted(repr(row) for row in scan.to_arrow().to_pylist()),
            "files": sorted(task.file.file_path for task in scan.plan_files()),
        }


json.dump([list(history(metadata)) for metadata in sys.argv[1:]], sys.stdout)
