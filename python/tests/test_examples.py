"""The examples, in a notebook and after each way to install. These are slow, so only the full run has them."""

import os
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

CLONE = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.skipif(os.environ.get("EIDER_TEST_FULL") != "1", reason="EIDER_TEST_FULL=1 runs it")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["clone", "wheel", "git"])
def test_a_fresh_environment(way, tmp_path, monkeypatch):
    monkeypatch.undo()  # Go's build cache lies in the usual place.
    source = f"git+file://{CLONE}#subdirectory=python" if way == "git" else CLONE / "python"
    programs = tmp_path / "env" / "bin"
    run(sys.executable, "-m", "venv", programs.parent)
    if way == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "-w", tmp_path, source)
        (source,) = tmp_path.glob("eider-*-py3-none-linux_*.whl")
    run(programs / "pip", "install", source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert "│    42 │           125.00 │            12.50 │" in run(programs / "python", CLONE / "examples/python/trips.py")
    assert run(programs / "eider", "--format=csv", "-c", "SELECT 1 AS n") == "n\n1\n"


@pytest.mark.filterwarnings("ignore")  # Jupyter's own.
def test_the_notebook(tmp_path, monkeypatch):
    for variable in ["TMPDIR", "HOME"]:
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(CLONE / "examples/python/trips.ipynb", 4)
    slow = """
import os, signal, threading
threading.Timer(3, os.kill, [os.getpid(), signal.SIGINT]).start()
try:
    con.sql("SELECT count(*) FROM range(10000000000) WHERE hash(range::VARCHAR) = 0").fetchall()
except KeyboardInterrupt:
    print("stopped")
"""
    notebook.cells.append(nbformat.v4.new_code_cell(slow))
    updates = []

    class Client(nbclient.NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if msg["msg_type"] == "update_display_data":
                updates.append(msg["content"]["data"]["text/html"])
            return super().process_message(msg, cell, cell_index)

    Client(notebook, timeout=120).execute()
    _, loaded, fixed, earlier, plot, stopped = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert loaded[0].data["text/html"].count("<tr>") == 6
    assert "12.5<" in fixed[0].data["text/html"] and "125.0" in earlier[0].data["text/plain"]
    assert "image/png" in plot[-1].data
    assert any("<progress value=" in update for update in updates) and updates[-1] == ""
    assert stopped[-1].text == "stopped\n"
