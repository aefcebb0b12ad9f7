"""What the Python peers share: one JSON request a line in, one JSON answer a line out."""

import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from typing import Any

Rows = list[list[str | None]]
STACK_FRAME = re.compile(r"\n(\t.*|/.*\[0x.*)")

# Whatever an engine prints must not get among the answers.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def ping() -> None:
    pass


def as_text(rows: Iterable[Iterable[object]]) -> Rows:
    return [[None if value is None else str(value) for value in row] for row in rows]


def serve(*calls: Callable[..., Rows | None]) -> None:
    by_name = {call.__name__: call for call in (ping, *calls)}
    for line in sys.stdin:
        request = json.loads(line)
        answer: dict[str, Any]
        try:
            answer = {"rows": by_name[request.pop("call")](**request)}
        except Exception as error:  # noqa: BLE001 - the caller reports it
            answer = {"error": STACK_FRAME.sub("", "".join(traceback.format_exception_only(error))).strip()}
        print(json.dumps(answer), file=answers, flush=True)
