"""A bar in the notebook, for as long as slow work takes."""

import html
import sys
import time
from collections.abc import Callable
from typing import Any, Self

_DELAY_SECONDS = 1
_INTERVAL_SECONDS = 0.25


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    def __init__(self, state: Callable[[], tuple[str, float]]) -> None:
        self._state = state
        self._start = time.monotonic()
        self._due = _DELAY_SECONDS + 0.0
        self._display: Any = None

    def __enter__(self) -> Self:
        return self

    def show(self) -> None:
        seconds = time.monotonic() - self._start
        if seconds < self._due or not _in_notebook():
            return
        self._due = seconds + _INTERVAL_SECONDS
        phase, fraction = self._state()
        text = f"{phase or 'running'}{f' · {fraction:.0%}' if fraction else ''} · {seconds:.0f} s"
        bar = f'<progress value="{fraction}">' if fraction else "<progress>"
        bundle = {"text/plain": text, "text/html": f"{bar}</progress> {html.escape(text)}"}
        if self._display is None:
            self._display = sys.modules["IPython"].display.display(bundle, raw=True, display_id=True)
        else:
            self._display.update(bundle, raw=True)

    def __exit__(self, *exception: object) -> None:
        if self._display is not None:
            self._display.update({"text/plain": "", "text/html": ""}, raw=True)
