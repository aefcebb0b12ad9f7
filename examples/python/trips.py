"""Loads a data frame, fixes a row, and looks back. It makes a lake in a temporary folder."""

import tempfile
from decimal import Decimal

import eider
import pyarrow as pa

trips = pa.table({"id": [41, 42], "fare": pa.array([Decimal("7.75"), Decimal(125)], pa.decimal128(9, 2))})

with tempfile.TemporaryDirectory() as lake, eider.connect(lake) as con:
    con.ingest("trips", trips)
    con.execute("ALTER TABLE trips CREATE TAG loaded")
    con.execute("UPDATE trips SET fare = ? WHERE id = ?", [Decimal("12.50"), 42])
    con.sql("""
        SELECT id, before.fare AS was, now.fare
        FROM trips AS now JOIN trips AS before AT (VERSION => 'loaded') USING (id)
        ORDER BY id
    """).show()
