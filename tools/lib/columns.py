"""Plain-text tables."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest


def _fold(row: Sequence[str], width: int) -> Iterable[Sequence[str]]:
    cells = [textwrap.wrap(cell, width, break_on_hyphens=False) for cell in row]
    return zip_longest(*cells, fillvalue="")


def table(header: Sequence[str], rows: Sequence[Sequence[str]], cell_width: int = 60) -> str:
    """A cell that is wider than `cell_width` goes on in the next line."""
    body = [line for row in rows for line in _fold(row, cell_width)]
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join(
        "   ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines
    )
