"""The Python examples of the manual, each page's in order. A test in e2e runs its SQL and shell examples."""

import re
import runpy
from pathlib import Path

import eider
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


@pytest.mark.parametrize(("page", "table", "rows"), [("guides/notebook.md", "trips", 3), ("reference/python.md", "squares", 1000)])
def test_the_examples_run(page, table, rows):
    examples = re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)
    Path("examples.py").write_text("".join(examples))
    runpy.run_path("examples.py")
    with eider.connect("./lake") as con:
        assert con.sql(f"SELECT count(*) FROM {table}").fetchone() == (rows,)
