"""Adds eider to a new Superset through its web API, lists the tables, and has Chromium draw a chart."""

import json
import os
import secrets
import subprocess
import sys
import threading
from pathlib import Path

import requests
from werkzeug.serving import make_server

uri, chromium = sys.argv[1:]
Path("config.py").write_text("AUTH_ROLE_PUBLIC = 'Admin'\nWTF_CSRF_ENABLED = False\nRATELIMIT_ENABLED = False\n")
os.environ.update(
    SUPERSET_HOME=os.getcwd(),
    SUPERSET_CONFIG_PATH=os.path.abspath("config.py"),
    SUPERSET_SECRET_KEY=secrets.token_hex(),
    FLASK_APP="superset",
    SCARF_ANALYTICS="false",
)


def serve():
    from superset.app import create_app

    subprocess.run([Path(sys.executable).with_name("superset"), "db", "upgrade"], capture_output=True, check=True)
    app = create_app()
    with app.app_context():
        app.appbuilder.add_permissions(update_perms=True)
        security = app.appbuilder.sm
        security.sync_role_definitions()
        security.add_user("admin", "", "", "admin@example.com", security.find_role("Admin"), "admin")
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.port}"


superset = serve()
web = requests.Session()


def call(path, body=None):
    reply = web.request("GET" if body is None else "POST", f"{superset}/api/v1/{path}", json=body)
    assert reply.ok, (path, reply.text)
    return reply.json()


web.post(f"{superset}/login/", {"username": "admin", "password": "admin"}).raise_for_status()

call("database/test_connection/", {"sqlalchemy_uri": uri})
database = call("database/", {"database_name": "eider", "sqlalchemy_uri": uri})["id"]
schemas = call(f"database/{database}/schemas/")["result"]
assert {"default", "sales"} <= set(schemas) and "hr" not in schemas, schemas
tables = call(f"database/{database}/tables/?q=(schema_name:default)")["result"]
assert [(t["value"], t["type"]) for t in tables] == [("t", "table"), ("v", "view")], tables
described = call(f"database/{database}/table_metadata/?schema=default&name=t")
assert [c["name"] for c in described["columns"]] == ["id", "name", "price", "seen", "tags", "photo"], described

lab = call("sqllab/execute/", {"database_id": database, "schema": "default", "sql": "SELECT sum(id) AS n FROM t"})
assert lab["data"] == [{"n": 6}], lab

dataset = call("dataset/", {"database": database, "schema": "default", "table_name": "t"})["id"]
total = {"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "price"}, "label": "total"}
month = {"columnType": "BASE_AXIS", "expressionType": "SQL", "sqlExpression": "seen", "label": "seen", "timeGrain": "P1M"}
query = {"columns": [month], "metrics": [total], "orderby": [[total, True]]}
january = query | {"filters": [{"col": "seen", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2024-02-01"}]}
results = call("chart/data", {"datasource": {"id": dataset, "type": "table"}, "queries": [query, january]})["result"]
rows = [{"seen": 1704067200000, "total": 3.75}, {"seen": 1709251200000, "total": 4}]
assert [result["data"] for result in results] == [rows, rows[:1]], results

form = {"viz_type": "echarts_timeseries_bar", "x_axis": "seen", "time_grain_sqla": "P1M", "metrics": [total]}
chart = {"slice_name": "by month", "datasource_id": dataset, "datasource_type": "table", "viz_type": form["viz_type"]}
chart_id = call("chart/", chart | {"params": json.dumps(form | {"groupby": ["name"]})})["id"]
page = subprocess.run(
    [
        chromium,
        *["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"],
        *["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1400,900", "--user-data-dir=chromium"],
        *["--virtual-time-budget=20000", "--dump-dom", f"{superset}/explore/?slice_id={chart_id}"],
    ],
    capture_output=True,
    check=True,
    text=True,
    timeout=300,
).stdout
assert "<canvas" in page.partition('class="echarts_timeseries_bar"')[2] and "3 rows" in page, page[-3000:]
