"""The properties that Matplotlib needs to show Tack's text, and finding the axes to draw into."""

from __future__ import annotations

import weakref
from typing import Any

import matplotlib
import numpy as np
from matplotlib import cbook, font_manager, mathtext
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from tack.dataset import Field
from tack.rendering.annotations.fonts import runs
from tack.rendering.annotations.pen import printable

_DEFAULT_LABELS: weakref.WeakKeyDictionary[Axis, str] = weakref.WeakKeyDictionary()


def axes_or_current(ax: Any) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        return pyplot.gca()
    if not isinstance(ax, Axes) or ax.name != "rectilinear":
        hint = ": a field goes in color=" * isinstance(ax, str | Field)
        hint += ": pass one of them, such as axes[0]" * isinstance(ax, np.ndarray | list | tuple)
        raise TypeError(f"ax must be plain Matplotlib Axes, not {type(ax).__name__}{hint}")
    return ax


def properties_of(text: str, *, is_typed: bool = True) -> dict[str, Any]:
    """A text's properties, with other fonts for the letters that the usual one lacks.

    Only what the user typed may be math text, and only if it is sound. A field's name is plain.
    """
    properties: dict[str, Any] = {}
    if paths := dict.fromkeys(path for _, path in runs(printable(text)) if path):
        usual, others = matplotlib.rcParams["font.family"], [*map(_family_of, paths)]
        # Around math, Matplotlib takes all letters from the first font.
        has_math = is_typed and cbook.is_math_text(text)
        properties["fontfamily"] = [*others, *usual] if has_math else [*usual, *others]
    if not is_typed:
        return properties | {"parse_math": False, "usetex": False}
    return (
        properties
        if _is_sound(text, properties.get("fontfamily"))
        else properties | {"parse_math": False}
    )


def name_axis(axis: Axis, name: str) -> None:
    """Label an axis with a field's name, unless the user has labelled it."""
    if axis.get_label_text() in ("", _DEFAULT_LABELS.get(axis)):
        axis.set_label_text(name, **properties_of(name, is_typed=False))
        _DEFAULT_LABELS[axis] = name


def listed(label: str) -> str:
    """A label that a legend will list. It leaves out those that start with an underscore."""
    return "\N{ZERO WIDTH SPACE}" * label.startswith("_") + label


def show_legend(ax: Axes, **options: Any) -> None:
    for text in ax.legend(**options).get_texts():
        text.update(properties_of(text.get_text()))


def _family_of(path: str) -> str:
    if all(known.fname != path for known in font_manager.fontManager.ttflist):
        font_manager.fontManager.addfont(path)
    return str(font_manager.FontProperties(fname=path).get_name())


def _is_sound(text: str, family: list[str] | None) -> bool:
    try:
        for line in filter(cbook.is_math_text, text.split("\n")):
            mathtext.MathTextParser("path").parse(
                line, prop=font_manager.FontProperties(family=family)
            )
    except ValueError:
        return False
    return True
