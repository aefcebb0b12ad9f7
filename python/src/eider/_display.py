"""The first rows of a result, for a person to look at."""

import html
import unicodedata

import pyarrow as pa

from . import _taken
from ._errors import DataError

ROWS = 20
_LONGEST_VALUE = 80


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _cells(column: pa.Table) -> list[str]:
    values = []
    for row in range(len(column)):
        try:
            values.append(_taken.rows(column.slice(row, 1))[0][0])
        except DataError:  # Such as an infinite date.
            values.append("(beyond Python's range)")
    return ["NULL" if value is None else str(value) for value in values]


class Preview:
    def __init__(self, table: pa.Table, rows: int) -> None:
        self._footer = f"the first {rows} rows" if len(table) > rows else f"{len(table)} row{'s' * (len(table) != 1)}"
        table = table.slice(0, rows)
        columns = [_cells(table.select([i])) for i in range(table.num_columns)]
        self._plan = "\n".join(columns[1]) if table.column_names == ["explain_key", "explain_value"] else None
        shortened = [[_visible(c[:_LONGEST_VALUE]) + "…" * (len(c) > _LONGEST_VALUE) for c in column] for column in columns]
        self._names = [_visible(name) for name in table.column_names]
        self._types = [_visible(str(field.type))[:_LONGEST_VALUE] for field in table.schema]
        self._rows = list(zip(*shortened, strict=True))
        self._numeric = [pa.types.is_integer(t) or pa.types.is_floating(t) or pa.types.is_decimal(t) for t in table.schema.types]

    def text(self) -> str:
        if self._plan is not None or not self._names:
            return self._plan or ""
        widths = [max(map(_width, column)) for column in zip(self._names, self._types, *self._rows, strict=True)]

        def line(cells: list[str] | tuple[str, ...]) -> str:
            gaps = [" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)]
            padded = [gap + cell if right else cell + gap for cell, gap, right in zip(cells, gaps, self._numeric, strict=True)]
            return f"│ {' │ '.join(padded)} │"

        def rule(left: str, joint: str, right: str) -> str:
            return left + joint.join("─" * (width + 2) for width in widths) + right

        head = [rule("┌", "┬", "┐"), line(self._names), line(self._types), rule("├", "┼", "┤")]
        return "\n".join([*head, *map(line, self._rows), rule("└", "┴", "┘"), self._footer])

    def html(self) -> str:
        if self._plan is not None:
            return f"<pre>{html.escape(self._plan)}</pre>"
        if not self._names:
            return ""

        def line(tag: str, cells: list[str]) -> str:
            sides = ["right" if right else "left" for right in self._numeric]
            return "<tr>" + "".join(f'<{tag} style="text-align: {s}">{c}</{tag}>' for c, s in zip(cells, sides, strict=True)) + "</tr>"

        names = zip(map(html.escape, self._names), map(html.escape, self._types), strict=True)
        head = line("th", [f"{name}<br><small>{kind}</small>" for name, kind in names])
        body = "".join(line("td", [html.escape(cell) for cell in row]) for row in self._rows)
        # Without these classes, Jupyter takes the text between two dollar signs for a formula.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{head}</thead><tbody>{body}</tbody></table>'
        return f"{table}<small>{self._footer}</small>"
