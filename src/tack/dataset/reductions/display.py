"""Showing a reduction's result as a small table, at the prompt and in a notebook."""

from __future__ import annotations

from typing import Any

from tack.dataset.fields.field import html_table

Rows = list[tuple[str, Any]]


def as_text(title: str, rows: Rows) -> str:
    width = max(len(name) for name, _ in rows)
    return "\n".join([title, *(f"  {name:{width}}  {_shown(value)}" for name, value in rows)])


def as_html(title: str, rows: Rows) -> str:
    return html_table(title, [(name, _shown(value)) for name, value in rows])


def _shown(value: Any) -> str:
    """Floats have the seven digits that an f32 holds. Adding 0 drops the sign of a zero."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value))})"
    return f"{value + 0.0:.7g}" if isinstance(value, float) else str(value)
