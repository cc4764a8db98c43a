"""Checking the fields and functions that a filter is given."""

from __future__ import annotations

from typing import Any

from tack import func, vec3
from tack.arrays.computed import AnyArray
from tack.dataset.arguments.formulas import field_from
from tack.dataset.fields.field import Field
from tack.dataset.fields.spaces import H1, L2, Constant
from tack.dataset.model.dataset import DataSet
from tack.lang.decorators import is_device_class


def called(field: str | Field) -> str:
    return f"the field {field!r}" if isinstance(field, str) else "this field"


def field_with_basis(user: str, data: DataSet, given: str | Field) -> Field:
    """The given field, which must have a value everywhere in the cells."""
    field = field_from(data, given)
    if not isinstance(field.space, H1 | L2 | Constant):
        raise ValueError(
            f"{user} needs a field on points or cells, but {called(given)} is on "
            f"{field.space.entities}: use project(data, field, H1(data))"
        )
    return field


def scalar_field(user: str, data: DataSet, given: str | Field) -> Field:
    return check_scalar(user, field_with_basis(user, data, given), given)


def point_scalars(data: DataSet, field: str | Field) -> AnyArray:
    """A scalar field's values, by point id. A field that is not linear on the points is refused.

    >>> import tack.dataset as td
    >>> from tack.dataset import toolkit as tk
    >>> len(tk.point_scalars(td.wavelet(1), "RTData"))
    27
    """
    found = check_scalar("this filter", field_from(data, field), field)
    if found.space.kind != (H1, 1):
        raise ValueError(
            f"this filter needs one value at each point, but {called(field)} is in "
            f"{found.space}: use project(data, field, H1(data))"
        )
    values: AnyArray = found.values
    return values


def check_scalar(user: str, field: Field, given: str | Field) -> Field:
    if field.values.dtype.shape:
        raise ValueError(
            f"{user} needs a scalar field, but {called(given)} holds {field.values.dtype}: "
            "take its magnitude() or a component()"
        )
    return field


def check_vector(user: str, field: Field, given: str | Field) -> Field:
    if field.values.dtype.shape not in ((2,), (3,)):
        raise ValueError(
            f"{user} needs vectors of two or three components, but {called(given)} holds "
            f"{field.values.dtype}: make them with composite() or gradients()"
        )
    return field


@func
def in_space(vector: Any) -> Any:
    """Two or three components as three floats."""
    return float(vector) if len(vector) == 3 else vec3(float(vector.x), float(vector.y), 0.0)


def is_implicit(given: Any) -> bool:
    return is_device_class(type(given)) and hasattr(given, "value")


def check_implicit(user: str, given: Any) -> None:
    if not is_implicit(given):
        raise TypeError(
            f"{user} needs an implicit function, such as Plane(origin, normal) or a device class "
            f"with value(p), or a closed surface, not {given!r}"
        )
